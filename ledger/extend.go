package ledger

// Extend gives a hold holdSeconds from now.
var Extend = &Operation{
	Name:   "extend",
	Field:  FieldExtends,
	With:   []*Field{FieldHoldSeconds},
	Check:  func(e *Event) *Fault { return CheckHoldSeconds(e.HoldSeconds) },
	Decide: decideExtend,
}

// FieldExtends asks for Extend.
var FieldExtends = &Field{
	Name: "extends", Tag: 19, Since: Format2, Compared: true,
	Text: func(e *Event) *string { return &e.Extends },
}

func decideExtend(state *State, e *Event) (Effect, error) {
	hold, fault, err := state.namedHold(e)
	if err != nil || fault != nil {
		return Effect{Refusal: fault}, err
	}
	return Effect{HoldID: hold.ID, ExpiresAt: state.expiry(e)}, nil
}
