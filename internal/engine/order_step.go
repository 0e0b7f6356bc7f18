package engine

import (
	"strings"

	"github.com/stockledger/stockledger/ledger"
)

// An OrderStep is a message between an order's owner and the owner of one of its lines.
// Any step may be lost, come twice or come late.
//
//	Prepare  to the line    hold it, or refuse it
//	Vote     to the order   the line is held, or refused
//	Settle   to the line    the order is now held, or has ended
//	Ask      to the order   the line is overdue, and wants its Settle again
type OrderStep struct {
	Kind Kind
	// Line has only the OrderID in a Vote, and no time or source in an Ask.
	ledger.Line
	// Index is the line's place in its order, in a Prepare and a Vote.
	Index int
	// ArrivedMicros is the order's ArrivedAt, in a Prepare.
	ArrivedMicros int64
	// Refusal and Available are set in a Vote against.
	Refusal   ledger.Reason
	Available int64
	// Settlement is set in a Settle.
	ledger.Settlement
}

func (k Kind) isOfOrders() bool { return k >= Order }

// IsForLine reports whether the step goes to the owner of a line, and not to that of the order.
func (s *OrderStep) IsForLine() bool { return s.Kind == Prepare || s.Kind == Settle }

// Key returns the key under which the step is decided.
func (s *OrderStep) Key() string { return string(s.AppendKey(nil)) }

// AppendKey appends its Key.
func (s *OrderStep) AppendKey(dst []byte) []byte {
	if s.IsForLine() {
		return ledger.AppendKey(dst, s.SellerID, s.SKU)
	}
	return append(append(dst, orderKeyPrefix...), s.OrderID...)
}

// Owner returns the partition that the step goes to.
func (s *OrderStep) Owner(partitions int32) int32 {
	if s.IsForLine() {
		return ledger.Owner(s.AppendKey(make([]byte, 0, 96)), partitions)
	}
	return ledger.OrderOwner(s.OrderID, partitions)
}

// orderKeyPrefix makes an order's key look like that of a SKU with no seller, which no SKU is.
const orderKeyPrefix = ":"

// OrderKey returns the key under which an order's own items are decided. It has no level.
func OrderKey(orderID string) string { return orderKeyPrefix + orderID }

// IsOrderKey reports whether a key is one from OrderKey.
func IsOrderKey(key string) bool { return strings.HasPrefix(key, orderKeyPrefix) }

func orderIDOf(key string) string { return key[len(orderKeyPrefix):] }

// AppendSteps appends the step that each line of an order needs in the order's present state.
func AppendSteps(steps []OrderStep, order *ledger.Order) []OrderStep {
	for index := range order.Lines {
		steps = append(steps, stepFor(order, index))
	}
	return steps
}

func stepFor(order *ledger.Order, index int) OrderStep {
	line := order.Line(index)
	if order.State == ledger.OrderPending {
		return OrderStep{Kind: Prepare, Line: line, Index: index, ArrivedMicros: order.ArrivedAt.UnixMicro()}
	}
	settle := OrderStep{Kind: Settle, Line: line, Settlement: ledger.Settlement{State: order.State}}
	if order.State == ledger.OrderHeld {
		settle.ExpiresMillis = order.ExpiresAt.UnixMilli()
	}
	return settle
}

// sending returns the result that only sends one step.
func (e *Engine) sending(step OrderStep) Result {
	e.steps = append(e.steps[:0], step)
	return Result{Steps: e.steps}
}
