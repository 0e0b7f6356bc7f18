package ledger

import (
	"errors"
	"iter"
	"math"
	"time"
)

// ErrOverflow says that a part of a key's history adds up to more than the whole ever did.
var ErrOverflow = errors.New("the sum of those entries does not fit in 64 bits")

// A Movement is what questions about the past need of an applied entry.
//
// The functions that take a key's movements take them in any order. They may range
// over them twice, and must get the same ones each time.
type Movement struct {
	Seq                       int64
	EventNanos, AcceptedNanos int64
	// Change is Entry.Moved: it is made at LocationID, and its opposite at any ToLocationID.
	Change                   int64
	HeldChange               int64
	LocationID, ToLocationID string
	// Cause says what kind of entry it is, where that matters.
	Cause Cause
	// Counted, EventID and Origin are set only in a count.
	Counted         int64
	EventID, Origin string
}

// A Cause is a kind of movement.
type Cause uint8

// The causes.
const (
	ByEvent Cause = iota
	ByOpening
	ByCount
	ByReversal
	// ByHold is an entry that opens, extends or frees a hold, and moves nothing.
	ByHold
)

// Movement returns the entry as a movement, if it is applied.
func (e *Entry) Movement() (m Movement, isApplied bool) {
	m = Movement{
		Seq: e.Seq, EventNanos: e.EventTime.UnixNano(), AcceptedNanos: e.AcceptedAt.UnixNano(),
		Change: e.Moved(), HeldChange: e.HeldChange(), LocationID: e.LocationID, ToLocationID: e.ToLocationID,
	}
	switch {
	case e.IsCount():
		m.Cause = ByCount
		m.Counted, m.EventID, m.Origin = *e.CountedQuantity, e.EventID, e.Origin
	case e.IsOpening():
		m.Cause = ByOpening
	case e.Reverses != "":
		m.Cause = ByReversal
	case e.HoldID != "" && m.Change == 0:
		m.Cause = ByHold
	}
	return m, e.Kind == Applied
}

// MovementsOf yields the movements of one key's entries.
func MovementsOf(entries []Entry) iter.Seq[Movement] {
	return func(yield func(Movement) bool) {
		for i := range entries {
			m, isApplied := entries[i].Movement()
			if isApplied && !yield(m) {
				return
			}
		}
	}
}

// InLocation yields what the movements are to one location.
func InLocation(movements iter.Seq[Movement], locationID string) iter.Seq[Movement] {
	return func(yield func(Movement) bool) {
		for m := range byLocation(movements) {
			if m.LocationID == locationID && !yield(m) {
				return
			}
		}
	}
}

// UpToSeq yields the movements of the entries up to and including one.
func UpToSeq(movements iter.Seq[Movement], seq int64) iter.Seq[Movement] {
	return func(yield func(Movement) bool) {
		for m := range movements {
			if m.Seq <= seq && !yield(m) {
				return
			}
		}
	}
}

// byLocation yields a transfer as two movements, so that each is in one location.
func byLocation(movements iter.Seq[Movement]) iter.Seq[Movement] {
	return func(yield func(Movement) bool) {
		for m := range movements {
			destination := m.ToLocationID
			m.ToLocationID = ""
			if !yield(m) {
				return
			}
			if destination == "" {
				continue
			}
			m.LocationID, m.Change, m.HeldChange = destination, -m.Change, 0
			if !yield(m) {
				return
			}
		}
	}
}

// A latestCount is the last of some counts of one location. The zero value is none.
type latestCount struct {
	mark     CountMark
	quantity int64
	exists   bool
}

func countOf(m *Movement) latestCount {
	mark := CountMark{Nanos: m.EventNanos, EventID: m.EventID, Origin: m.Origin}
	return latestCount{mark: mark, quantity: m.Counted, exists: true}
}

func (c latestCount) orLater(other latestCount) latestCount {
	if !c.exists || other.exists && other.mark.After(c.mark) {
		return other
	}
	return c
}

// hasSeen reports whether a movement is already in the counted quantity.
func (c latestCount) hasSeen(m *Movement) bool { return c.exists && m.EventNanos <= c.mark.Nanos }

// EndOfTime, in Unix nanoseconds, is after every entry.
const EndOfTime = math.MaxInt64

// AsOf returns a key's level from the movements that had happened by one time and were
// accepted by another, both in Unix nanoseconds. Each location starts from its latest count
// among them. A hold's time runs from its acceptance, so Held goes by the earlier of the two
// times and by acceptance alone. Seq is that of the last entry that is taken in.
func AsOf(movements iter.Seq[Movement], happenedBy, acceptedBy int64) (Level, error) {
	hasHappened := func(m *Movement) bool {
		return m.Cause != ByHold && m.EventNanos <= happenedBy && m.AcceptedNanos <= acceptedBy
	}
	var level Level
	var quantity, held sum
	counts := map[string]latestCount{}
	for m := range byLocation(movements) {
		changesHeld := m.HeldChange != 0 && m.AcceptedNanos <= min(happenedBy, acceptedBy)
		if changesHeld {
			held.add(m.HeldChange)
		}
		happened := hasHappened(&m)
		if happened {
			quantity.add(m.Change)
		}
		if happened && m.Cause == ByCount {
			counts[m.LocationID] = counts[m.LocationID].orLater(countOf(&m))
		}
		if (happened || changesHeld) && m.Seq > level.Seq {
			level.Seq = m.Seq
			level.UpdatedMillis = m.AcceptedNanos / int64(time.Millisecond)
		}
	}
	if len(counts) > 0 {
		for _, count := range counts {
			quantity.add(count.quantity)
		}
		for m := range byLocation(movements) {
			if hasHappened(&m) && counts[m.LocationID].hasSeen(&m) {
				quantity.subtract(m.Change)
			}
		}
	}
	available := quantity
	available.subtract(held.value)
	if quantity.wraps != 0 || held.wraps != 0 || available.wraps != 0 {
		return level, ErrOverflow
	}
	level.Quantity, level.Held = quantity.value, held.value
	return level, nil
}

// A sum stays exact when a subtotal passes outside int64 and comes back. Its
// value is right if wraps is zero.
type sum struct{ value, wraps int64 }

func (s *sum) add(change int64) {
	next, fits := add(s.value, change)
	switch {
	case fits:
	case change > 0:
		s.wraps++
	default:
		s.wraps--
	}
	s.value = next
}

func (s *sum) merge(other sum) {
	s.add(other.value)
	s.wraps += other.wraps
}
