package ledger

import (
	"cmp"
	"math"
	"time"
)

// Count says how much was on hand in a location at the event's time.
var Count = &Operation{
	Name:   "count",
	Field:  FieldCountedQuantity,
	With:   []*Field{FieldExpectedSeq},
	Guard:  func(*Event) *Field { return FieldExpectedSeq },
	Check:  checkCount,
	Decide: decideCount,
}

// The fields of Count.
var (
	FieldCountedQuantity = &Field{
		Name: "countedQuantity", Tag: 10, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.CountedQuantity },
	}
	FieldExpectedSeq = &Field{
		Name: "expectedSeq", Tag: 11, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.ExpectedSeq },
	}
)

// MaxCountAhead allows for clocks that differ. Until its time, a count absorbs every movement.
const MaxCountAhead = 5 * time.Minute

// Movements finds the movements that a late count has not seen.
type Movements interface {
	// MovedAfter visits each quantity that has moved in a location with a later time.
	MovedAfter(location KeyedLocation, nanos int64, visit func(quantity int64)) error
}

// EachMovement visits what a counted entry has moved in each location of its key, which is given.
func (e *Entry) EachMovement(key string, visit func(location KeyedLocation, nanos, quantity int64)) {
	moved := e.Moved()
	if moved == 0 {
		return
	}
	visit(KeyedLocation{key, e.LocationID}, e.EventTime.UnixNano(), moved)
	if e.ToLocationID != "" {
		visit(KeyedLocation{key, e.ToLocationID}, e.EventTime.UnixNano(), -moved)
	}
}

func checkCount(e *Event) *Fault {
	return cmp.Or(checkAtLeast(e, FieldCountedQuantity, 0), checkAtLeast(e, FieldExpectedSeq, 0))
}

func decideCount(state *State, e *Event) (Effect, error) {
	if ahead := e.EventTime.Sub(state.Now); ahead > MaxCountAhead {
		const detail = "the count is dated %s ahead, and the limit is %s"
		return refuse(InFuture, detail, ahead.Round(time.Second), MaxCountAhead), nil
	}
	location, err := state.location(e.LocationID)
	if err != nil || !e.CountMark().After(location.Counted) {
		return Effect{}, err
	}
	if e.ExpectedSeq != nil && *e.ExpectedSeq != state.Level.Seq {
		return refuse(Stale, "the key is at seq %d, not at expectedSeq %d", state.Level.Seq, *e.ExpectedSeq), nil
	}
	change := sum{value: *e.CountedQuantity}
	change.subtract(location.Quantity)
	isLate := false
	err = state.Movements.MovedAfter(KeyedLocation{state.Key, e.LocationID}, e.EventTime.UnixNano(), func(moved int64) {
		change.add(moved)
		isLate = true
	})
	var fault *Fault
	if isLate && err == nil {
		fault, err = state.checkAfterOpening(e)
	}
	if change.wraps != 0 {
		fault = Faultf(Overflow, "the change that this count makes does not fit in 64 bits")
	}
	effect := Effect{Change: change.value}
	if fault := cmp.Or(fault, checkFits(location, effect.Change, 0), state.checkTotalsFit(effect)); fault != nil {
		return Effect{Refusal: fault}, err
	}
	return effect, err
}

// checkAfterOpening refuses a count to which the opening stock would be added, as if that had been delivered since.
func (s *State) checkAfterOpening(e *Event) (*Fault, error) {
	id := NewID(s.Key, openingIDAt(e.LocationID))
	opening, found, err := findExactly(s.IDs, id, Scope{LocationID: e.LocationID})
	if !found || opening.Source != NoSource || opening.EventNanos <= e.EventTime.UnixNano() {
		return nil, err
	}
	const detail = "the count is dated before the opening stock, which is of %s"
	return Faultf(TooOld, detail, formatMillis(opening.Content.TimeMillis)), err
}

func (s *sum) subtract(n int64) {
	if n == math.MinInt64 { // its opposite does not fit
		s.add(1)
		n++
	}
	s.add(-n)
}
