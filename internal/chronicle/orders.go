package chronicle

import (
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// Orders and their lines are in different partitions, which are not read at one instant. A copy must
// have no effect without its cause: an order that is granted while its line has no hold would oversell.

// An UnfinishedLine is a line whose next step was still to come.
type UnfinishedLine struct {
	OrderID string `json:"orderId"`
	ledger.OrderLine
}

// A lineState is the time at which a held line expires, in Unix milliseconds, or else one of these.
type lineState int64

const (
	lineUnseen lineState = iota
	lineRefused
	lineEnded
	// lineHeld has not been told when it expires.
	lineHeld
)

// A talliedOrder is an order, and what the entries so far have done to its lines.
type talliedOrder struct {
	ledger.Order
	states []lineState
	// lastAcceptedMillis is that of its last record.
	lastAcceptedMillis int64
	wasUnfinished      bool
}

func (t *Tally) order(orderID string) (order talliedOrder, err error) {
	order.OrderID = orderID
	value, err := t.orders.Get([]byte(orderID))
	if value == nil {
		return order, t.explain(err)
	}
	row := store.Reader(value)
	order.lastAcceptedMillis = row.Number()
	order.states = make([]lineState, row.Number())
	for i := range order.states {
		order.states[i] = lineState(row.Number())
	}
	order.Order = ledger.ReadOrder(orderID, store.SharedText(row))
	order.wasUnfinished = order.hasUnfinishedLine()
	return order, nil
}

func (t *Tally) putOrder(order *talliedOrder) {
	row := store.AppendNumbers(make([]byte, 0, 256), order.lastAcceptedMillis, int64(len(order.states)))
	for _, state := range order.states {
		row = store.AppendNumbers(row, int64(state))
	}
	key := []byte(order.OrderID)
	t.orders.Put(key, ledger.AppendOrder(row, &order.Order))
	switch isUnfinished := order.hasUnfinishedLine(); {
	case isUnfinished && !order.wasUnfinished:
		t.unfinished.Insert(key, []byte{0})
	case !isUnfinished && order.wasUnfinished:
		t.unfinished.Delete(key)
	}
}

func (o *talliedOrder) hasUnfinishedLine() bool {
	for i := range o.states {
		if o.isUnfinished(i) {
			return true
		}
	}
	return false
}

func (o *talliedOrder) isUnfinished(line int) bool {
	state := o.states[line]
	if o.Lines[line] == ledger.ErasedLine && o.State != ledger.OrderPending {
		return false
	}
	switch o.State {
	case ledger.OrderPending:
		return true
	case ledger.OrderHeld:
		return state >= lineHeld && state != lineState(o.ExpiresAt.UnixMilli())
	case ledger.OrderRefused: // a line that was never decided gets its entry too
		return state >= lineHeld || state == lineUnseen && o.faultOf(line, o.Faults) == ""
	}
	return state >= lineHeld
}

// faultOf returns the reason for which a line was refused, if it was.
func (o *talliedOrder) faultOf(line int, faults []ledger.LineFault) ledger.Reason {
	for _, fault := range faults {
		if fault.OrderLine == o.Lines[line] {
			return fault.Reason
		}
	}
	return ""
}

// lineOf returns the index of an entry's line, or -1.
func (o *talliedOrder) lineOf(e *ledger.Entry) int {
	return slices.IndexFunc(o.Lines, func(line ledger.OrderLine) bool {
		return line.SKU == e.SKU && line.SellerID == e.SellerID && line.LocationID == e.LocationID
	})
}

// hasCauseOfEntry reports whether the order has come far enough to have asked for a line's entry.
func (o *talliedOrder) hasCauseOfEntry(e *ledger.Entry) bool {
	switch {
	case o.lineOf(e) < 0:
		return false
	case e.Kind != ledger.Applied || e.HeldDelta > 0:
		return true
	case e.HeldDelta < 0:
		return o.State.HasEnded()
	}
	// An extension is dated when its order was last changed.
	isReached := o.ExpiresAt.Equal(e.ExpiresAt) || o.UpdatedAt.After(e.EventTime)
	return o.State.HasEnded() || o.State == ledger.OrderHeld && isReached
}

// hasCauseOfRecord is false for a decision that comes before the entries that it rests on.
func (o *talliedOrder) hasCauseOfRecord(r *ledger.OrderRecord) bool {
	if o.State != ledger.OrderPending || r.State == ledger.OrderPending {
		return true
	}
	for i, state := range o.states {
		isNeeded := o.Lines[i] != ledger.ErasedLine
		if r.State == ledger.OrderRefused { // some other reasons leave no entry
			isNeeded = o.faultOf(i, r.Faults) == ledger.BelowMinimum
		}
		if isNeeded && state == lineUnseen {
			return false
		}
	}
	return true
}

func (o *talliedOrder) noteEntry(e *ledger.Entry) {
	line := o.lineOf(e)
	switch {
	case line < 0:
	case e.Kind != ledger.Applied:
		o.states[line] = max(o.states[line], lineRefused)
	case e.HeldDelta > 0:
		o.states[line] = lineHeld
	case e.HeldDelta < 0:
		o.states[line] = lineEnded
	default:
		o.states[line] = lineState(e.ExpiresAt.UnixMilli())
	}
}

func (o *talliedOrder) noteRecord(r *ledger.OrderRecord, after ledger.Order) {
	o.Order, o.lastAcceptedMillis = after, r.AcceptedAt.UnixMilli()
	if r.Places() {
		o.states = make([]lineState, len(o.Lines))
	}
}
