package engine

import (
	"slices"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// This is an order as its owner sees it. The owner records the order, has each line held,
// and records one decision. Lines only ever follow a record that is committed.

// orders is the part of an engine that decides the partition's own orders.
type orders struct {
	memory     OrderMemory
	partitions int32
	change     OrderChange
	refusals   refusals
	expiry     expiry
	sweep      sweep
}

// TakeOrders lets the engine decide orders and their lines. It must come before the first step.
func (e *Engine) TakeOrders(memory OrderMemory, partitions int32) {
	e.orders = &orders{memory: memory, partitions: partitions, refusals: newRefusals()}
	e.orders.sweep.begin(memory.LastArrivals().Latest()) // the last owner's votes are gone
}

// A request is an order or an action, with what is known of it.
type request struct {
	*Item
	order ledger.Order
	// earlier is set if the request is a repeat.
	earlier  Answer
	isRepeat bool
}

func (o *orders) lookUp(item *Item) (r request, err error) {
	r.Item = item
	r.order, err = o.memory.Order(item.Order.OrderID)
	if err != nil || r.order.Seq == 0 {
		return r, err
	}
	id := item.Order.ID()
	if item.Order.Action == ledger.PlaceOrder && id == new(r.order.Request()).ID() {
		r.earlier, r.isRepeat = Answer{Source: r.order.Source}, true
		return r, nil
	}
	r.earlier, r.isRepeat, err = o.memory.Answer(id)
	return r, err
}

// mayPrecedeItsOrder reports whether an action's order may still be on its way from another partition.
func (e *Engine) mayPrecedeItsOrder(r *request) bool {
	lacksOrder := r.Order.Action != ledger.PlaceOrder && r.order.State == ledger.OrderUnknown && !r.isRepeat
	return lacksOrder && r.Arrival.ReadMillis > e.settledMillis
}

func (e *Engine) answerOrPark(key string, item *Item, now time.Time) (Result, error) {
	r, err := e.orders.lookUp(item)
	if err != nil {
		return Result{}, err
	}
	if e.room.hasInLane(key, item.Arrival.Lane) || e.mayPrecedeItsOrder(&r) {
		return Result{Parked: true}, e.room.park(key, item)
	}
	return e.answer(&r, now), nil
}

func (e *Engine) resumeRequest(key string, item *Item, now time.Time) (Result, error) {
	r, err := e.orders.lookUp(item)
	if err != nil {
		return Result{}, err
	}
	if e.mayPrecedeItsOrder(&r) {
		e.room.block(key)
		return Result{Parked: true}, nil
	}
	e.room.finishFirst(key)
	return e.answer(&r, now), nil
}

// answer gives an order that it places no outcome: its decision has that.
func (e *Engine) answer(r *request, now time.Time) Result {
	if r.isRepeat {
		return e.repeat(r)
	}
	record := ledger.DecideOrder(&r.order, r.Order, r.Source, now)
	if record.Places() {
		record.ArrivedAt = time.UnixMicro(e.nextArrival(r.Item)).UTC()
		e.orders.sweep.schedule(record.ArrivedAt.UnixMicro(), now)
		return e.record(&r.order, &record)
	}
	result := e.record(&r.order, &record)
	result.setOutcome(r.order.Rejection(record.Action, record.Reason))
	return result
}

// repeat settles the lines again after an action. If its steps were lost, a held line
// would not ask before its time is up.
func (e *Engine) repeat(r *request) Result {
	result := Result{Outcome: ledger.Duplicate, Redelivered: r.earlier.Source == r.Source}
	if result.Redelivered {
		result.Rejection = r.order.Rejection(r.Order.Action, r.earlier.Reason)
	}
	if r.Order.Action != ledger.PlaceOrder && r.order.State != ledger.OrderPending {
		e.steps = AppendSteps(e.steps[:0], &r.order)
		result.Steps = e.steps
	}
	return result
}

func (r *Result) setOutcome(rejection *ledger.Fault) {
	r.Outcome, r.Rejection = ledger.Accepted, rejection
	if rejection != nil {
		r.Outcome = ledger.Rejected
	}
}

// nextArrival returns an order's ArrivedAt. It rises within the order's lane, so that no line
// is parked behind one that waits for it. No other owner gives the same time, so of two
// orders that each have one of the other's lines, one waits and may be granted.
func (e *Engine) nextArrival(item *Item) int64 {
	partitions := int64(e.orders.partitions)
	micros := max(item.Arrival.Micros, e.orders.memory.LastArrivals()[item.Source.Partition]+1)
	return micros + (int64(e.partition)-micros%partitions+partitions)%partitions
}

// record returns the result that writes an order's next record, and tells the lines of any change.
func (e *Engine) record(order *ledger.Order, record *ledger.OrderRecord) Result {
	change := &e.orders.change
	*change = OrderChange{Record: *record, Before: *order, After: *order}
	change.After.Apply(record)
	result := Result{Order: change}
	if change.After.State != order.State || !change.After.ExpiresAt.Equal(order.ExpiresAt) {
		e.steps = AppendSteps(e.steps[:0], &change.After)
		result.Steps = e.steps
	}
	if !record.ExpiresAt.IsZero() {
		e.orders.expiry.note(record.ExpiresAt.UnixMilli())
	}
	return result
}

// countVote ignores a vote that comes after the decision: the line has been sent its Settle.
func (e *Engine) countVote(key string, item *Item, now time.Time) (Result, error) {
	o, vote := e.orders, item.Step
	order, err := o.memory.Order(vote.OrderID)
	if err != nil || order.State != ledger.OrderPending || vote.Index >= len(order.Lines) {
		return Result{}, err
	}
	granted, err := o.memory.Granted(PlaceOf(&order))
	if err != nil {
		return Result{}, err
	}
	if vote.Refusal == "" {
		granted.Add(vote.Index)
	} else {
		o.refusals.add(vote, now)
	}
	refused := o.refusals.linesOf(order.OrderID)
	if granted.Union(refused).Len() == len(order.Lines) || refused.Len() > 0 && o.refusals.isCrowded() {
		return e.decideOrder(key, item, &order, now), nil
	}
	o.memory.SetGranted(PlaceOf(&order), granted)
	return Result{}, nil
}

// decideOrder makes the item that of the order itself, whose outcome the result has.
func (e *Engine) decideOrder(key string, item *Item, order *ledger.Order, now time.Time) Result {
	result := e.record(order, new(order.Decided(e.orders.refusals.take(order), now)))
	decided := &result.Order.After
	if decided.State == ledger.OrderHeld && e.room.has(key) {
		result.Steps = nil // the parked action settles the lines, and until then refusals wait for them
	}
	result.setOutcome(decided.Rejection(ledger.PlaceOrder, ""))
	if result.Rejection != nil {
		item.Order, item.Source = new(order.Request()), order.Source
	}
	return result
}

// remind answers a line that has asked what has become of its order.
func (e *Engine) remind(ask *OrderStep) (Result, error) {
	order, err := e.orders.memory.Order(ask.OrderID)
	index := slices.Index(order.Lines, ask.OrderLine)
	if index < 0 {
		return Result{}, err
	}
	if order.State == ledger.OrderPending && order.Source == ledger.ImportedSource {
		// Imported orders share one lane, whose lines must come in order of arrival. The sweep sends them so.
		granted, err := e.orders.memory.Granted(PlaceOf(&order))
		if !granted.Has(index) {
			return Result{}, err
		}
	}
	return e.sending(stepFor(&order, index)), err
}
