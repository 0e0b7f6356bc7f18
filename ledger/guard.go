package ledger

// Guard returns the least that the event may leave available at its location, if it has such
// a limit. A hold always has one, and that of an order's line is always zero.
func (e *Event) Guard() (minimum int64, isGuarded bool) {
	if e.MinQuantity != nil && e.OrderID == "" {
		return *e.MinQuantity, true
	}
	return 0, e.HoldQuantity != nil
}
