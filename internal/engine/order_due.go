package engine

import (
	"math"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// findDue returns an Overdue for each of the next orders that need their owner.
func (o *orders) findDue(t TickTime, now time.Time) ([]Item, error) {
	due, err := o.expiry.find(heldOrders{o.memory}, t)
	if err != nil {
		return nil, err
	}
	pending, err := o.sweep.find(o.memory, t, now)
	for _, orderID := range append(pending, o.refusals.due(now, t.MaxDue)...) {
		due = append(due, dueItem(Overdue, OrderKey(orderID)))
	}
	return due, err
}

func (o *orders) nextDue(now time.Time) (int64, error) {
	expiryMillis, err := o.expiry.nextDue(heldOrders{o.memory}, now.UnixMilli())
	return min(expiryMillis, o.sweep.nextDue(), o.refusals.nextDue()), err
}

// heldOrders shows each held order as a hold, so that orders expire behind the same barrier.
type heldOrders struct{ memory OrderMemory }

func (h heldOrders) DueHolds(from ledger.DuePlace, toMillis int64, visit func(string, ledger.OpenHold) bool) error {
	first := OrderPlace{Time: from.Millis}
	if from.Key != "" {
		first.OrderID = orderIDOf(from.Key)
	}
	return h.memory.HeldOrders(first, toMillis, func(place OrderPlace) bool {
		return visit(OrderKey(place.OrderID), ledger.OpenHold{ExpiresMillis: place.Time})
	})
}

// tendOrder does what an order is due for, if that still holds.
func (e *Engine) tendOrder(key string, item *Item, now time.Time) (Result, error) {
	o := e.orders
	order, err := o.memory.Order(orderIDOf(key))
	switch {
	case err != nil:
		return Result{}, err
	case order.State == ledger.OrderPending && o.refusals.linesOf(order.OrderID).Len() > 0:
		return e.decideOrder(key, item, &order, now), nil
	case order.State == ledger.OrderPending:
		return e.prepareAgain(&order)
	case order.State != ledger.OrderHeld || order.ExpiresAt.UnixMilli() > o.expiry.passEndMillis:
		return Result{}, nil
	case e.room.has(key): // a parked action has come in time
		o.expiry.retry(order.ExpiresAt.UnixMilli(), o.expiry.passEndMillis+retryMillis)
		return Result{}, nil
	}
	return e.record(&order, new(order.Expiry(now))), nil
}

func (e *Engine) prepareAgain(order *ledger.Order) (Result, error) {
	granted, err := e.orders.memory.Granted(PlaceOf(order))
	e.steps = e.steps[:0]
	for index := range order.Lines {
		if !granted.Has(index) {
			e.steps = append(e.steps, stepFor(order, index))
		}
	}
	return Result{Steps: e.steps}, err
}

// sweepEvery is how long an order is pending before its steps are taken for lost.
const sweepEvery = 10 * time.Second

// A sweep goes through pending orders, in the order of their arrival, to prepare them
// again. It waits for the settled time, so it does not repeat steps that are in a backlog.
type sweep struct {
	// While one is under way, next is where it carries on, and upToMicros is its last arrival.
	isUnderWay bool
	next       OrderPlace
	upToMicros int64
	// nextAtMillis, if not zero, is when the next one begins. That goes up to nextUpToMicros.
	nextAtMillis, nextUpToMicros int64
}

func (s *sweep) begin(upToMicros int64) {
	*s = sweep{isUnderWay: upToMicros > 0, upToMicros: upToMicros}
}

// schedule sees to it that there will be another sweep.
func (s *sweep) schedule(upToMicros int64, now time.Time) {
	if s.nextAtMillis == 0 {
		s.nextAtMillis, s.nextUpToMicros = now.Add(sweepEvery).UnixMilli(), upToMicros
	}
}

func (s *sweep) nextDue() int64 {
	switch {
	case s.isUnderWay:
		return 0
	case s.nextAtMillis == 0:
		return math.MaxInt64
	}
	return s.nextAtMillis
}

func (s *sweep) find(memory OrderMemory, t TickTime, now time.Time) (orderIDs []string, err error) {
	if !s.isUnderWay && s.nextAtMillis != 0 && s.nextAtMillis <= t.SettledMillis {
		s.begin(s.nextUpToMicros)
	}
	if !s.isUnderWay {
		return nil, nil
	}
	s.isUnderWay = false
	err = memory.PendingOrders(s.next, s.upToMicros, func(place OrderPlace) bool {
		if len(orderIDs) == t.MaxDue {
			s.isUnderWay, s.next = true, place
			return false
		}
		orderIDs = append(orderIDs, place.OrderID)
		return true
	})
	if lastMicros := memory.LastArrivals().Latest(); len(orderIDs) > 0 || lastMicros > s.upToMicros {
		s.schedule(lastMicros, now)
	}
	return orderIDs, err
}
