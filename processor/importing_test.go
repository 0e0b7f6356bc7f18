package processor

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/outcomes"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

var mugOwner = ledger.Owner([]byte("acme:MUG"), 2)

// newImportingFixture returns a fixture whose flow an import has begun.
func newImportingFixture(t *testing.T, erasedSellers ...string) *fixture {
	f := newFixture(t)
	f.flow.Lineage = &flow.Lineage{ExportID: "export", Erased: erasure.Sellers{}.With(erasedSellers...)}
	proposal, err := f.flow.Proposal()
	require.NoError(t, err)
	f.commitImport(time.Time{}, proposal...)
	return f
}

// commitImport is one transaction of an import, which is the last if it has a time.
func (f *fixture) commitImport(finishedAt time.Time, records ...kafka.Record) {
	options := kafka.WriterOptions{TransactionalID: "import", Timeout: patience}
	w, err := kafka.Fence(f.ctx, f.flow.Client.Config, options)
	require.NoError(f, err)
	defer w.Close()
	records = append(records, f.flow.ImportRecord(flow.Import{Files: "files", FinishedAt: finishedAt}))
	require.NoError(f, w.Transact(f.ctx, records))
	f.flow, err = f.flow.Latest(f.ctx)
	require.NoError(f, err)
}

// importedHistory returns what another flow writes for some events and orders, as an import copies it.
func importedHistory(t *testing.T, events []ledger.Event, orders []ledger.OrderRequest) (records []kafka.Record) {
	earlier := newFixture(t)
	stop := earlier.startProcessor()
	defer stop()
	earlier.sendAll(events, orders)
	for _, topic := range []string{earlier.flow.Name.Table(), earlier.flow.Name.Orders()} {
		earlier.each(topic, func(r *kafka.Record) {
			records = append(records, kafka.Record{
				Topic: topic, Partition: r.Partition, Key: []byte(string(r.Key)), Value: []byte(string(r.Value)),
				Headers: []kafka.Header{changelog.ImportedHeader(nil)},
			})
		})
	}
	return records
}

func (f *fixture) each(topic string, visit func(*kafka.Record)) {
	require.NoError(f, f.flow.Client.ReadAll(f.ctx, topic, kafka.End, func(r *kafka.Record) error {
		visit(r)
		return nil
	}))
}

func (f *fixture) newSender() *intake.Sender {
	sender, err := intake.NewSender(f.flow)
	require.NoError(f, err)
	f.Cleanup(sender.Close)
	return sender
}

func (f *fixture) newTracker() *outcomes.Tracker {
	tracker, err := outcomes.NewTracker(f.ctx, f.flow, true)
	require.NoError(f, err)
	return tracker
}

// sendAll returns when the events, and then the orders, have their outcomes.
func (f *fixture) sendAll(events []ledger.Event, orders []ledger.OrderRequest) outcomes.Summary {
	return f.sendTracked(f.newTracker(), events, orders)
}

func (f *fixture) sendTracked(
	tracker *outcomes.Tracker, events []ledger.Event, orders []ledger.OrderRequest,
) outcomes.Summary {
	sender := f.newSender()
	track := func(sources []ledger.Source, err error) {
		require.NoError(f, err)
		for _, source := range sources {
			tracker.Add(source.Partition, source, outcomes.Row{})
		}
		require.NoError(f, progress.Await(f.ctx, f.flow, func(int64) {}, f.flow.Input, f.flow.Name.Loop()))
	}
	track(sender.StartWithSources(f.ctx, events)())
	track(sender.StartOrders(f.ctx, orders)())
	summary, err := tracker.Summarize(f.ctx)
	require.NoError(f, err)
	return summary
}

func mugOrder(id string, quantity int64) ledger.OrderRequest {
	line := ledger.OrderLine{SellerID: "acme", SKU: "MUG", Quantity: quantity}
	return ledger.OrderRequest{
		OrderID: id, EventTime: mugEvent("", 0).EventTime, HoldSeconds: 600, Lines: []ledger.OrderLine{line},
	}
}

