package ledgermodel

import "time"

// A holder is an event that has its id.
type holder struct {
	Event
	isAccepted bool
	// moved is the movement at its location, if it can be reversed.
	moved Number
}

func mayBeSame(a, b string) bool { return a == "" || b == "" || a == b }

// claimsIDOf is for two events with one key and eventId.
func (e Event) claimsIDOf(other Event) bool {
	return mayBeSame(e.Location, other.Location) && mayBeSame(e.Origin, other.Origin)
}

func (e Event) repeats(other Event) bool {
	return e.claimsIDOf(other) && e.Location == other.Location && mayBeSame(e.Reference, other.Reference) &&
		e.Time.Equal(other.Time) && e.Request == other.Request
}

// mayBeForgotten is true of ids and endings. The model itself forgets nothing.
func mayBeForgotten(t, horizon time.Time) bool { return !t.After(horizon) }

// A standing is what an event's id alone says of it.
type standing string

const (
	isNew       standing = "new"
	duplicate   standing = "duplicate"
	tooOld      standing = "too_old"
	conflict    standing = "conflict"
	newConflict standing = "conflict, with an entry"
)

// standings returns those that an event may have now. There is a choice only where an id
// may or may not have been forgotten.
func (s *stock) standings(e Event, horizon time.Time) []standing {
	var isRepeat, isClaimed, isSurelyClaimed bool
	for _, h := range s.holders[e.ID] {
		if e.claimsIDOf(h.Event) {
			isClaimed = true
			isRepeat = isRepeat || e.repeats(h.Event)
			isSurelyClaimed = isSurelyClaimed || !mayBeForgotten(h.Time, horizon)
		}
	}
	switch isOld := mayBeForgotten(e.Time, horizon); {
	case isRepeat && isOld:
		return []standing{duplicate, tooOld, conflict}
	case isRepeat:
		return []standing{duplicate}
	case isClaimed && isOld:
		return []standing{tooOld, conflict}
	case isOld:
		return []standing{tooOld}
	case s.conflicts[e]:
		return []standing{conflict}
	case isSurelyClaimed:
		return []standing{newConflict}
	case isClaimed:
		return []standing{newConflict, isNew}
	}
	return []standing{isNew}
}

// holderOf returns the last event with a name, or nil.
func (s *stock) holderOf(n name) (last *holder) {
	for _, h := range s.holders[n.id] {
		if h.name(h.ID) == n {
			last = h
		}
	}
	return last
}
