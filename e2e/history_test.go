package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

func TestInvariant7AConflictNeverCountsAfterItsIDIsForgotten(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process("--dedupe-retention", "2s").ready()
	first := mug("o1", -5).at(time.Now())
	// The conflict is dated ahead, so that it is still remembered at the rewind.
	r.send(first, first.at(time.Now().Add(time.Hour)))
	eventually(t, "the first is forgotten", func() bool { return d.metric("consumer_forgotten_ids_total") == 1 })
	for _, dir := range []string{d.dir, t.TempDir()} {
		d.stop()
		r.ok("rewind", "--to-earliest", "--execute")
		d = r.processIn(dir, "--dedupe-retention", "2s")
		r.exact()
	}
	require.Equal(t, map[string]int64{"acme:MUG": -5}, r.viewStock())
	r.clean()
}

// withBroker runs a function while a broker serves a data folder.
func (r *rig) withBroker(dir string, run func()) {
	b, err := broker.Start(r.t.Context(), dir, "127.0.0.1:0")
	require.NoError(r.t, err)
	defer func() { require.NoError(r.t, b.Close()) }()
	r.connect(b.Address())
	defer r.kgo.Close()
	run()
}

// Kafka is put back to a copy of its own disk, so the topics keep their ids.
func TestInvariant9AStoreRefusesAChangelogThatWasCutAndHasGrownAgain(t *testing.T) {
	t.Parallel()
	r := unconnectedRig(t, "inventory")
	disk, backup := t.TempDir(), t.TempDir()
	processorDir, serverDir := t.TempDir(), t.TempDir()
	work := func(dir string, events int) {
		d := r.processIn(dir)
		r.load(events)
		r.drained()
		d.stop()
	}
	r.withBroker(disk, func() {
		r.init(1)
		work(processorDir, 100)
	})
	require.NoError(t, os.CopyFS(backup, os.DirFS(disk)))

	var oldEnd int64
	r.withBroker(disk, func() {
		work(processorDir, 100)
		r.server = r.start("serve", serverDir).ready()
		r.exact()
		r.server.stop()
		oldEnd = r.spans(r.name.Table())[0].To
	})

	r.withBroker(backup, func() {
		work(t.TempDir(), 400)
		require.Greater(t, r.spans(r.name.Table())[0].To, oldEnd)
		for command, dir := range map[string]string{"process": processorDir, "serve": serverDir} {
			before := files(t, dir)
			r.start(command, dir).refuses("no longer holds the record", "#history-damaged")
			require.Equal(t, before, files(t, dir), command)
		}
	})
}

// processTwoTransactions makes a flow of one partition, whose changelog has its second
// transaction at offset 2. It returns the running processor.
func (r *rig) processTwoTransactions() *daemon {
	r.init(1)
	d := r.process()
	for _, id := range []string{"kept", "lost"} {
		r.send(mug(id, 1))
		r.drained()
	}
	return d
}

func TestInvariant9AProcessWithAnEmptyFolderRefusesAChangelogThatWasCut(t *testing.T) {
	for name, leave := range map[string]func(*daemon){
		"by the group's offsets": (*daemon).kill,
		"by the stored position": func(d *daemon) {
			d.stop()
			d.r.ok("rewind", "--to-earliest", "--execute")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, cluster := onEmbedded(t)
			leave(r.processTwoTransactions())
			end := cluster.cutTail(r.name.Table(), 0, 2)
			r.send(mug("later", 1))
			for _, command := range []string{"process", "serve"} {
				r.start(command, t.TempDir()).refuses(r.name.Table()+" partition 0", "#history-damaged")
			}
			require.Equal(t, end, r.spans(r.name.Table())[0].To)
		})
	}
}

