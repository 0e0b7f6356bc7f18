package view

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const erasedSeller = "gone"

// newImportFixture returns a flow whose import has begun.
func newImportFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.flow.Lineage = &flow.Lineage{ExportID: "export", Erased: erasure.Sellers{}.With(erasedSeller)}
	proposal, err := f.flow.Proposal()
	require.NoError(t, err)
	f.pending = proposal[1:] // in a transaction, it takes the place of the first
	f.commit()
	return f
}

// importPending commits what is pending as an unfinished import does.
func (f *fixture) importPending() {
	for i := range f.pending {
		f.pending[i].Headers = []kafka.Header{changelog.ImportedHeader(nil)}
	}
	records := f.pending
	f.pending = []kafka.Record{f.flow.ImportRecord(flow.Import{Files: "files"})}
	f.commit()
	f.pending = records
	f.commit()
}

func (f *fixture) finishImport() {
	endsOf := func(topic string) []int64 {
		ends, err := f.flow.Client.Offsets(f.ctx, topic, partitions, kafka.End)
		require.NoError(f, err)
		return ends
	}
	f.pending = append(f.pending, f.flow.ImportRecord(flow.Import{
		Files: "files", FinishedAt: time.Now(),
		ChangelogEnds: endsOf(f.flow.Name.Table()), OrdersEnds: endsOf(f.flow.Name.Orders()),
	}))
	f.commit()
}

// start runs a view, and does not wait for it.
func (f *fixture) start(config Config) (v *View, stop func()) {
	config.Kafka, config.Logger = f.flow.Client.Config, slog.New(slog.DiscardHandler)
	v, err := New(config)
	require.NoError(f, err)
	ctx, cancel := context.WithCancel(f.ctx)
	ended := make(chan error)
	go func() { ended <- v.Run(ctx) }()
	return v, func() {
		cancel()
		require.NoError(f, <-ended)
	}
}

// awaitFolded waits until a view has a key's latest entry, whether or not it would say so.
func (f *fixture) awaitFolded(v *View, key string) {
	require.NoError(f, v.changed.Await(f.ctx, func() bool {
		c := v.copies.Load()
		if c == nil {
			return false
		}
		level, _ := c.owner(key).store.Level(key)
		return level.Seq == f.levels[key].Seq && !c.currentAsOf(allParts).IsZero()
	}))
}

func (f *fixture) requireImporting(v *View) {
	f.Helper()
	require.False(f, v.Ready())
	require.False(f, v.Serving())
	_, stockErr := v.Stock(ledger.SplitKey(mug))
	_, _, listErr := v.List(StockQuery{})
	_, _, rejectionsErr := v.Rejections(f.ctx, RejectionQuery{})
	_, orderErr := v.Order(f.ctx, "o1")
	for _, err := range []error{stockErr, listErr, rejectionsErr, orderErr} {
		require.ErrorIs(f, err, ErrNotReady)
		require.ErrorIs(f, err, ErrImporting)
	}
}

func TestAViewFollowsAnImportAndAnswersOnlyOnceItHasFinished(t *testing.T) {
	t.Parallel()
	f := newImportFixture(t)
	dataDir, config := serverFolder(t)
	v, stop := f.start(config)
	for range 2 { // the second time, the finished import is taken up again
		f.apply(mug, 5, hour(1))
		f.importPending()
		f.awaitFolded(v, mug)
		f.requireImporting(v)

		f.apply(mug, 1, hour(2))
		f.importPending()
		f.finishImport()
		require.NoError(t, v.changed.Await(f.ctx, v.Ready))
		f.requireStock(v, mug)
	}
	f.apply(mug, 1, hour(3))
	f.importPending()
	f.awaitFolded(v, mug)
	stop()
	_, err := folder.Open(dataDir, f.flow.Name)
	require.ErrorContains(t, err, "still being imported")
}

