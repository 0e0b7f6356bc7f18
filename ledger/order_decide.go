package ledger

import (
	"cmp"
	"time"
)

// DecideOrder is the rule for a request that repeats none of the order's records. It
// returns the record that answers it. The caller gives an order its ArrivedAt.
func DecideOrder(order *Order, request *OrderRequest, source Source, now time.Time) OrderRecord {
	record := order.nextRecord(order.State, now)
	record.OrderRequest, record.Source = *request, source
	record.Reason = order.refusalOf(request.Action)
	switch {
	case record.Reason != "":
	case request.Action == PlaceOrder:
		record.State = OrderPending
	case order.State == OrderPending || order.State.HasEnded(): // it waits for the decision, or is already done
	case request.Action == ConfirmOrder:
		record.State = OrderTaken
	case request.Action == ReleaseOrder:
		record.State = OrderReleased
	default:
		record.ExpiresAt = secondsAfter(now, request.holdFor())
	}
	return record
}

func (o *Order) nextRecord(state OrderState, now time.Time) OrderRecord {
	record := OrderRecord{V: OrderRecordVersion, Seq: o.Seq + 1, State: state, AcceptedAt: now, Source: NoSource}
	record.OrderID = o.OrderID
	return record
}

func (r *OrderRequest) holdFor() int64 { return cmp.Or(r.HoldSeconds, DefaultHoldSeconds) }

func secondsAfter(t time.Time, seconds int64) time.Time {
	return t.Add(time.Duration(seconds) * time.Second)
}

// refusalOf returns why a new request cannot be granted, or nothing.
func (o *Order) refusalOf(action OrderAction) Reason {
	state := o.State
	if state == OrderPending { // the action is judged as if it had come just after the lines were granted
		state = o.stateIfGranted()
	}
	switch {
	case state == OrderUnknown && (action == PlaceOrder || action == ReleaseOrder):
		return ""
	case state == OrderUnknown:
		return NotFound
	case action == PlaceOrder && len(o.Lines) > 0:
		return Conflict
	case state == OrderHeld || state == action.ending():
		return ""
	case state == OrderExpired:
		return Expired
	}
	return AlreadyEnded
}

// ending returns the state in which the action ends an order, if it does.
func (a OrderAction) ending() OrderState {
	switch a {
	case ConfirmOrder:
		return OrderTaken
	case ReleaseOrder:
		return OrderReleased
	}
	return OrderUnknown
}

func (o *Order) stateIfGranted() OrderState {
	if o.HoldSeconds == 0 {
		return OrderTaken
	}
	return cmp.Or(o.Ending.ending(), OrderHeld)
}

// Decided returns the record that decides a pending order. It has all its lines, unless there are faults.
func (o *Order) Decided(faults []LineFault, now time.Time) OrderRecord {
	if len(faults) > 0 {
		record := o.nextRecord(OrderRefused, now)
		record.Faults = faults
		return record
	}
	record := o.nextRecord(o.stateIfGranted(), now)
	if record.State == OrderHeld {
		record.ExpiresAt = secondsAfter(now, cmp.Or(o.ExtendedSeconds, o.HoldSeconds))
	}
	return record
}

// Expiry returns the record that ends a held order whose time is up.
func (o *Order) Expiry(now time.Time) OrderRecord { return o.nextRecord(OrderExpired, now) }

// Outcome says how a request has ended, given the Action and the Reason of the record that
// answered it, and the order at that record or later. The fault is nil if the order was
// granted or the action done. While the outcome waits for the order's decision, it is not final.
func (o *Order) Outcome(action OrderAction, reason Reason) (fault *Fault, final bool) {
	switch {
	case o.State == OrderPending && reason != Conflict && reason != NotFound:
		return nil, false
	case o.State == OrderRefused && reason == "" && action != PlaceOrder:
		reason = AlreadyEnded
	}
	return o.Rejection(action, reason), true
}

// Rejection explains the Reason of a request's record. For the request that placed the
// order it explains the order's refusal. It is nil if there is neither.
func (o *Order) Rejection(action OrderAction, reason Reason) *Fault {
	switch {
	case reason == "" && action == PlaceOrder && o.State == OrderRefused:
		return o.refusal()
	case reason == "":
		return nil
	case reason == Conflict:
		return Faultf(reason, "order %q is known with other lines or another holdSeconds", o.OrderID)
	case reason == NotFound:
		return Faultf(reason, "no order %q had come", o.OrderID)
	case reason == Expired:
		return Faultf(reason, "order %q expired at %s", o.OrderID, formatMillis(o.ExpiresAt.UnixMilli()))
	case action == PlaceOrder:
		return Faultf(reason, "order %q was released before it came", o.OrderID)
	case o.State == OrderPending:
		return Faultf(reason, "order %q is already to be %s", o.OrderID, o.stateIfGranted())
	}
	return Faultf(reason, "order %q was already %s", o.OrderID, o.State)
}

func (o *Order) refusal() *Fault {
	first := o.Faults[0]
	fault := Faultf(first.Reason, "order %q asks for %d of %q", o.OrderID, first.Quantity, first.Key())
	switch first.Reason {
	case BelowMinimum:
		fault = Faultf(first.Reason, "%s, with %d available", fault.Detail, first.Available)
	case Erased:
		fault = Faultf(first.Reason, "order %q has a line of a seller who has been erased", o.OrderID)
	case TooOld:
		fault = Faultf(first.Reason, "%s, whose ids from the order's time are forgotten", fault.Detail)
	}
	if len(o.Faults) > 1 {
		return Faultf(first.Reason, "%s; in all, %d lines are at fault", fault.Detail, len(o.Faults))
	}
	return fault
}
