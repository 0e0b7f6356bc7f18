package engine

import (
	"cmp"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// This is an order as the owner of one of its lines sees it.

// prepare holds a line or refuses it, and may wait for that as an event does.
func (e *Engine) prepare(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	step := item.Step
	if step.OrderLine == ledger.ErasedLine {
		vote := voteOn(step)
		vote.Refusal = ledger.Erased
		return e.sending(vote), nil
	}
	item.Delivery = step.Hold(key)
	item.Arrival.Lane = Lane{
		Partition: step.Source.Partition, OfOrders: true,
		OrderOwner: ledger.OrderOwner(step.OrderID, e.orders.partitions),
	}
	item.Arrival.Micros = step.ArrivedMicros
	if e.room.hasInLane(key, item.Arrival.Lane) {
		// A line that is prepared again must not wait: those parked may be waiting for its order.
		decision, isRepeat, err := ledger.FindDuplicate(e.memory, &item.Delivery)
		if err != nil {
			return Result{}, err
		}
		if isRepeat {
			return e.vote(key, item, &decision, level)
		}
	}
	return e.decideOrPark(key, item, level, now)
}

// vote tells the order's owner of a line's decision, whether that is new or not.
func (e *Engine) vote(key string, item *Item, decision *ledger.Decision, level ledger.Level) (Result, error) {
	prepare := item.Step
	vote := voteOn(prepare)
	var err error
	switch {
	case decision.Fault != nil:
		var location ledger.Location
		location, err = ledger.LocationOf(e.memory.Details(), key, level, prepare.LocationID)
		vote.Refusal, vote.Available = decision.Fault.Reason, location.Available()
	case decision.Outcome == ledger.Duplicate:
		err = e.noteIfUndecided(key, prepare)
	}
	return e.sending(vote), err
}

// voteOn returns the vote that grants a line.
func voteOn(prepare *OrderStep) OrderStep {
	return OrderStep{Kind: Vote, Line: ledger.Line{OrderID: prepare.OrderID}, Index: prepare.Index}
}

// noteIfUndecided lets a new owner learn the arrival of a line that the last one held.
func (e *Engine) noteIfUndecided(key string, prepare *OrderStep) error {
	hold, isOpen, err := e.memory.Details().Hold(key, prepare.HoldName())
	if isOpen && hold.ExpiresMillis == 0 {
		line := holdTag(key, hold.HoldName)
		e.undecided.remove(key, line)
		e.undecided.add(key, line, prepare.ArrivedMicros)
		e.room.unblock(key)
	}
	return err
}

// settle never waits: parked items may be waiting for it.
func (e *Engine) settle(key string, item *Item, level ledger.Level, now time.Time) (result Result, err error) {
	id, due, err := item.Step.Settle(&e.entry, e.state(key, level, now), item.Step.Settlement)
	if !due {
		return Result{}, err
	}
	item.ID = id
	e.write(key, item, level, &result)
	e.room.unblock(key) // its own Prepare may be parked
	return result, nil
}

// awaitOrder deals with an overdue hold that stays open. If that is a line, refusals wait
// for its Settle from now on. A line that has only just expired need not ask for that.
func (e *Engine) awaitOrder(key string, hold ledger.OpenHold) Result {
	if hold.OrderID == "" {
		return Result{}
	}
	sinceMicros := cmp.Or(hold.ExpiresMillis*MicrosPerMilli, unknownArrival)
	isFirstTime := e.undecided.add(key, holdTag(key, hold.HoldName), sinceMicros)
	if isFirstTime && hold.ExpiresMillis != 0 {
		return Result{}
	}
	line := ledger.Line{OrderID: hold.OrderID}
	line.SellerID, line.SKU = ledger.SplitKey(key)
	line.LocationID, line.Quantity = hold.LocationID, hold.Quantity
	return e.sending(OrderStep{Kind: Ask, Line: line})
}
