package ledger

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"time"
)

// ErrOverflow says that a part of a key's history adds up to more than the whole ever did.
var ErrOverflow = errors.New("the sum of those entries does not fit in 64 bits")

// A Movement is what questions about the past need of an applied entry.
type Movement struct {
	Seq, Change               int64
	EventNanos, AcceptedNanos int64
}

// AsOf adds up the movements that had happened by one time and were accepted by
// another, both in Unix nanoseconds. The level's Seq is that of the last one counted.
func AsOf(movements iter.Seq[Movement], happenedBy, acceptedBy int64) (Level, error) {
	var level Level
	var total sum
	for m := range movements {
		if m.EventNanos > happenedBy || m.AcceptedNanos > acceptedBy {
			continue
		}
		total.add(m.Change)
		if m.Seq > level.Seq {
			level.Seq = m.Seq
			level.UpdatedMillis = m.AcceptedNanos / int64(time.Millisecond)
		}
	}
	if total.wraps != 0 {
		return level, ErrOverflow
	}
	level.Quantity = total.value
	return level, nil
}

// A Point is the stock as of a time.
type Point struct {
	Time     time.Time `json:"time"`
	Quantity int64     `json:"quantity"`
}

// Timeline returns the stock over event time, in at most limit points. Each is
// exactly what AsOf gives for its time.
func Timeline(movements iter.Seq[Movement], limit int) ([]Point, error) {
	// A period is 2^widthBits nanoseconds. It doubles whenever there are too many.
	periods := map[int64]*period{}
	widthBits := 0
	for m := range movements {
		p := periods[m.EventNanos>>widthBits]
		if p == nil {
			p = new(period)
			periods[m.EventNanos>>widthBits] = p
		}
		p.lastNanos = max(p.lastNanos, m.EventNanos)
		p.change.add(m.Change)
		for len(periods) > max(limit, 2) {
			periods = joinPairs(periods)
			widthBits++
		}
	}
	points := []Point{}
	var total sum
	for _, number := range slices.Sorted(maps.Keys(periods)) {
		total.merge(periods[number].change)
		if total.wraps != 0 {
			return nil, ErrOverflow
		}
		points = append(points, Point{Time: time.Unix(0, periods[number].lastNanos).UTC(), Quantity: total.value})
	}
	return points, nil
}

// A period is the movements in one stretch of event time.
type period struct {
	lastNanos int64
	change    sum
}

func joinPairs(periods map[int64]*period) map[int64]*period {
	wider := map[int64]*period{}
	for number, p := range periods {
		if twin := wider[number>>1]; twin != nil {
			p.lastNanos = max(p.lastNanos, twin.lastNanos)
			p.change.merge(twin.change)
		}
		wider[number>>1] = p
	}
	return wider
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
