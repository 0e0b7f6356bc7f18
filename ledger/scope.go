package ledger

import "encoding/binary"

// A Scope is what can tell apart two events with one key and eventId.
type Scope struct{ LocationID, Origin string }

// Scope returns the event's scope.
func (e *Event) Scope() Scope { return Scope{LocationID: e.LocationID, Origin: e.Origin} }

// Overlaps reports whether two events with one key and eventId claim the same id. They
// do, unless both have a location and these differ, or both have an origin and these differ.
func (s Scope) Overlaps(other Scope) bool {
	return overlap(s.LocationID, other.LocationID) && overlap(s.Origin, other.Origin)
}

func overlap(a, b string) bool { return a == b || a == "" || b == "" }

// An id's first event is remembered under its plain ID, so an id that is used once costs
// one row and one look-up. Each further event is remembered under its own scope, and
// under that scope with anyText for the location, the origin or both. A search for the
// events that overlap a scope is then a few look-ups, however many share the id.

// anyText is no location or origin, because it is not UTF-8.
const anyText = "\xff"

func (id ID) inScope(locationID, origin string) ID {
	return deriveID(ofScope, string(id[:]), locationID, origin)
}

// withContent stands for an event of any origin that has this content. A later origin's
// event with other content does not replace it, so a duplicate stays one after a rewind.
func (id ID) withContent(c Content) ID {
	millis := binary.AppendVarint(make([]byte, 0, binary.MaxVarintLen64), c.TimeMillis)
	return deriveID(ofScope, string(id[:]), c.LocationID, anyText, string(millis), c.Fields)
}

func rememberEvent(ids IDStore, id ID, seen Seen) error {
	scope := seen.Content.Scope
	isFirst, err := takesPlainID(ids, id, seen.Content)
	if err != nil {
		return err
	}
	if isFirst {
		ids.SetSeen(id, seen)
		return nil
	}
	ids.SetSeen(id.inScope(scope.LocationID, scope.Origin), seen)
	ids.SetSeen(id.inScope(scope.LocationID, anyText), seen)
	ids.SetSeen(id.inScope(anyText, scope.Origin), seen)
	ids.SetSeen(id.inScope(anyText, anyText), seen)
	if scope.Origin != "" {
		ids.SetSeen(id.withContent(seen.Content), seen)
	}
	return nil
}

func takesPlainID(ids IDs, id ID, content Content) (bool, error) {
	if content.Scope == (Scope{}) {
		return true, nil
	}
	first, found, err := ids.Seen(id, content)
	// An event that overlaps a later one had been forgotten by its owner.
	return !found || first.Content.Overlaps(content.Scope), err
}

// overlapping returns the IDs that further events are under, if they overlap this content's scope.
func (id ID) overlapping(c Content) (candidates []ID) {
	for _, locationID := range overlappingTexts(c.LocationID) {
		for _, origin := range overlappingTexts(c.Origin) {
			candidates = append(candidates, id.inScope(locationID, origin))
		}
	}
	if c.Origin == "" {
		candidates = append(candidates, id.withContent(c))
	}
	return candidates
}

func overlappingTexts(text string) []string {
	if text == "" {
		return []string{anyText}
	}
	return []string{text, ""}
}

// findEarlier returns an event that claims the delivery's id: one that it repeats, if
// there is any. Once ids are forgotten, an id's first event may be gone while others are not.
func findEarlier(ids IDs, d *Delivery, content Content, someForgotten bool) (earlier Seen, known bool, err error) {
	earlier, found, err := ids.Seen(d.ID, content)
	if err != nil || !found && !someForgotten {
		return earlier, false, err
	}
	known = found && earlier.Content.Overlaps(content.Scope)
	if known && earlier.IsRepeatedBy(content, d.Format) {
		return earlier, true, nil
	}
	for _, id := range d.ID.overlapping(content) {
		other, found, err := ids.Seen(id, content)
		switch {
		case err != nil:
			return other, false, err
		case found && other.IsRepeatedBy(content, d.Format):
			return other, true, nil
		case found && !known:
			earlier, known = other, true
		}
	}
	return earlier, known, nil
}

// findExactly returns the event that has an id in exactly this scope.
func findExactly(ids IDs, id ID, scope Scope) (Seen, bool, error) {
	first, found, err := ids.Seen(id, Content{})
	if err != nil || found && first.Content.Scope == scope {
		return first, found, err
	}
	return ids.Seen(id.inScope(scope.LocationID, scope.Origin), Content{})
}