// awaitRestored returns when a processor's stores have all of both histories.
func (f *fixture) awaitRestored(p *Processor) {
	for _, topic := range []string{f.flow.Name.Table(), f.flow.Name.Orders()} {
		ends, err := f.flow.Client.Offsets(f.ctx, topic, f.flow.Partitions, kafka.End)
		require.NoError(f, err)
		require.Eventually(f, func() bool {
			all, _ := p.stores.checkpoints(f.flow.Name)
			return all[topic][0].Position == ends[0] && all[topic][1].Position == ends[1]
		}, patience, time.Millisecond, topic)
	}
}

func TestAProcessorRestoresDuringAnImportAndThenKnowsItsRecordsAsCopies(t *testing.T) {
	t.Parallel()
	events := []ledger.Event{mugEvent("delivery", 10), mugEvent("oversale", -11).NotBelow(0)}
	orders := []ledger.OrderRequest{mugOrder("held", 2), mugOrder("refused", 20)}
	history := importedHistory(t, events, orders)

	f := newImportingFixture(t)
	tracker := f.newTracker()
	p, _ := f.launchProcessor(slog.DiscardHandler)
	f.commitImport(time.Time{}, history...)
	f.awaitRestored(p)
	require.False(t, p.Ready())
	members, err := progress.Members(f.ctx, f.flow.Client, f.flow.Name)
	require.NoError(t, err)
	require.Empty(t, members)

	f.commitImport(time.Now())
	require.Equal(t, outcomes.Summary{Duplicates: 4}, f.sendTracked(tracker, events, orders),
		"the copies have the offsets that the first had, and yet nothing is rejected again")

	confirm := ledger.OrderRequest{OrderID: "held", Action: ledger.ConfirmOrder, EventTime: orders[0].EventTime}
	f.sendAll(nil, []ledger.OrderRequest{confirm})
	var last ledger.Logged
	require.Eventually(t, func() bool {
		f.each(f.flow.Name.Table(), func(r *kafka.Record) { _ = changelog.Decode(r, &last) })
		return last.Confirms == "held"
	}, patience, 10*time.Millisecond)
	require.Equal(t, ledger.ImportedSource, last.Source)
}

func TestWhatAnEarlierFlowLeftUndecidedComesBeforeAllInput(t *testing.T) {
	t.Parallel()
	f := newImportingFixture(t)
	const undecided = 20_000
	var records []kafka.Record
	for n := range undecided {
		item := engine.Item{Delivery: ledger.Delivery{Event: mugEvent(fmt.Sprint("undecided-", n), 1)}}
		records = append(records, intake.SentRecord(f.flow, &item))
	}
	f.commitImport(time.Now(), records...)
	f.publish(mugOwner, mugEvent("new", 1))
	f.startProcessor()
	f.process(mugOwner)
	require.Equal(t, "seq 20001: new applied, stock 20001", f.entries()[undecided])
}

func TestAnOwnerGivesUpAFlowThatAnImportHasTakenUpAgain(t *testing.T) {
	t.Parallel()
	f := newImportingFixture(t)
	f.commitImport(time.Now())
	p, _ := f.launchProcessor(slog.DiscardHandler)
	require.Eventually(t, p.Ready, patience, time.Millisecond)
	first := p.session.Load()

	f.commitImport(time.Time{})
	options := kafka.WriterOptions{TransactionalID: f.flow.Name.TransactionalID(mugOwner), Timeout: patience}
	fence, err := kafka.Fence(f.ctx, f.flow.Client.Config, options)
	require.NoError(t, err)
	fence.Close()
	f.publish(mugOwner, mugEvent("early", 1))
	select {
	case <-first.done:
	case <-f.ctx.Done():
		require.NoError(t, context.Cause(f.ctx))
	}
	require.Empty(t, f.entries())

	f.commitImport(time.Now())
	f.process(mugOwner)
	require.Equal(t, []string{"seq 1: early applied, stock 1"}, f.entries())
}