func TestAViewThatIsBehindAtTheEndOfAnImportIsNotReady(t *testing.T) {
	t.Parallel()
	f := newImportFixture(t)
	v, stop := f.start(Config{})
	defer stop()
	f.apply(mug, 5, hour(1))
	f.importPending()
	f.awaitFolded(v, mug)

	c := v.copies.Load()
	c.owner(mug).feeding.Lock()
	f.apply(mug, 1, hour(2))
	f.importPending()
	f.finishImport()
	err := v.reloadFlow(f.ctx, c)
	wasReady := v.Ready()
	c.owner(mug).feeding.Unlock()
	require.NoError(t, err)
	require.False(t, wasReady)
	require.NoError(t, v.changed.Await(f.ctx, v.Ready))
	f.requireStock(v, mug)
}

func TestAnImportedOutcomeIsNotThatOfARecordAtTheSameSource(t *testing.T) {
	t.Parallel()
	f := newImportFixture(t)
	applied := f.apply(mug, 5, hour(1))
	refused := eventOf(mug, "too many", -9, hour(2))
	f.refuse(refused, ledger.BelowMinimum)
	f.reject(0, mug, refused.EventID, ledger.BelowMinimum)
	f.reject(0, mug, "bad", ledger.TooOld)
	request := f.grant(f.place("o1", 60)).Request()
	f.importPending()
	f.finishImport()
	fresh := f.apply(mug, 1, hour(3))
	f.reject(0, mug, "bad", ledger.Invalid)
	v := f.open(Config{})
	require.NoError(t, v.CatchUp(f.ctx))

	var sent []Sent
	bad, erased := eventOf(mug, "bad", 1, hour(1)), eventOf(erasedSeller+":MUG", "e", 1, hour(1))
	for _, event := range []*ledger.Event{&applied.Event, &refused, &fresh.Event, &bad, &erased} {
		sent = append(sent, Sent{Event: event, Source: firstRecord})
	}
	outcomes := v.AwaitOutcomes(f.ctx, sent)
	require.Equal(t, firstRecord, outcomes[0].Entry.Source)
	for i := range outcomes {
		outcomes[i].Entry = nil
	}
	require.Equal(t, []Outcome{
		{Outcome: ledger.Duplicate},
		{Outcome: ledger.Duplicate, Reason: ledger.BelowMinimum, Detail: "about too many"},
		{Outcome: ledger.Accepted},
		{Outcome: ledger.Rejected, Reason: ledger.Invalid, Detail: "about bad"},
		{Outcome: ledger.Rejected, Reason: ledger.Erased, Detail: erasedDetail},
	}, outcomes)
	outcome, err := v.AwaitOrder(f.ctx, &request, firstRecord)
	require.NoError(t, err)
	require.True(t, outcome.isRepeat)
}

func TestAnOrderWithAnErasedSellersLineIsFoundAndIsNotStuck(t *testing.T) {
	t.Parallel()
	f := newImportFixture(t)
	f.now = time.Now()
	kept := ledger.OrderLine{SellerID: "acme", SKU: "MUG", Quantity: 1}
	request := ledger.OrderRequest{
		OrderID: "o1", EventTime: hour(1), HoldSeconds: 600, Lines: []ledger.OrderLine{kept, ledger.ErasedLine},
	}
	order := &ledger.Order{OrderID: request.OrderID}
	f.logOrder(order, ledger.DecideOrder(order, &request, firstRecord, f.now))
	f.grant(order)
	f.holdMug("o1", "o1", order.ExpiresAt)
	f.importPending()
	f.finishImport()
	v := f.open(Config{})

	request.Lines = []ledger.OrderLine{{SellerID: erasedSeller, SKU: "CUP", Quantity: 2}, kept}
	outcome, err := v.AwaitOrder(f.ctx, &request, laterRecord)
	require.NoError(t, err)
	require.Equal(t, ledger.OrderHeld, outcome.Order.State)
	overdue, err := v.Overdue(f.ctx, -time.Minute)
	require.NoError(t, err)
	require.Zero(t, overdue.Orders, overdue.FirstOrder)
}