// The audit alone would ask for a rewind, after which the new flow would count everything twice.
func TestInvariant10CommandsNameAChangelogThatWasCut(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.processTwoTransactions().stop()
	cluster.cutTail(r.name.Table(), 0, 2)

	require.Equal(t, []string{replay.CheckLogStart}, r.replay(4).FailedChecks)
	require.Contains(t, r.run(1, "rewind", "--to-earliest", "--execute").err, "#history-damaged")
	require.Contains(t, r.run(1, "init").err, "#history-damaged")
}

// position names a changelog record as set-aside takes it.
func position(record *kgo.Record) string {
	return fmt.Sprintf("%d:%d", record.Partition, record.Offset)
}

// namesRecord requires that a replay fails, and that its first fault is that record.
func (r *rig) namesRecord(record *kgo.Record, args ...string) replay.Evidence {
	r.t.Helper()
	e := r.replay(4, args...)
	fault := check(e, e.FailedChecks[0]).Faults[0]
	require.Equal(r.t, position(record), fmt.Sprintf("%d:%d", fault.Partition, fault.Offset))
	return e
}

func TestInvariant9AStrayRecordChangesNothingAndStopsNothing(t *testing.T) {
	copyOfFirstEntry := func(r *rig) (stray *kgo.Record) {
		r.read(r.name.Table(), func(entry *kgo.Record) {
			if stray == nil {
				stray = &kgo.Record{Topic: entry.Topic, Key: bytes.Clone(entry.Key), Value: bytes.Clone(entry.Value)}
			}
		})
		return stray
	}
	for name, c := range map[string]struct {
		stray         func(*rig) *kgo.Record
		inTransaction bool
	}{
		"a copy of an old entry":                  {stray: copyOfFirstEntry},
		"a copy of an old entry in a transaction": {stray: copyOfFirstEntry, inTransaction: true},
		"junk": {stray: func(r *rig) *kgo.Record {
			return &kgo.Record{Topic: r.name.Table(), Value: []byte("junk")}
		}},
		"a tombstone": {stray: func(r *rig) *kgo.Record {
			return &kgo.Record{Topic: r.name.Table(), Key: []byte("acme:MUG")}
		}},
		"an invented entry": {stray: func(r *rig) *kgo.Record { return r.forged(mug("x", 1000), 3, 1050) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 1)
			d := r.process()
			r.send(mug("e1", 10), mug("e2", 40))
			r.exact()
			stray := c.stray(r)
			if c.inTransaction {
				r.commit(stray)
			} else {
				r.produce(r.manual(), stray)
			}
			r.strays = append(r.strays, position(stray))
			r.server.says("stray record")
			r.exact()
			require.False(t, r.namesRecord(stray, "--publish").Published)

			// Neither the running processor nor one that restores builds on it.
			r.send(mug("e3", 1))
			r.exact()
			d.stop()
			r.process()
			r.send(mug("e4", 1), mug("x", 2))
			r.exact()

			require.Contains(t, r.ok("set-aside", position(stray)), "Nothing was changed")
			r.namesRecord(stray)
			r.ok("set-aside", position(stray), "--reason", "a test producer", "--execute")
			require.Len(t, r.clean().SetAside, 1)
			require.Contains(t, r.ok("replay"), "a test producer")
			require.Equal(t, map[string]int64{"acme:MUG": 54}, r.viewStock())
		})
	}
}

func TestInvariant9TheAuditFindsAnEntryForgedInATransaction(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	input := r.expect(mug("e1", 6))
	r.produce(r.kgo, input...)
	r.exact()
	forged := naming(input[0], r.forged(mug("x", 1000), 2, 1006))
	r.commit(forged)

	e := r.namesRecord(forged, "--publish")
	require.Equal(t, []string{"entry_source"}, e.FailedChecks)
	require.Contains(t, check(e, "entry_source").Faults[0].Detail, "is not that event")
	require.False(t, e.Published)

	// Setting it aside undoes it, once.
	for range 2 {
		r.ok("set-aside", position(forged), "--reason", "forged", "--execute")
	}
	r.send(mug("e2", 1))
	r.exact()
	require.Equal(t, map[string]int64{"acme:MUG": 7}, r.viewStock())
	past := get[ledger.Stock](r.view(), "/v1/stock/acme/MUG?asOf="+someDay.Format(time.RFC3339))
	require.EqualValues(t, 7, past.Quantity)
	r.clean()
}

