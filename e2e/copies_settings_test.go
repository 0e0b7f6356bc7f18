package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

// These are the things besides its history that a flow must take along.

func TestAReleasedFlowMovesAsItIsAndCanBeUpgradedOnTheWay(t *testing.T) {
	old := releasedFlow(t, 2)
	released := old.processReleased(t.TempDir())
	old.load(300)
	old.drained()
	released.stop()
	dir := t.TempDir()
	require.Zero(t, old.exportTo(dir).Pending)

	asItIs := old.successor()
	asItIs.importFrom(dir, "--partitions", "3")
	asItIs.processReleased(t.TempDir()).refuses()
	asItIs.process()
	asItIs.produce(asItIs.kgo, old.wholeInput()...)
	asItIs.exact()
	asItIs.clean()
	require.Equal(t, old.entriesByFormat(), asItIs.entriesByFormat())
	require.Equal(t, ledger.Format1, asItIs.loadFlow().Format())

	upgraded := old.successorOn(asItIs.brokers)
	upgraded.importFrom(dir, "--partitions", "3", "--partial")
	upgraded.process()
	old.ok("upgrade", "--execute", "--field", "origin=")
	oldProcessor := old.process()
	old.load(100)
	const order = `{"orderId":"o1","eventTime":"2026-03-04T09:15:00Z","holdSeconds":900,` +
		`"lines":[{"sellerId":"acme","sku":"MUG","quantity":1}]}`
	old.send(mug("delivery", 5))
	old.ok("send", "--wait", writeFile(t, "order.jsonl", order))
	old.drained()
	oldProcessor.stop()
	old.exportTo(dir)
	upgraded.importFrom(dir)
	upgraded.model = old.model
	upgraded.produce(upgraded.kgo, old.wholeInput()...)
	upgraded.drained()
	upgraded.requireBeginsWith(old)
	require.Equal(t, old.viewStock(), upgraded.viewStock())
	require.EqualValues(t, 1, upgraded.clean().OrdersChecked)
	require.Equal(t, old.loadFlow().Rules(), upgraded.loadFlow().Rules())
}

func TestAFlowThatTookOverATopicMovesWithItsStartAndWhatWasSentToIt(t *testing.T) {
	old := newRig(t)
	old.input = "orders-" + string(old.name)
	old.createTopic(old.input, 2)
	old.produce(old.kgo, old.orders(0, 50)...)
	opening := []string{"--input-topic", old.input, "--opening", old.export(), "--start-offsets", "latest"}
	old.ok(slices.Concat([]string{"init"}, opening, orderMapping, stockFileFlags("--opening-"))...)
	dir := t.TempDir()
	require.Contains(t, old.run(1, "export", dir).err, "still recording the ids from before its start")
	processor := old.process()
	old.produce(old.kgo, old.orders(50, 50)...)
	old.drained()
	processor.stop()
	sent := mug("sent", 7)
	old.expect(sent)
	old.ok("send", writeFile(t, "sent.jsonl", sent.json()))
	old.produce(old.kgo, old.orders(100, 10)...)
	require.EqualValues(t, 11, old.exportTo(dir).Pending)

	next := old.successorOn(old.brokers)
	next.input = "copy-" + old.input
	next.createTopic(next.input, 2)
	next.produce(next.kgo, old.wholeInput()...)
	onCopy := []string{"import", dir, "--input-topic", next.input}
	require.Contains(t, next.run(1, onCopy...).err, "would count twice")
	next.ok(append(onCopy, "--start-offsets", "earliest")...)
	next.process()
	next.exact()
	next.clean()
	require.Equal(t, old.loadFlow().OpeningTime(), next.loadFlow().OpeningTime())
}

func TestAnEventThatWasTooOldDoesNotCountAfterAMove(t *testing.T) {
	old := newFlow(t, 1)
	processor := old.process("--dedupe-retention", "1s").ready()
	first := mug("first", 1).at(time.Now().Add(-time.Hour))
	old.send(first)
	eventually(t, "the id is forgotten", func() bool { return processor.metric("consumer_forgotten_ids_total") == 1 })
	old.produce(old.kgo, records(mug("unknown and late", 1000).at(first.Time))...)
	old.produce(old.kgo, &kgo.Record{Value: []byte("junk")})
	old.drained()
	dir, next := t.TempDir(), old.successor()
	old.exportTo(dir)
	next.importFrom(dir, "--partitions", "3")
	require.Equal(t, map[string]int{"too_old": 1, "malformed": 1}, next.reasons(), "the old flow's rejections")
	next.process()
	next.produce(next.kgo, old.wholeInput()...)
	next.exact()
	next.clean()
}

func TestAnExportHasTheInputThatAToolHasMovedTheGroupPast(t *testing.T) {
	old := newFlow(t, 2)
	processor := old.process()
	old.send(mug("decided", 1))
	old.drained()
	processor.stop()
	old.send(mug("skipped", 10))
	old.commitEnds(old.name.Group())
	require.EqualValues(t, 1, old.exportTo(t.TempDir()).Pending)
}
