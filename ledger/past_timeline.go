package ledger

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"
)

// A Point is the stock as of a time.
type Point struct {
	Time     time.Time `json:"time"`
	Quantity int64     `json:"quantity"`
}

// maxTimelineCounts bounds a timeline's memory. It has fewer points rather than more counts.
const maxTimelineCounts = 20_000

// Timeline returns the stock over event time, in at most limit points. Each is
// exactly what AsOf gives for its time.
func Timeline(movements iter.Seq[Movement], limit int) ([]Point, error) {
	return TimelineFrom(movements, math.MinInt64, limit)
}

// TimelineFrom is Timeline with no point before a time, in Unix nanoseconds.
func TimelineFrom(movements iter.Seq[Movement], firstNanos int64, limit int) ([]Point, error) {
	t := newTimeline(firstNanos)
	for m := range withoutHolds(movements) {
		t.add(&m)
		t.thin(limit)
	}
	return t.points(movements)
}

// withoutHolds yields the movements that bear on the stock on hand, each in one location.
func withoutHolds(movements iter.Seq[Movement]) iter.Seq[Movement] {
	return func(yield func(Movement) bool) {
		for m := range byLocation(movements) {
			if m.Cause != ByHold && !yield(m) {
				return
			}
		}
	}
}

// points returns the stock at the last movement of each period, once all the movements have been added.
func (t *timeline) points(movements iter.Seq[Movement]) ([]Point, error) {
	if len(t.counts) > 0 {
		t.applyCounts(movements)
	}
	points := []Point{}
	var total sum
	for _, number := range slices.Sorted(maps.Keys(t.periods)) {
		total.merge(t.periods[number].change)
		if total.wraps != 0 {
			return nil, ErrOverflow
		}
		points = append(points, Point{Time: time.Unix(0, t.periods[number].lastNanos).UTC(), Quantity: total.value})
	}
	return points, nil
}

// A timeline is a key's movements in periods of 2^widthBits nanoseconds.
type timeline struct {
	firstNanos int64
	widthBits  int
	// ends, if set, are the periods' last instants, in order. They take the place of a width.
	ends    []int64
	periods map[int64]*period
	// counts has each location's latest count in each period. No point depends on the others.
	counts map[countSlot]latestCount
}

func newTimeline(firstNanos int64) *timeline {
	return &timeline{firstNanos: firstNanos, periods: map[int64]*period{}, counts: map[countSlot]latestCount{}}
}

// A period is the movements in one stretch of event time.
type period struct {
	lastNanos int64
	change    sum
}

type countSlot struct {
	period     int64
	locationID string
}

func (t *timeline) numberAt(nanos int64) int64 {
	nanos = max(nanos, t.firstNanos)
	if t.ends == nil {
		return nanos >> t.widthBits
	}
	number, _ := slices.BinarySearch(t.ends, nanos)
	return int64(number)
}

func (t *timeline) add(m *Movement) {
	number := t.numberAt(m.EventNanos)
	p := t.periods[number]
	if p == nil {
		p = new(period)
		t.periods[number] = p
	}
	p.lastNanos = max(p.lastNanos, m.EventNanos, t.firstNanos)
	p.change.add(m.Change)
	if m.Cause == ByCount {
		slot := countSlot{period: number, locationID: m.LocationID}
		t.counts[slot] = t.counts[slot].orLater(countOf(m))
	}
}

// thin widens the periods until there are at most limit of them.
func (t *timeline) thin(limit int) {
	for len(t.periods) > max(limit, 2) || len(t.counts) > maxTimelineCounts && len(t.periods) > 2 {
		t.joinPairs()
	}
}

// joinPairs doubles the width of the periods.
func (t *timeline) joinPairs() {
	periods := map[int64]*period{}
	for number, p := range t.periods {
		if twin := periods[number>>1]; twin != nil {
			p.lastNanos = max(p.lastNanos, twin.lastNanos)
			p.change.merge(twin.change)
		}
		periods[number>>1] = p
	}
	counts := map[countSlot]latestCount{}
	for slot, count := range t.counts {
		slot.period >>= 1
		counts[slot] = counts[slot].orLater(count)
	}
	t.periods, t.counts = periods, counts
	t.widthBits++
}

// applyCounts gives each count's period its variance: what was counted, less the
// location's count before it and the movements between the two.
func (t *timeline) applyCounts(movements iter.Seq[Movement]) {
	countsOf := map[string][]latestCount{}
	for slot, count := range t.counts {
		countsOf[slot.locationID] = append(countsOf[slot.locationID], count)
	}
	changeAt := func(count latestCount) *sum { return &t.periods[t.numberAt(count.mark.Nanos)].change }
	for _, counts := range countsOf {
		slices.SortFunc(counts, func(a, b latestCount) int { return cmp.Compare(a.mark.Nanos, b.mark.Nanos) })
		var before int64
		for _, count := range counts {
			changeAt(count).add(count.quantity)
			changeAt(count).subtract(before)
			before = count.quantity
		}
	}
	compareTime := func(count latestCount, nanos int64) int { return cmp.Compare(count.mark.Nanos, nanos) }
	for m := range byLocation(movements) {
		counts := countsOf[m.LocationID]
		next, _ := slices.BinarySearchFunc(counts, m.EventNanos, compareTime)
		if next < len(counts) {
			changeAt(counts[next]).subtract(m.Change)
		}
	}
}
