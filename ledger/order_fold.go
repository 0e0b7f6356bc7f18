package ledger

// A LoggedOrder is an order's record as the orders topic holds it.
type LoggedOrder struct {
	OrderRecord
	Offset        int64
	Transactional bool
}

// NextOrder folds a record into its order, unless it has flaws: then it is a stray, and
// changes nothing. It is Misstated if the rule would not have written it.
func (f Fold) NextOrder(order *Order, r *LoggedOrder) (flaws Flaws) {
	if !r.Transactional {
		flaws |= OutsideTransaction
	}
	if order.Seq == 0 && OrderOwner(r.OrderID, f.Partitions) != f.Partition {
		flaws |= WrongPartition
	}
	if r.Seq != order.Seq+1 {
		flaws |= OutOfSequence
	}
	if !order.allows(&r.OrderRecord) {
		flaws |= Misstated
	}
	if flaws == 0 {
		order.Apply(&r.OrderRecord)
	}
	return flaws
}

func (o *Order) allows(r *OrderRecord) bool {
	var expected OrderRecord
	switch {
	case r.HasRequest():
		expected = DecideOrder(o, &r.OrderRequest, r.Source, r.AcceptedAt)
	case o.State == OrderPending:
		expected = o.Decided(r.Faults, r.AcceptedAt)
	case o.State == OrderHeld:
		expected = o.Expiry(r.AcceptedAt)
	default:
		return false
	}
	return r.State == expected.State && r.Reason == expected.Reason && r.ExpiresAt.Equal(expected.ExpiresAt) &&
		len(r.Faults) == len(expected.Faults)
}

// Apply takes in a record that the rule has just made. NextOrder is for those that are read.
func (o *Order) Apply(r *OrderRecord) {
	o.OrderID, o.Seq = r.OrderID, r.Seq
	if r.Reason != "" || o.State.HasEnded() {
		return
	}
	o.State, o.Faults, o.UpdatedAt = r.State, r.Faults, r.AcceptedAt
	switch {
	case r.Places():
		o.EventTime, o.HoldSeconds, o.Lines = r.EventTime, r.HoldSeconds, r.Lines
		o.AcceptedAt, o.ArrivedAt, o.Source = r.AcceptedAt, r.ArrivedAt, r.Source
	case r.Action == ExtendOrder:
		o.ExtendedSeconds = r.holdFor()
	case r.Action != PlaceOrder && o.Ending == "" && o.HoldSeconds != 0:
		o.Ending, o.EndingTime = r.Action, r.EventTime
	}
	if r.State != OrderExpired {
		o.ExpiresAt = r.ExpiresAt
	}
}
