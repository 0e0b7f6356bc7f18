package ledger

import (
	"math"
	"time"
)

// Reverse undoes an adjustment, a confirmation or a transfer. It takes its target's
// time, so stock at every time is what it would have been without the two.
var Reverse = &Operation{Name: "reverse", Field: FieldReverses, Decide: decideReverse}

// FieldReverses asks for Reverse.
var FieldReverses = &Field{
	Name: "reverses", Tag: 20, Since: Format2, Compared: true,
	Text: func(e *Event) *string { return &e.Reverses },
}

func reversalID(key, targetID string, scope Scope) ID {
	return deriveID(ofReversal, key, targetID, scope.LocationID, scope.Origin)
}

func decideReverse(state *State, e *Event) (Effect, error) {
	target, fault, err := state.reversalTarget(e)
	if err != nil || fault != nil {
		return Effect{Refusal: fault}, err
	}
	effect, err := state.move(move{
		locationID: e.LocationID, toLocationID: target.ToLocationID, quantity: -target.Moved, nanos: target.EventNanos,
	})
	if effect.Refusal == nil {
		effect.EventTime = time.Unix(0, target.EventNanos).UTC()
	}
	return effect, err
}

// reversalTarget returns the event that a reversal names, or why that cannot be undone.
func (s *State) reversalTarget(e *Event) (Seen, *Fault, error) {
	id := e.Reverses
	target, found, err := findExactly(s.IDs, NewID(s.Key, id), e.Scope())
	switch {
	case err != nil || !found:
		return target, Faultf(NotFound, "no event %q is known with this SKU, locationId and origin", id), err
	case target.Refusal != "":
		return target, Faultf(NotFound, "event %q was refused, so there is nothing to undo", id), nil
	case !target.Reversible:
		return target, Faultf(NotFound, "event %q is no adjustment, confirmation or transfer", id), nil
	case target.Source == NoSource && id == openingIDAt(e.LocationID):
		return target, Faultf(NotFound, "opening stock cannot be reversed: send a count"), nil
	case target.Content.TimeMillis <= s.HorizonMillis:
		const detail = "ids dated up to %s are forgotten, so event %q could have been reversed already"
		return target, Faultf(NotFound, detail, formatMillis(s.HorizonMillis), id), nil
	case target.Moved == math.MinInt64:
		return target, Faultf(Overflow, "the opposite of event %q does not fit in 64 bits", id), nil
	}
	reversal, isReversed, err := s.IDs.Seen(reversalID(s.Key, id, e.Scope()), Content{})
	if isReversed {
		const detail = "event %q was reversed at %s"
		return target, Faultf(AlreadyEnded, detail, id, formatMillis(reversal.AcceptedMillis)), err
	}
	return target, nil, err
}
