package view

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/orderindex"
	"github.com/stockledger/stockledger/internal/wake"
	"github.com/stockledger/stockledger/ledger"
)

// An orderTopic is the copy of the orders topic.
type orderTopic struct {
	*sideTopic[*orderindex.Store]
	// changes are shared out by orderId, so that a record wakes few of those who wait for other orders.
	changes [1024]wake.Signal
	seed    maphash.Seed
}

func (v *View) newOrders(c *copies) *orderTopic {
	t := &orderTopic{seed: maphash.MakeSeed()}
	t.sideTopic = newSideTopic(v, c, v.name.Orders(), c.flow().Partitions, sideRules[*orderindex.Store]{
		open: func(_ context.Context, name string) (*orderindex.Store, error) {
			return orderindex.Open(c.dir, name, c.budget)
		},
		apply: t.fold,
		prove: c.proveOrders,
	})
	return t
}

// proveOrders refuses a copy of the orders topic that has records which Kafka has lost.
func (c *copies) proveOrders(ctx context.Context, name string) error {
	f := c.flow()
	if err := f.VerifyOrders(ctx); err != nil { // or known orders would pass for unknown
		return err
	}
	for n, position := range c.dir.PeekPositions(name, f.Partitions) {
		read := furthest(changelog.Checkpoint{Position: position}, c.dir.PeekLog(name, n))
		if err := read.Prove(ctx, f.Client, f.Name.Orders(), int32(n)); err != nil {
			return err
		}
	}
	return nil
}

// runOnceUpgraded is run for a topic that a flow of format 1 does not have.
func (t *orderTopic) runOnceUpgraded(ctx context.Context) {
	if t.view.changed.Await(ctx, func() bool { return t.copies.flow().Format().HasOrders() }) == nil {
		t.run(ctx)
	}
}

func (t *orderTopic) changeOf(orderID string) *wake.Signal {
	return &t.changes[maphash.String(t.seed, orderID)%uint64(len(t.changes))]
}

func (t *orderTopic) fold(s *orderindex.Store, partition int32, chunk kafka.Chunk) error {
	if err := s.Keep(partition, chunk); err != nil {
		return err
	}
	records := make([]ledger.LoggedOrder, 0, len(chunk.Records))
	for _, r := range chunk.Records {
		var logged ledger.LoggedOrder
		if err := changelog.DecodeOrder(r, &logged); err != nil {
			t.view.warnOfUnreadable(r, err)
			continue
		}
		records = append(records, logged)
	}
	strays, err := s.Fold(t.copies.flow().Fold(partition), records, chunk.Next)
	for _, offset := range strays {
		t.view.warnOfUnreadable(&kafka.Record{Topic: t.name, Partition: partition, Offset: offset}, errStrayOrder)
	}
	for i := range records {
		t.changeOf(records[i].OrderID).Fire()
	}
	return err
}

var errStrayOrder = errors.New("no processor can have written it; see docs/runbook.md#stray-records")

// ErrNoOrders is the error of a query about orders in a flow of format 1.
var ErrNoOrders = intake.ErrNoOrders

// orders returns the copy of the orders topic, which may still be catching up.
func (v *View) orders(ctx context.Context) (*orderTopic, error) {
	c := v.copies.Load()
	switch {
	case v.config.StockOnly:
		return nil, ErrStockOnly
	case c == nil:
		return nil, ErrNotReady
	case c.flow().Format().HasOrders():
		return c.orders, nil
	}
	// The flow may have been upgraded since the view last asked.
	if err := v.reloadFlow(ctx, c); err != nil {
		return nil, err
	}
	if !c.flow().Format().HasOrders() {
		return nil, ErrNoOrders
	}
	return c.orders, nil
}

func (v *View) readOrders(ctx context.Context, query func(*orderindex.Store) error) error {
	t, err := v.orders(ctx)
	if err != nil {
		return err
	}
	if err := t.awaitLoaded(ctx); err != nil {
		return err
	}
	return t.read(query)
}

