package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Book is all that decisions need, in maps, for simulations and tests.
type Book struct {
	Levels map[string]Level
	MemoryIDs
	*MemoryDetails
	movements map[KeyedLocation][]datedQuantity
}

type datedQuantity struct{ nanos, quantity int64 }

// NewBook returns a book with no entry.
func NewBook() *Book {
	return &Book{
		Levels: map[string]Level{}, MemoryIDs: MemoryIDs{}, MemoryDetails: NewMemoryDetails(),
		movements: map[KeyedLocation][]datedQuantity{},
	}
}

// Clone returns a copy that changes apart from the book.
func (b *Book) Clone() *Book {
	movements := map[KeyedLocation][]datedQuantity{}
	for location, moved := range b.movements {
		movements[location] = slices.Clip(moved)
	}
	return &Book{
		Levels: maps.Clone(b.Levels), MemoryIDs: maps.Clone(b.MemoryIDs), MemoryDetails: b.MemoryDetails.Clone(),
		movements: movements,
	}
}

// State returns a key's state, with no id forgotten.
func (b *Book) State(key string, now time.Time) *State {
	return &State{Key: key, Level: b.Levels[key], IDs: b, Details: b, Movements: b, Now: now}
}

// Put takes in an entry that counts, and its key's level after it.
func (b *Book) Put(e *Entry, level Level) {
	key := e.Key()
	// Maps have no errors.
	_ = e.Remember(b, key, e.ID(key))
	_ = Apply(b, key, b.Levels[key], e)
	e.EachMovement(key, func(location KeyedLocation, nanos, quantity int64) {
		b.movements[location] = append(b.movements[location], datedQuantity{nanos: nanos, quantity: quantity})
	})
	b.Levels[key] = level
}

// DueHolds visits open holds in the order in which they are due, from one place in that
// order up to and including a time.
func (b *Book) DueHolds(from DuePlace, toMillis int64, visit func(key string, hold OpenHold) (more bool)) error {
	var due []DuePlace
	for keyed, hold := range b.Holds {
		place := DuePlace{Millis: hold.DueMillis(), KeyedHold: keyed}
		if compareDue(from, place) <= 0 && place.Millis <= toMillis {
			due = append(due, place)
		}
	}
	slices.SortFunc(due, compareDue)
	for _, place := range due {
		if !visit(place.Key, b.Holds[place.KeyedHold]) {
			break
		}
	}
	return nil
}

func compareDue(a, b DuePlace) int {
	texts := func(p DuePlace) []string { return []string{p.Key, p.ID, p.LocationID, p.Origin, p.OrderID} }
	return cmp.Or(cmp.Compare(a.Millis, b.Millis), slices.Compare(texts(a), texts(b)))
}

// MovedAfter implements Movements.
func (b *Book) MovedAfter(location KeyedLocation, nanos int64, visit func(quantity int64)) error {
	for _, moved := range b.movements[location] {
		if moved.nanos > nanos {
			visit(moved.quantity)
		}
	}
	return nil
}
