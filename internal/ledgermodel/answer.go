package ledgermodel

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// An Answer is what a reader is told of one key.
type Answer struct {
	Level
	// Locations leaves out those with nothing on hand and nothing held.
	Locations map[string]Level
	// OpenHolds counts them, and AsOf has the stock on hand at some times.
	OpenHolds int
	AsOf      []int64
}

// SetLocation adds a location, unless it is empty.
func (a *Answer) SetLocation(locationID string, level Level) {
	if level == (Level{}) {
		return
	}
	if a.Locations == nil {
		a.Locations = map[string]Level{}
	}
	a.Locations[locationID] = level
}

// Answer returns the right one, with the stock as of some times.
func (l *Ledger) Answer(key Key, times []time.Time) Answer {
	s := l.stock(key)
	answer := Answer{Level: s.level(), OpenHolds: len(s.holds)}
	for locationID := range s.locations {
		answer.SetLocation(locationID, s.levelAt(locationID))
	}
	for _, t := range times {
		answer.AsOf = append(answer.AsOf, s.asOf(t))
	}
	return answer
}

// An OpenHold is a hold, or an order's line, that keeps stock from others.
type OpenHold struct {
	// ID is that of the event or the order.
	ID string
	// ExpiresAt is zero if the hold is unsettled, or its order is taken.
	ExpiresAt time.Time
	// IsUnsettled says that its order is pending, refused or released.
	IsUnsettled bool
}

// OpenHolds returns those of a place, by their ids.
func (l *Ledger) OpenHolds(place Place) (holds []OpenHold) {
	for name, open := range l.stock(place.Key).holds {
		if name.location != place.Location {
			continue
		}
		hold := OpenHold{ID: name.id}
		switch o := l.orders[name.id]; {
		case !name.isLine:
			hold.ExpiresAt = open.expiresAt
		case o.state == held || o.state == expired:
			hold.ExpiresAt = o.expiresAt
		case o.state != taken:
			hold.IsUnsettled = true
		}
		holds = append(holds, hold)
	}
	slices.SortFunc(holds, func(a, b OpenHold) int { return cmp.Compare(a.ID, b.ID) })
	return holds
}

// Seq returns that of a key's last entry.
func (l *Ledger) Seq(key Key) int64 { return l.stock(key).seq }

// CheckAnswers requires that a reader gives the right answer for every key. It also requires
// the same answer for both Twins, if each has accepted all its events.
func (l *Ledger) CheckAnswers(times []time.Time, read func(Key) Answer) error {
	answers := map[Key]Answer{}
	for _, key := range l.Keys() {
		answers[key] = read(key)
		if want := l.Answer(key, times); !reflect.DeepEqual(answers[key], want) {
			return fmt.Errorf("%s is %+v, not %+v, as of %s", key, answers[key], want, times)
		}
	}
	if !l.hasAcceptedAll(Twins[0]) || !l.hasAcceptedAll(Twins[1]) {
		return nil
	}
	l.Outcomes["twins compared"]++
	if first, second := answers[Twins[0]], answers[Twins[1]]; !reflect.DeepEqual(first, second) {
		return fmt.Errorf("the same events in two orders give %+v and %+v, as of %s", first, second, times)
	}
	return nil
}

func (l *Ledger) hasAcceptedAll(key Key) bool {
	s := l.stock(key)
	for e := range l.sent {
		if e.Key == key && !s.isAccepted(e) {
			return false
		}
	}
	return s.seq > 0
}

func (s *stock) isAccepted(e Event) bool {
	h := s.holderOf(e.name(e.ID))
	return h != nil && h.isAccepted
}
