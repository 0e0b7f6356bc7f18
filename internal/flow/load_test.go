package flow

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// format1Record is a flow record as format 1 writes it, with no "format".
const format1Record = `{"v":1,"id":"old","flow":"inventory","createdAt":"2026-03-01T12:00:00Z","partitions":2,` +
	`"inputTopic":"inventory.events.v1","startOffsets":[4,7],"decoding":{}}`

// A flowTopic is the default flow's flow topic on a broker of its own.
type flowTopic struct {
	*testing.T
	client *kafka.Client
}

func newFlowTopic(t *testing.T) flowTopic {
	client, _ := brokertest.Start(t, kfake.SeedTopics(1, Default.FlowTopic()))
	return flowTopic{T: t, client: client}
}

func keyed(key, value string) kafka.Record {
	return kafka.Record{Topic: Default.FlowTopic(), Key: []byte(key), Value: []byte(value)}
}

func (t flowTopic) publish(records ...kafka.Record) {
	require.NoError(t, t.client.Publish(t.Context(), records...))
}

func (t flowTopic) propose(id string, opening Opening) {
	record := Record{
		V: RecordVersion, ID: id, Name: Default, FirstFormat: ledger.Format2, Partitions: 2, Opening: opening,
	}
	proposal, err := record.Proposal()
	require.NoError(t, err)
	t.publish(proposal...)
}

