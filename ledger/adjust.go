package ledger

// Adjust adds a signed quantity to the stock on hand.
var Adjust = &Operation{
	Name:   "adjust",
	Field:  FieldDeltaQuantity,
	With:   []*Field{FieldMinQuantity},
	Decide: decideAdjust,
}

// The fields of Adjust.
var (
	FieldDeltaQuantity = &Field{
		Name: "deltaQuantity", Tag: 6, Since: Format1, Compared: true,
		Number: func(e *Event) *int64 { return &e.DeltaQuantity },
	}
	FieldMinQuantity = &Field{
		Name: "minQuantity", Tag: 7, Since: Format1, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.MinQuantity },
	}
)

func decideAdjust(state State, e *Event) Effect {
	stock := state.Level.Quantity
	after, fits := add(stock, e.DeltaQuantity)
	if !fits {
		return refuse(Overflow, "stock %d%+d does not fit in 64 bits", stock, e.DeltaQuantity)
	}
	if e.DeltaQuantity < 0 && e.MinQuantity != nil && after < *e.MinQuantity {
		return refuse(BelowMinimum, "stock %d would fall to %d, below minQuantity %d", stock, after, *e.MinQuantity)
	}
	return Effect{Change: e.DeltaQuantity}
}

// NotBelow returns the event with a guard: it is refused if it would take the
// stock below minimum.
func (e Event) NotBelow(minimum int64) Event {
	e.MinQuantity = &minimum
	return e
}
