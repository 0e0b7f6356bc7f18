package e2e

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func TestALedgerMovesToAnotherClusterWithMorePartitions(t *testing.T) {
	old := newFlow(t, 4)
	old.startTrading()
	oldProcessor := old.process()
	stopLoading := old.keepLoading(40)
	eventually(t, "orders have been decided", func() bool { return old.decidedOrders() > 20 })
	auditor, dir := newAuditor(t), t.TempDir()
	signed := auditor.checkpoint(old)

	first := old.exportTo(dir)
	next := old.successor()
	require.False(t, next.importFrom(dir, "--partitions", "12", "--partial").Finished)
	processor, server := next.process(), next.start("serve", t.TempDir())
	processor.says("import is not finished")
	processor.says("caught up with the import")
	server.says("caught up with the import")
	processor.answers(http.StatusServiceUnavailable, "GET", "/readyz", "")
	server.answers(http.StatusServiceUnavailable, "GET", "/v1/stock", "")
	require.Contains(t, next.run(1, "replay").err, "import is not finished")

	require.Contains(t, next.run(1, "import", dir).err, "was still running when it was exported")

	// The old flow stops in the middle of its work, and more input comes after that.
	oldProcessor.stop()
	stopLoading()
	old.load(200)
	last := old.exportTo(dir)
	require.Equal(t, first.Total.Entries+last.Added.Entries, last.Total.Entries)
	require.GreaterOrEqual(t, last.Pending, int64(200))
	imported := next.importFrom(dir)
	require.True(t, imported.Finished)
	require.Equal(t, last.Added.Entries, imported.Added.Entries)
	require.Equal(t, last.Pending, imported.Pending)

	next.model, next.server = old.model, server.ready()
	next.drained()
	require.Equal(t, next.stock, next.changelogStock(), "before anything is sent again")
	next.produce(next.kgo, old.wholeInput()...)
	next.load(200)
	next.exact()
	next.requireBeginsWith(old)
	next.clean()

	require.Positive(t, auditor.verify(next, 0, signed).Checkpoint.Orders)
	again := t.TempDir()
	next.exportTo(again)
	auditor.verify(next, 0, signed, "--export", again)
	auditor.verify(next, 0, auditor.checkpoint(next))
}

func TestALedgerIsRepartitionedOnItsOwnInputWhileProducersCarryOn(t *testing.T) {
	old := newFlow(t, 6)
	old.startTrading()
	oldProcessor := old.process()
	stopLoading := old.keepLoading(40)
	eventually(t, "orders have been decided", func() bool { return old.decidedOrders() > 20 })
	dir, next := t.TempDir(), old.successorOn(old.brokers)
	next.input = old.input
	old.exportTo(dir)
	require.Contains(t, next.run(1, "import", dir, "--input-topic", old.input, "--partitions", "7").err, "--alter")
	next.importFrom(dir, "--input-topic", old.input, "--partitions", "2")

	// No processor has run on it, so the finished import can be taken up again.
	oldProcessor.stop()
	old.exportTo(dir)
	imported := next.importFrom(dir)
	require.Zero(t, imported.Pending, "the input has it all")
	next.process()
	next.awaitOwners(1)
	stopLoading()
	next.model = old.model
	next.exact()
	next.requireBeginsWith(old)
	next.clean()

	old.exportTo(dir)
	require.Contains(t, next.run(1, "import", dir).err, "has been run since its import")
	next.load(10)
	next.exact()
}

func TestEventsOnTheirWayToTheirOwnerOutlastAMove(t *testing.T) {
	for _, keepsInput := range []bool{true, false} {
		t.Run(map[bool]string{true: "on the same input", false: "on a new input"}[keepsInput], func(t *testing.T) {
			old := newFlow(t, 2)
			old.leaveForwarded(mug("in", 5), mug("out", -2).guarded())
			dir, next := t.TempDir(), old.successorOn(old.brokers)
			require.EqualValues(t, 2, old.exportTo(dir).Pending)
			if keepsInput {
				next.input = old.input
			}
			next.importFrom(dir, "--input-topic", next.input)
			next.process()
			next.exact()
			require.EqualValues(t, 3, next.stock[mug("", 0).key()])
			next.clean()
		})
	}
}

// leaveForwarded sends events of one key to a partition that is not its own, and leaves them as its
// owner would: passed in the input, and waiting in the loop topic.
func (r *rig) leaveForwarded(events ...event) {
	f := r.loadFlow()
	owner := ledger.Owner([]byte(events[0].key()), f.Partitions)
	other := (owner + 1) % f.Partitions
	sent := r.expect(events...)
	for _, record := range sent {
		record.Partition = other
	}
	r.produce(r.manual(), sent...)
	for _, record := range sent {
		var item engine.Item
		key := intake.ReadFirst(f, (*kafka.Record)(record), &item)
		r.produce(r.manual(), (*kgo.Record)(new(intake.Forward(f, &item, key))))
	}
	passed := f.StoredPosition(flow.Progress{}, other)
	passed.Input = kafka.CursorAt(int64(len(sent)))
	require.NoError(r.t, f.StorePositions(r.t.Context(), []flow.Position{passed}))
}

func (r *rig) loadFlow() *flow.Flow {
	f, err := flow.Load(r.t.Context(), r.client, r.name)
	require.NoError(r.t, err)
	return f
}