// begin leaves a transaction open with the records in it.
func (t flowTopic) begin(records ...kafka.Record) *kafka.Writer {
	w, err := kafka.Fence(t.Context(), t.client.Config, kafka.WriterOptions{TransactionalID: "w", Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(w.Close)
	require.NoError(t, w.Begin())
	w.Add(records)
	require.NoError(t, w.Flush(t.Context()))
	return w
}

func (t flowTopic) commit(records ...kafka.Record) {
	require.NoError(t, t.begin(records...).Commit(t.Context()))
}

func (t flowTopic) load() *Flow {
	f, err := Load(t.Context(), t.client, Default)
	require.NoError(t, err)
	return f
}

func (t flowTopic) requireRefused(cause string) {
	_, err := Load(t.Context(), t.client, Default)
	require.ErrorContains(t, err, cause)
	require.True(t, refusal.Is(err))
}

func TestNoFlowWithoutARecord(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(keyed("something else", "{}"))
	for _, name := range []Name{Default, "no-topic"} {
		_, err := Load(t.Context(), topic.client, name)
		require.ErrorIs(t, err, ErrNoFlow)
	}
}

func TestTheFirstRecordWins(t *testing.T) {
	topic := newFlowTopic(t)
	topic.propose("first", Opening{})
	topic.propose("second", Opening{Keys: 1})
	topic.publish(keyed("flow/third", "junk"))

	f := topic.load()
	require.Equal(t, "first", f.ID)
	require.True(t, f.Opened)
	require.Equal(t, ledger.Format2, f.Format())
	require.Equal(t, ledger.Format2, f.Decoder(ledger.Source{}).Format())
	require.Equal(t, ledger.Fold{Partition: 1, Partitions: 2}, f.Fold(1))
}

func TestARecordWithoutAFormatIsFormat1(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(keyed("flow/old", format1Record))

	f := topic.load()
	require.Equal(t, ledger.Format1, f.Format())
	require.Equal(t, ledger.Format1, f.Decoder(ledger.Source{Offset: 99}).Format())
	require.False(t, f.PassedBeforeUpgrade(ledger.Source{}))
	require.False(t, f.PendingAtUpgrade(0, 0))
	require.EqualValues(t, int64(math.MaxInt64), f.Fold(0).StrictFrom)
	require.Equal(t, []int64{4, 7, 0}, []int64{f.Floor(0), f.Floor(1), f.Floor(2)})
}

func TestRecordsThatCannotBeReadAreRefused(t *testing.T) {
	for name, change := range map[string][2]string{
		"a later version": {`"v":1`, `"v":2`},
		"a later format":  {`"v":1`, `"v":1,"format":99`},
		"unknown field":   {`"decoding":{}`, `"decoding":{"fields":{"colour":"c"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			topic := newFlowTopic(t)
			topic.publish(keyed("flow/old", strings.Replace(format1Record, change[0], change[1], 1)))
			topic.propose("readable", Opening{})
			topic.requireRefused("flow record")
		})
	}
}

func TestAFlowIsOpenedOnceItsOpeningStockCommits(t *testing.T) {
	topic := newFlowTopic(t)
	topic.propose("id", Opening{Keys: 1, Digest: "ab"})
	writer := topic.begin(topic.load().OpenedRecord())
	require.False(t, topic.load().Opened)

	require.NoError(t, writer.Commit(t.Context()))
	require.True(t, topic.load().Opened)
}

func TestLatestRefusesAnotherFlowsRecord(t *testing.T) {
	topic := newFlowTopic(t)
	topic.propose("id", Opening{})
	f := topic.load()
	f.ID = "deleted"

	_, err := f.Latest(t.Context())
	require.ErrorContains(t, err, "no longer holds the record")
	require.True(t, refusal.Is(err))
}

func TestAnUpgradeDividesEachLogAtItsOffset(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(keyed("flow/old", format1Record))
	old := topic.load()
	upgrade := &Upgrade{
		V: UpgradeVersion, Format: ledger.Format2, InputOffsets: []int64{10, 20}, ChangelogOffsets: []int64{5, 6},
		PendingLoop: []kafka.Span{{}, {Partition: 1, From: 3, To: 5}},
	}
	records, err := old.UpgradeRecords(upgrade)
	require.NoError(t, err)
	topic.publish(slices.Clone(records)...)
	require.Equal(t, ledger.Format1, topic.load().Format(), "an upgrade counts only in a transaction")

	topic.commit(records...)
	f, err := old.Latest(t.Context())
	require.NoError(t, err)
	require.Equal(t, upgrade, f.Upgrade)
	require.Equal(t, ledger.Format1, f.FirstFormat)
	require.Equal(t, ledger.Format2, f.Format())
	require.True(t, f.Rules().Upgraded)
	require.Equal(t, ledger.Fold{Partition: 1, Partitions: 2, StrictFrom: 6}, f.Fold(1))

	for source, format := range map[ledger.Source]ledger.Format{
		{Partition: 0, Offset: 9}:  ledger.Format1,
		{Partition: 0, Offset: 10}: ledger.Format2,
		{Partition: 1, Offset: 19}: ledger.Format1,
		{Partition: 1, Offset: 20}: ledger.Format2,
		{Partition: 2, Offset: 0}:  ledger.Format2, // a partition that was added later
	} {
		require.Equal(t, format, f.Decoder(source).Format(), "%+v", source)
		require.Equal(t, format == ledger.Format1, f.PassedBeforeUpgrade(source), "%+v", source)
	}
	for offset, pending := range map[int64]bool{2: false, 3: true, 4: true, 5: false} {
		require.Equal(t, pending, f.PendingAtUpgrade(1, offset), "offset %d", offset)
		require.False(t, f.PendingAtUpgrade(0, offset))
		require.False(t, f.PendingAtUpgrade(2, offset))
	}
}

func TestUpgradesThatCannotBeReadAreRefused(t *testing.T) {
	for _, value := range []string{`{"v":2,"format":2}`, `{"v":1,"format":99}`} {
		topic := newFlowTopic(t)
		topic.publish(keyed("flow/old", format1Record))
		topic.commit(keyed("upgrade/2", value))
		topic.requireRefused("holds an upgrade that this release cannot read")
	}
}

func TestHorizonsAreEachPartitionsHighestAndIgnoreTheBarrier(t *testing.T) {
	topic := newFlowTopic(t)
	topic.propose("id", Opening{})
	f := topic.load()
	horizons, err := f.Horizons(t.Context())
	require.NoError(t, err)
	require.Empty(t, horizons)

	topic.commit(f.HorizonRecord(0, 2000), f.HorizonRecord(1, 500), f.HorizonRecord(0, 1000))
	horizons, err = f.Horizons(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[int32]int64{0: 2000, 1: 500}, horizons)

	topic.commit(keyed("horizon/1", `{"v":2}`))
	_, err = f.Horizons(t.Context())
	require.True(t, refusal.Is(err), "%v", err)
}

// Format 1 stops at any record under "horizon/" whose version is not 1.
func TestFormat2BeginsWithABarrierToFormat1(t *testing.T) {
	f := &Flow{Record: Record{Name: Default, FirstFormat: ledger.Format2}}
	proposal, err := f.Proposal()
	require.NoError(t, err)
	upgrade, err := f.UpgradeRecords(&Upgrade{Format: ledger.Format2})
	require.NoError(t, err)

	require.Equal(t, keyed("horizon/format", `{"v":2}`), proposal[0])
	require.Equal(t, keyed("horizon/format", `{"v":2}`), upgrade[0])
}