// Order returns an order as it stands, or ErrNotFound.
func (v *View) Order(ctx context.Context, orderID string) (order ledger.Order, err error) {
	err = v.readOrders(ctx, func(s *orderindex.Store) (err error) {
		order, err = s.Order(v.Canonical(orderID))
		return err
	})
	if err == nil && order.State == ledger.OrderUnknown {
		return order, ErrNotFound
	}
	return order, err
}

// OrderCounts returns the number of orders in each state. Unlike other queries, it does not
// wait for a copy that is catching up.
func (v *View) OrderCounts() (counts map[ledger.OrderState]int64, err error) {
	if err := v.Check(AllOrders); err != nil {
		return nil, err
	}
	c := v.copies.Load()
	if c == nil || !c.flow().Format().HasOrders() {
		return nil, ErrNoOrders
	}
	err = c.orders.read(func(s *orderindex.Store) error {
		counts = s.Counts()
		return nil
	})
	return counts, err
}

// An OrderOutcome is what became of a request about an order.
type OrderOutcome struct {
	// Order is as it stands now, which may be later than the request.
	Order ledger.Order
	// Fault is nil if the order was granted, or the action done.
	Fault *ledger.Fault
	// isRepeat says that the outcome is that of an earlier copy of the request.
	isRepeat bool
}

// AwaitOrder returns the outcome of a request, as the flow reads it, that Kafka has put at
// a source. If ctx ends first, the error is ErrUndecided.
func (v *View) AwaitOrder(
	ctx context.Context, request *ledger.OrderRequest, source ledger.Source,
) (OrderOutcome, error) {
	t, err := v.orders(ctx)
	if err != nil {
		return OrderOutcome{}, err
	}
	if t.checkAll() != nil {
		_ = v.changed.Await(ctx, func() bool { return t.checkAll() == nil })
	}
	outcome, err := t.awaitOutcome(ctx, request, source)
	if err != nil {
		return v.rejectedWithoutRecord(context.WithoutCancel(ctx), request, source, err)
	}
	if !outcome.isRepeat || outcome.Order.State.HasEnded() {
		return outcome, nil
	}
	// A repeat writes no record, so nothing shows that this copy has all that came before it.
	// The order may have been released through another server.
	if err := v.CatchUp(ctx, OrderOf(request.OrderID)); err != nil {
		return outcome, undecided(err)
	}
	return t.awaitOutcome(ctx, request, source)
}

// rejectedWithoutRecord finds the outcome of a request that is too large for the flow's
// topics, and so has only a rejection. For any other it returns the error of the wait.
func (v *View) rejectedWithoutRecord(
	ctx context.Context, request *ledger.OrderRequest, source ledger.Source, gaveUp error,
) (OrderOutcome, error) {
	if v.Check(AllRejections) != nil {
		return OrderOutcome{}, gaveUp
	}
	rejection := v.rejectionAt(ctx, &ledger.Event{EventID: request.OrderID}, source, false)
	if rejection.Reason != ledger.TooLarge {
		return OrderOutcome{}, gaveUp
	}
	return OrderOutcome{Fault: &ledger.Fault{Reason: rejection.Reason, Detail: rejection.Detail}}, nil
}

func (t *orderTopic) awaitOutcome(
	ctx context.Context, request *ledger.OrderRequest, source ledger.Source,
) (outcome OrderOutcome, err error) {
	f := t.copies.flow()
	asRead := *request
	asRead.Lines, _ = ledger.EraseLines(request.Lines, f.Erased().Has)
	id, owner := asRead.ID(), ledger.OrderOwner(request.OrderID, f.Partitions)
	final := false
	look := func(s *orderindex.Store) error {
		answer, answered, err := s.Answer(id)
		if !answered {
			return err
		}
		outcome.isRepeat = answer.Source != source || t.copies.flow().WasImported(t.name, owner, answer.Offset)
		outcome.Order, err = s.Order(request.OrderID)
		if err == nil {
			outcome.Fault, final = outcome.Order.Outcome(request.Action, answer.Reason)
		}
		return err
	}
	// A copy that cannot be read is waited for like one that lacks the answer.
	gaveUp := t.changeOf(request.OrderID).Await(ctx, func() bool { return t.read(look) == nil && final })
	if gaveUp != nil {
		return outcome, undecided(gaveUp)
	}
	return outcome, nil
}