func TestALedgerIsRescuedFromAServersFolder(t *testing.T) {
	old := newFlow(t, 4)
	old.startTrading()
	processor, server := old.process(), old.view()
	old.load(400)
	old.drained()
	auditor := newAuditor(t)
	signed := auditor.checkpoint(old)
	old.viewStock() // which waits for the server to have all that is signed
	stopLoading := old.keepLoading(40)
	eventually(t, "orders are in flight", func() bool { return len(old.valuesByKey(old.name.Orders())) > 40 })
	server.kill()
	processor.kill()
	stopLoading()
	old.server = nil
	old.deleteTopic(old.name.Table())
	dir := t.TempDir()
	require.Contains(t, old.run(1, "export", dir).err, "history-damaged")

	offline := unconnectedRig(t, string(old.name))
	offline.brokers = "127.0.0.1:1"
	require.Equal(t, "folder", offline.exportTo(dir, "--from-data-dir", server.dir).Source)
	auditor.verify(offline, 0, signed, "--export", dir)
	_, err := old.admin.UpdatePartitions(t.Context(), 12, old.input)
	require.NoError(t, err)
	eventually(t, "the input has its new partitions", func() bool {
		spans, err := old.client.Spans(t.Context(), old.input, kafka.End)
		return err == nil && len(spans) == 12
	})
	next := old.successorOn(old.brokers)
	next.input = old.input
	require.EqualValues(t, 12, next.importFrom(dir, "--input-topic", old.input).Partitions)
	next.process()
	next.drained()
	require.Equal(t, next.stock, next.changelogStock(), "before anything is sent again")
	next.produce(next.kgo, old.wholeInput()...)
	next.exact()
	next.clean()
}

func TestALedgerIsRestoredToATime(t *testing.T) {
	old := newFlow(t, 3)
	old.process()
	old.send(mug("before", 5))
	old.drained()
	var until time.Time
	old.entries(old.name.Table(), func(record *kgo.Record, _ entry) {
		var e ledger.Entry
		require.NoError(t, codec.DecodeEntry(record.Value, &e))
		until = e.AcceptedAt
	})
	eventually(t, "the clock has moved on", func() bool { return time.Since(until) > 2*time.Millisecond })
	old.send(mug("after", 100), mug("after", 100).of("TEA"))
	old.drained()
	dir := t.TempDir()
	old.exportTo(dir)
	restore := []string{"import", dir, "--until", until.Format(time.RFC3339Nano)}

	stopped := old.successorOn(old.brokers)
	require.Contains(t, stopped.run(1, "import", dir, "--until", "2001-01-01").err, "no entry that was accepted by")
	require.Contains(t, stopped.run(1, "import", dir, "--until", "2199-01-01").err, "Export again, or drop --until")
	require.Contains(t, stopped.run(2, "import", dir, "--until", "").err, "--until is empty")
	require.Contains(t, stopped.run(1, "import", dir, "--input-topic", old.name.Table()).err, "has written")
	onOldInput := append(restore, "--input-topic", old.input)
	require.Contains(t, stopped.run(1, onOldInput...).err, "--start-offsets earliest to decide them again")
	stopped.ok(restore...)
	require.Equal(t, map[string]int64{mug("", 0).key(): 5}, stopped.changelogStock())
	require.Equal(t, map[string]int64{mug("", 0).key(): 5}, stopped.viewStock())
	require.Contains(t, stopped.run(1, "import", dir).err, "was begun with --until")

	rolledForward := old.successorOn(old.brokers)
	rolledForward.input = old.input
	rolledForward.ok(append(onOldInput, "--start-offsets", "earliest")...)
	rolledForward.process()
	rolledForward.exact()
	rolledForward.clean()
}

func TestARestoreToATimeAmongOrdersRollsForwardToAWholeLedger(t *testing.T) {
	old := newFlow(t, 4)
	old.startTrading()
	processor := old.process()
	stopLoading := old.keepLoading(40)
	eventually(t, "orders have been decided", func() bool { return old.decidedOrders() > 40 })
	stopLoading()
	processor.stop()
	var acceptedAt []time.Time
	old.read(old.name.Orders(), func(record *kgo.Record) {
		var r ledger.OrderRecord
		require.NoError(t, codec.DecodeOrderRecord(record.Value, &r))
		if r.State == ledger.OrderTaken {
			acceptedAt = append(acceptedAt, r.AcceptedAt)
		}
	})
	until := acceptedAt[len(acceptedAt)/2].Format(time.RFC3339Nano) // that order's lines are still held
	dir, next := t.TempDir(), old.successorOn(old.brokers)
	next.input = old.input
	old.exportTo(dir)
	next.importFrom(dir, "--until", until, "--input-topic", old.input, "--start-offsets", "earliest")
	next.process()
	next.exact()
	next.clean()
}

// Nothing else would make the line ask before its hold is due.
func TestALineFollowsAnOrderThatWasConfirmedJustBeforeTheCopyEnds(t *testing.T) {
	old := newFlow(t, 2)
	old.process()
	old.send(mug("delivery", 5))
	old.view().answers(http.StatusOK, "PUT", "/v1/orders/o1",
		`{"holdSeconds":900,"lines":[{"sellerId":"acme","sku":"MUG","quantity":2}]}`)
	eventually(t, "the line knows when it expires", func() bool {
		return len(old.valuesByKey(old.name.Table())["acme:MUG"]) == 3
	})
	confirmed := old.view().answers(http.StatusOK, "POST", "/v1/orders/o1/confirm", "")
	var order ledger.Order
	require.NoError(t, json.Unmarshal([]byte(confirmed.body), &order))
	dir, next := t.TempDir(), old.successor()
	old.exportTo(dir)
	next.importFrom(dir, "--until", order.UpdatedAt.Format(time.RFC3339Nano))
	next.process()
	eventually(t, "the line is taken", func() bool { return next.viewStock()["acme:MUG"] == 3 })
}
