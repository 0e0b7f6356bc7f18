package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/transfer"
	"github.com/stockledger/stockledger/ledger"
)

// newMirrorOfTrade returns an empty mirror of a flow that has stopped with orders in flight.
func newMirrorOfTrade(t *testing.T) mirror {
	old := newFlow(t, 3)
	old.startTrading()
	old.tradeUntilStopped(20)
	return old.mirrorOn(embeddedBroker(t), "east.")
}

// newMirrorOfMugs returns an empty mirror of a flow that has three entries, all of one key.
func newMirrorOfMugs(t *testing.T, prefix string) mirror {
	old := newFlow(t, 1)
	old.process()
	old.send(mug("e1", 1), mug("e2", 2), mug("e3", 4))
	old.drained()
	return old.mirrorOn(embeddedBroker(t), prefix)
}

// inChangelog applies a choice to the changelog alone.
func (m mirror) inChangelog(choose func(records []*kgo.Record) []*kgo.Record) choice {
	return func(partition kafka.Span, records []*kgo.Record) []*kgo.Record {
		if partition.Topic == m.source.name.Table() {
			return choose(records)
		}
		return records
	}
}

func TestWhatAMirrorRepeatsCountsOnceAlsoInALaterExport(t *testing.T) {
	m := newMirrorOfTrade(t)
	m.copy(func(_ kafka.Span, records []*kgo.Record) []*kgo.Record {
		half := (len(records) + 1) / 2
		return slices.Concat(records[:half], records[half/2:half])
	})
	dir := t.TempDir()
	first := m.target.exportTo(dir)
	require.Positive(t, first.Added.Entries)

	m.copy(func(_ kafka.Span, records []*kgo.Record) []*kgo.Record { return records[len(records)/4:] })
	second, whole := m.target.exportTo(dir), m.source.exportTo(t.TempDir())
	require.Positive(t, second.Strays)
	require.Equal(t, whole.Total.Entries-first.Total.Entries, second.Added.Entries)
	require.Equal(t, whole.Total.Orders, second.Total.Orders)
	require.Zero(t, second.HeldBack)
	require.Zero(t, m.target.exportTo(dir).Added)

	next := m.successor()
	next.importFrom(dir, "--partitions", "5")
	const rejections = "/v1/rejections?limit=1000&fresh=true"
	rejected := allPages[ledger.Rejection](m.source.view(), rejections)
	require.NotEmpty(t, rejected)
	require.ElementsMatch(t, rejected, allPages[ledger.Rejection](next.view(), rejections))
	next.carriesOnFrom(m.source)
	next.requireBeginsWith(m.source)
}

func TestOrdersEndWholeFromAMirrorWhosePartitionsLag(t *testing.T) {
	for _, lagging := range []string{"changelog", "orders"} {
		t.Run(lagging, func(t *testing.T) {
			m := newMirrorOfTrade(t)
			topic := map[string]string{"changelog": m.source.name.Table(), "orders": m.source.name.Orders()}[lagging]
			m.copy(func(partition kafka.Span, records []*kgo.Record) []*kgo.Record {
				if partition.Topic == topic {
					return records[:len(records)*int(partition.Partition+1)/3]
				}
				return records
			})
			dir, next := t.TempDir(), m.successor()
			require.Positive(t, m.target.exportTo(dir).HeldBack)
			next.importFrom(dir)
			next.carriesOnFrom(m.source)
		})
	}
}

func TestAMirrorThatHasCopiedAnAbortedEntryIsRefused(t *testing.T) {
	m := newMirrorOfMugs(t, "east.")
	m.copy(m.inChangelog(func(records []*kgo.Record) []*kgo.Record {
		return slices.Insert(records, 1, m.source.forged(mug("aborted", 1000), 2, 1001))
	}))
	require.Contains(t, m.target.run(1, "export", t.TempDir()).err, "read_committed")
}

func TestAMirrorThatBeganLateIsRefused(t *testing.T) {
	m := newMirrorOfMugs(t, "east.")
	m.copy(m.inChangelog(func(records []*kgo.Record) []*kgo.Record { return records[1:] }))
	require.Contains(t, m.target.run(1, "export", t.TempDir()).err, "the mirror lacks seq 1")
}

func TestAMirrorThatKeepsNamesIsExportedButNotRun(t *testing.T) {
	m := newMirrorOfMugs(t, "")
	m.copy(everyRecord)
	exported := m.target.exportTo(t.TempDir())
	require.Equal(t, transfer.FromMirror, exported.Source)
	require.EqualValues(t, 3, exported.Total.Entries)
	m.target.process().refuses("#history-damaged")
}

func TestAMirrorWithNoEntryIsRefused(t *testing.T) {
	for prefix, says := range map[string]string{"east.": "the mirror has no entry", "": "deleted or recreated"} {
		t.Run(says, func(t *testing.T) {
			m := newMirrorOfMugs(t, prefix)
			junk := &kgo.Record{Topic: m.source.name.Table(), Value: []byte("junk")}
			m.copy(m.inChangelog(func([]*kgo.Record) []*kgo.Record { return []*kgo.Record{junk} }))
			require.Contains(t, m.target.run(1, "export", t.TempDir()).err, says)
		})
	}
}

func TestARecreatedChangelogIsNotTakenForAMirror(t *testing.T) {
	r := newFlow(t, 1)
	r.deleteTopic(r.name.Table())
	r.createTopic(r.name.Table(), 1)
	r.produce(r.manual(), r.forged(mug("stray", 5), 1, 5))
	require.Contains(t, r.run(1, "export", t.TempDir()).err, "deleted or recreated")
}

func TestOneOfTwoMirrorsMustBeNamed(t *testing.T) {
	east := newMirrorOfMugs(t, "east.")
	east.copy(everyRecord)
	north := east.source.mirrorOn(east.target.brokers, "north.east.")
	north.copy(north.inChangelog(func(records []*kgo.Record) []*kgo.Record { return records[:2] }))
	refused := east.target.run(1, "export", t.TempDir()).err
	for prefix, entries := range map[string]int64{east.prefix: 3, north.prefix: 2} {
		name := prefix + string(east.source.name)
		require.Contains(t, refused, " "+name)
		require.Equal(t, entries, east.target.exportTo(t.TempDir(), "--flow", name).Total.Entries)
	}
}

func TestStraysThatAreSetAsideDoNotCountInAMirror(t *testing.T) {
	m := newMirrorOfMugs(t, "east.")
	source := m.source
	var copied *kgo.Record
	source.read(source.name.Table(), func(record *kgo.Record) {
		copied = &kgo.Record{Topic: record.Topic, Key: slices.Clone(record.Key), Value: slices.Clone(record.Value)}
	})
	next, ahead := source.forged(mug("next", 1000), 4, 1007), source.forged(mug("ahead", 1000), 9, 1007)
	source.produce(source.manual(), copied, next, ahead)
	source.ok("set-aside", position(copied), position(next), position(ahead), "--reason", "a test", "--execute")
	m.copy(everyRecord)
	exported := m.target.exportTo(t.TempDir())
	require.EqualValues(t, 3, exported.Total.Entries)
	require.EqualValues(t, 3, exported.Strays)
}
