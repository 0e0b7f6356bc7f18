package ledger

// Release frees a hold.
var Release = &Operation{Name: "release", Field: FieldReleases, Decide: decideRelease}

// FieldReleases asks for Release.
var FieldReleases = &Field{
	Name: "releases", Tag: 18, Since: Format2, Compared: true,
	Text: func(e *Event) *string { return &e.Releases },
}

func decideRelease(state *State, e *Event) (Effect, error) {
	hold, fault, err := state.namedHold(e)
	switch {
	case fault == nil:
		return Effect{HoldID: hold.ID, HeldDelta: -hold.Quantity}, err
	case fault.Reason == NotFound: // naming the hold keeps it from being accepted later
		return Effect{Refusal: fault, HoldID: e.Releases}, err
	}
	return Effect{Refusal: fault}, err
}
