package ledger

// Confirm takes a hold, or a part of it, out of stock. It frees the rest.
var Confirm = &Operation{
	Name:       "confirm",
	Field:      FieldConfirms,
	With:       []*Field{FieldConfirmQuantity},
	Reversible: true,
	Check:      func(e *Event) *Fault { return checkAtLeast(e, FieldConfirmQuantity, 1) },
	Decide:     decideConfirm,
}

// The fields of Confirm.
var (
	FieldConfirms = &Field{
		Name: "confirms", Tag: 16, Since: Format2, Compared: true,
		Text: func(e *Event) *string { return &e.Confirms },
	}
	FieldConfirmQuantity = &Field{
		Name: "confirmQuantity", Tag: 17, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.ConfirmQuantity },
	}
)

func decideConfirm(state *State, e *Event) (Effect, error) {
	hold, fault, err := state.namedHold(e)
	if err != nil || fault != nil {
		return Effect{Refusal: fault}, err
	}
	taken := hold.Quantity
	if e.ConfirmQuantity != nil {
		taken = *e.ConfirmQuantity
	}
	if taken > hold.Quantity {
		return refuse(ExceedsHold, "confirmQuantity is %d, and hold %q has %d", taken, hold.ID, hold.Quantity), nil
	}
	effect, err := state.move(move{
		locationID: e.LocationID, quantity: -taken, heldDelta: -hold.Quantity, nanos: e.EventTime.UnixNano(),
	})
	if effect.Refusal == nil {
		effect.HoldID = hold.ID
	}
	return effect, err
}
