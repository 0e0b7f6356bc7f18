package ledger

// Adjust adds a signed quantity to the stock on hand.
var Adjust = &Operation{
	Name:       "adjust",
	Field:      FieldDeltaQuantity,
	With:       []*Field{FieldMinQuantity},
	Reversible: true,
	Guard:      guardOfAdjust,
	Decide:     decideAdjust,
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

func guardOfAdjust(e *Event) *Field {
	if e.DeltaQuantity >= 0 {
		return nil
	}
	return FieldMinQuantity
}

func decideAdjust(state *State, e *Event) (Effect, error) {
	return state.move(move{
		locationID: e.LocationID, quantity: e.DeltaQuantity, nanos: e.EventTime.UnixNano(), minimum: e.MinQuantity,
	})
}

// NotBelow returns the event with a guard: it is refused if it would leave less than
// minimum available at its location.
func (e Event) NotBelow(minimum int64) Event {
	e.MinQuantity = &minimum
	return e
}
