package ledger

// IDs remembers the events that have entries.
type IDs interface {
	// Seen looks an ID up. The content is that of the event being decided; it
	// only lets a store answer sooner.
	Seen(id ID, content Content) (seen Seen, found bool, err error)
}

// An IDStore is IDs that can learn more.
type IDStore interface {
	IDs
	// SetSeen replaces whatever the ID had.
	SetSeen(id ID, seen Seen)
}

// MemoryIDs is an IDStore in a map.
type MemoryIDs map[ID]Seen

// Seen implements IDs.
func (m MemoryIDs) Seen(id ID, _ Content) (Seen, bool, error) {
	seen, found := m[id]
	return seen, found, nil
}

// SetSeen implements IDStore.
func (m MemoryIDs) SetSeen(id ID, seen Seen) { m[id] = seen }

// A Seen is what is remembered of an event that has an entry.
type Seen struct {
	Content        Content
	Source         Source
	AcceptedMillis int64
	// ByFormat1 says that the event was read by format 1.
	ByFormat1 bool
	// Refusal is the reason of a refused entry.
	Refusal Reason

	// Reversible says that the event can be undone. The rest is what that needs.
	Reversible   bool
	Moved        int64
	EventNanos   int64
	ToLocationID string
}

// IsRepeatedBy reports whether an event with this id, read by a format, is the same event.
func (s Seen) IsRepeatedBy(c Content, format Format) bool {
	first := s.Content
	sameOperation := first.TimeMillis == c.TimeMillis && first.Fields == c.Fields
	switch {
	case format == Format1:
		return sameOperation
	case s.ByFormat1: // a later format may find optional fields in it that format 1 overlooked
		return sameOperation || c.Includes(first)
	}
	return sameOperation && first.LocationID == c.LocationID && first.Overlaps(c.Scope) &&
		!first.hasOtherReferenceThan(c)
}

func (c Content) hasOtherReferenceThan(other Content) bool {
	return c.Reference != 0 && other.Reference != 0 && c.Reference != other.Reference
}

// Expired reports whether the event happened and was accepted before a cutoff.
func (s Seen) Expired(cutoffMillis int64) bool {
	return max(s.Content.TimeMillis, s.AcceptedMillis) < cutoffMillis
}

// CanForget reports whether the id has expired, and a repeat of its event would
// be too old for the horizon.
func (s Seen) CanForget(horizonMillis, cutoffMillis int64) bool {
	return s.Expired(cutoffMillis) && s.Content.TimeMillis <= horizonMillis
}

// Seen returns what is remembered of the entry's event.
func (e *Entry) Seen() Seen {
	seen := Seen{
		Content:        e.Content(),
		Source:         e.Source,
		AcceptedMillis: e.AcceptedAt.UnixMilli(),
		ByFormat1:      e.Operation == "",
	}
	switch {
	case e.Kind == Refused:
		seen.Refusal = e.Reason
	case OperationOf(&e.Event).Reversible:
		seen.Reversible = true
		seen.Moved = e.Moved()
		seen.EventNanos = e.EventTime.UnixNano()
		seen.ToLocationID = e.ToLocationID
	}
	return seen
}

// Remember gives a store all that later decisions need of a counted entry, whose key
// and event's ID are given.
func (e *Entry) Remember(ids IDStore, key string, id ID) error {
	if e.OrderID != "" && e.HeldDelta < 0 { // only an open hold can end, so a line never ends twice
		return nil
	}
	e.rememberEnd(ids, key)
	switch {
	case !e.HasEvent():
		return nil
	case e.IsConflict():
		seen := e.Seen()
		ids.SetSeen(id.OfConflict(seen.Content), seen)
		return nil
	}
	return rememberEvent(ids, id, e.Seen())
}

// rememberEnd notes that a hold has ended or an event is reversed, with the reason for
// which another try is refused. The note is forgotten like an id.
func (e *Entry) rememberEnd(ids IDStore, key string) {
	var id ID
	switch {
	case e.Kind == Applied && e.Reverses != "":
		id = reversalID(key, e.Reverses, e.Scope())
	case e.HoldID != "" && (e.Kind == Refused || e.HeldDelta < 0):
		id = holdEndID(key, e.holdName(e.HoldID))
	default:
		return
	}
	end := Seen{
		Content:        Content{TimeMillis: e.EventTime.UnixMilli()},
		AcceptedMillis: e.AcceptedAt.UnixMilli(),
		Refusal:        AlreadyEnded,
	}
	if e.Operation == ExpireName {
		end.Refusal = Expired
	}
	ids.SetSeen(id, end)
}
