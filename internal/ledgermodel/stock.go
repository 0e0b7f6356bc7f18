package ledgermodel

import (
	"cmp"
	"time"
)

// A stock is one key's accepted events. It keeps no running total: each figure is worked
// out from its definition, which does not depend on the order of arrival.
type stock struct {
	seq       int64
	locations map[string]*location
	holds     map[name]*openHold
	// holders are the events that have each id, and conflicts those that were refused one.
	holders   map[string][]*holder
	conflicts map[Event]bool
	// endedHolds and reversals say why a second try is refused.
	endedHolds, reversals map[name]ending
}

type location struct {
	counts    []Event
	movements []movement
}

type movement struct {
	time     time.Time
	quantity int64
}

// A name is how one event refers to another. The line of an order has the order's id.
type name struct {
	id, location, origin string
	isLine               bool
}

func (e Event) name(id string) name { return name{id: id, location: e.Location, origin: e.Origin} }

type openHold struct {
	quantity int64
	// expiresAt is zero in the line of an order that is not held.
	expiresAt time.Time
}

type ending struct {
	reason string
	time   time.Time
}

func newStock() *stock {
	return &stock{
		locations: map[string]*location{}, holds: map[name]*openHold{},
		holders: map[string][]*holder{}, conflicts: map[Event]bool{},
		endedHolds: map[name]ending{}, reversals: map[name]ending{},
	}
}

func (s *stock) at(locationID string) *location {
	if s.locations[locationID] == nil {
		s.locations[locationID] = new(location)
	}
	return s.locations[locationID]
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func isLaterCount(a, b Event) bool {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Origin, b.Origin)) > 0
}

// latestCount returns the zero Event if there is no count up to that time.
func (l *location) latestCount(by time.Time) (latest Event) {
	for i := range l.counts {
		if !l.counts[i].Time.After(by) && isLaterCount(l.counts[i], latest) {
			latest = l.counts[i]
		}
	}
	return latest
}

// asOf is the latest count up to a time, plus the movements dated after that.
func (l *location) asOf(t time.Time) int64 {
	counted := l.latestCount(t)
	quantity := counted.Counted.Value
	for _, m := range l.movements {
		if m.time.After(counted.Time) && !m.time.After(t) {
			quantity += m.quantity
		}
	}
	return quantity
}

func (l *location) quantity() int64 { return l.asOf(endOfTime) }

// hasCountSince reports whether a count has already seen a movement with this time.
func (l *location) hasCountSince(t time.Time) bool { return !t.After(l.latestCount(endOfTime).Time) }

func (l *location) move(t time.Time, quantity int64) {
	l.movements = append(l.movements, movement{time: t, quantity: quantity})
}

func (s *stock) asOf(t time.Time) (quantity int64) {
	for _, l := range s.locations {
		quantity += l.asOf(t)
	}
	return quantity
}

// A Level is what is on hand and what is held.
type Level struct{ Quantity, Held int64 }

func (s *stock) level() Level {
	level := Level{Quantity: s.asOf(endOfTime)}
	for _, h := range s.holds {
		level.Held += h.quantity
	}
	return level
}

func (s *stock) levelAt(locationID string) Level {
	level := Level{Quantity: s.at(locationID).quantity()}
	for name, h := range s.holds {
		if name.location == locationID {
			level.Held += h.quantity
		}
	}
	return level
}

func (s *stock) available(locationID string) int64 {
	level := s.levelAt(locationID)
	return level.Quantity - level.Held
}
