package replay

import (
	"fmt"

	"github.com/stockledger/stockledger/ledger"
)

// A lineState is what the entries of one line of an order have done to it.
type lineState struct {
	isHeld, isRefused, hasEnded bool
	expiresMillis               int64
}

// check compares a line's next entry with its order, which may be further on, but is never behind.
func (l *lineState) check(e *ledger.Entry, order *ledger.Order, line ledger.OrderLine) string {
	state := order.State
	wasGranted := state != ledger.OrderPending && state != ledger.OrderRefused
	var fits bool
	switch {
	case e.HoldQuantity != nil:
		return l.checkHold(e, order, line, wasGranted)
	case e.Kind != ledger.Applied:
		return ""
	case !e.HasEvent():
		fits = state == ledger.OrderExpired
	case e.Confirms != "":
		fits = state == ledger.OrderTaken && e.Moved() == -line.Quantity
	case e.Releases != "":
		fits = state == ledger.OrderReleased || state == ledger.OrderRefused
	case e.Extends != "":
		fits = wasGranted
	}
	if fits && e.HoldID == order.OrderID {
		return ""
	}
	const detail = "order %q is %s and has %d in this line, so the line cannot have this %.40q entry"
	return fmt.Sprintf(detail, order.OrderID, state, line.Quantity, e.Operation)
}

func (l *lineState) checkHold(e *ledger.Entry, order *ledger.Order, line ledger.OrderLine, wasGranted bool) string {
	switch {
	case *e.HoldQuantity != line.Quantity:
		return fmt.Sprintf("it asks for %d, and order %q for %d", *e.HoldQuantity, order.OrderID, line.Quantity)
	case e.Kind == ledger.Applied && (l.isHeld || l.isRefused):
		return fmt.Sprintf("this line of order %q had been decided already", order.OrderID)
	case e.Kind == ledger.Refused && wasGranted && !l.isHeld:
		return fmt.Sprintf("the line was refused, and yet order %q is %s", order.OrderID, order.State)
	}
	return ""
}

func (l *lineState) apply(e *ledger.Entry) {
	switch {
	case e.Kind != ledger.Applied:
		l.isRefused = l.isRefused || e.HoldQuantity != nil
	case e.HeldDelta > 0:
		l.isHeld, l.hasEnded = true, false
	case e.HeldDelta < 0:
		l.hasEnded = true
	default:
		l.expiresMillis = e.ExpiresAt.UnixMilli()
	}
}

// describeLag says what a line still lacks to agree with its order, which has been decided.
// A line that contradicts its order has been named by check.
func (l *lineState) describeLag(order *ledger.Order) string {
	switch {
	case !l.isHeld && !l.isRefused && order.State != ledger.OrderRefused:
		return "has no entry"
	case !l.isHeld || l.hasEnded:
		return ""
	case order.State != ledger.OrderHeld:
		return "is still held"
	case l.expiresMillis != order.ExpiresAt.UnixMilli():
		return "does not have the order's expiresAt"
	}
	return ""
}