func TestSetAsideUndoesTheCopyOfAnEntryAndNotTheEntry(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	input := r.expect(mug("e1", 10))
	r.produce(r.kgo, input...)
	r.exact()
	second := naming(input[0], r.forged(mug("e1", 10), 2, 20))
	r.commit(second)

	require.Equal(t, []string{"applied_once"}, r.namesRecord(second).FailedChecks)
	setAside := []string{"set-aside", position(second), "--reason", "a copy", "--execute"}
	require.Contains(t, r.ok(setAside...), "to be undone")
	require.Contains(t, r.ok(setAside...), "already set aside")
	require.Contains(t, r.run(1, append(setAside, "--keep")...).err, "already been undone")
	r.clean()
	require.Equal(t, map[string]int64{"acme:MUG": 10}, r.viewStock())
}

func TestSetAsideCoversOnlyWhatIsAtFault(t *testing.T) {
	r := smallLedger(t)
	require.Contains(t, r.run(1, "set-aside", "0:0", "--reason", "none", "--execute").err, "nothing to set aside")

	junk := func() *kgo.Record {
		record := &kgo.Record{Topic: r.name.Table(), Value: []byte("junk")}
		r.produce(r.manual(), record)
		return record
	}
	junk()
	r.ok("set-aside", "0:0-999999", "--reason", "all that is there now", "--execute")
	r.clean()
	r.namesRecord(junk())
}

// storeFiles returns the files with a suffix in the stores whose names match a pattern.
func storeFiles(t *testing.T, dir, stores, suffix string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "serve", "*", "stores", stores, "*"+suffix))
	require.NoError(t, err)
	return paths
}

func TestAServerResumesAfterATornJournalWrite(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.load(2000)
	r.exact()
	r.server.stop()
	journals := storeFiles(t, r.server.dir, "*", ".log")
	require.NotEmpty(t, journals)
	for _, journal := range journals {
		// A record's header promises 1,000 bytes, of which 4 were written.
		torn := readFile(t, journal) + "\x01\x02\x03\x04\xe8\x03\x01" + "torn"
		require.NoError(t, os.WriteFile(journal, []byte(torn), 0o600))
	}
	r.server = r.start("serve", r.server.dir).ready()
	r.load(100)
	r.exact()
	require.NotContains(t, r.server.log(), "rebuilding")
}

func TestADamagedRejectionStoreIsRebuiltWhileTheServerRuns(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.send(mug("e1", 4))
	const rejections = 500
	for i := range rejections {
		r.produce(r.kgo, &kgo.Record{Value: fmt.Append(nil, "junk ", i)})
	}
	require.Equal(t, map[string]int{"malformed": rejections}, r.reasons())
	r.server.stop()
	r.server = r.start("serve", r.server.dir).ready()
	r.reasons() // opening the store has moved its journal into tables

	tables := storeFiles(t, r.server.dir, "*rejected*", ".ldb")
	require.NotEmpty(t, tables)
	for _, table := range tables {
		content := []byte(readFile(t, table))
		for i := 0; i < len(content); i += 1000 { // every block, since a query reads only some
			content[i] ^= 0xff
		}
		require.NoError(t, os.WriteFile(table, content, 0o600))
	}
	eventually(t, "rejections are listed again", func() bool {
		r.server.answers(http.StatusOK, http.MethodGet, "/v1/stock/acme/MUG", "")
		return r.server.call(http.MethodGet, "/v1/rejections?limit=1000&fresh=true", "").status == http.StatusOK
	})
	r.server.says("rebuilding")
	require.Equal(t, map[string]int{"malformed": rejections}, r.reasons())
}