func TestAnErasedSellersInputLeavesNoNameInTheFlow(t *testing.T) {
	t.Parallel()
	f := newImportingFixture(t, "acme")
	f.commitImport(time.Now())
	f.startProcessor()
	order := mugOrder("o1", 1)
	notItsOwner := 1 - ledger.OrderOwner(order.OrderID, 2)
	misplaced := kafka.Record{Topic: f.flow.Input, Partition: notItsOwner, Value: codec.AppendOrder(nil, &order)}
	require.NoError(t, f.flow.Client.Publish(f.ctx, misplaced))
	f.process(1-mugOwner, mugEvent("misplaced", 1))

	summary := f.sendAll([]ledger.Event{mugEvent("delivery", 1)}, []ledger.OrderRequest{mugOrder("o2", 1)})
	require.EqualValues(t, 2, summary.Rejected)
	for _, rejection := range summary.Rejections {
		require.Equal(t, ledger.Erased, rejection.Reason)
	}
	require.Empty(t, f.entries())
	for _, topic := range f.flow.Topics() {
		f.each(topic.Name, func(r *kafka.Record) {
			var rejection ledger.Rejection
			_ = json.Unmarshal(r.Value, &rejection) // only a rejection has text in base64
			require.NotContains(t, string(r.Key)+string(r.Value)+string(rejection.Original), "acme", topic.Name)
		})
	}
}

func TestNothingButAnImportUsesAnUnfinishedFlow(t *testing.T) {
	t.Parallel()
	f := newImportingFixture(t)
	config := f.flow.Client.Config
	_, err := Init(f.ctx, Setup{Kafka: config})
	require.ErrorIs(t, err, flow.ErrImporting)
	_, err = PlanInit(f.ctx, Setup{Kafka: config})
	require.ErrorIs(t, err, flow.ErrImporting)
	_, err = Upgrade{Kafka: config, Execute: true}.Run(f.ctx)
	require.ErrorIs(t, err, flow.ErrImporting)
	_, err = Rewind{Kafka: config, Execute: true}.Run(f.ctx)
	require.ErrorIs(t, err, flow.ErrImporting)
	sender := f.newSender()
	events := []ledger.Event{mugEvent("delivery", 1)}
	require.ErrorIs(t, sender.Start(f.ctx, events)(), flow.ErrImporting)
	_, err = sender.SendOrder(f.ctx, new(mugOrder("o1", 1)))
	require.ErrorIs(t, err, flow.ErrImporting)

	f.commitImport(time.Now())
	require.NoError(t, sender.Start(f.ctx, events)())
}

func TestInitOnlyRemakesTopicsOfAnImportedFlow(t *testing.T) {
	t.Parallel()
	f := newImportingFixture(t)
	f.flow.Opening, f.flow.KnowsEarlierIDs = flow.Opening{Keys: 1, Digest: "of the first flow"}, true
	proposal, err := f.flow.Proposal()
	require.NoError(t, err)
	f.commitImport(time.Now(), proposal...)
	require.NoError(t, f.brokers.DeleteTopic(f.flow.Name.Loop()))
	before, err := f.flow.Client.Offset(f.ctx, f.flow.Name.FlowTopic(), 0, kafka.End)
	require.NoError(t, err)

	described, err := Init(f.ctx, Setup{Kafka: f.flow.Client.Config})
	require.NoError(t, err)
	require.Equal(t, []string{f.flow.Name.Loop()}, described.RemadeTopics)
	require.Empty(t, f.entries())
	after, err := f.flow.Client.Offset(f.ctx, f.flow.Name.FlowTopic(), 0, kafka.End)
	require.NoError(t, err)
	require.Equal(t, before, after)
}
