package ledger

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// MaxChartCounts is the most counts that a Chart marks.
const MaxChartCounts = 200

// A Chart is a timeline, with its counts.
type Chart struct {
	Points []Point
	// Thinned says that the Points are only some of the times at which the stock moved.
	Thinned bool
	// Counts are the latest of TotalCounts, oldest first.
	Counts      []ChartCount
	TotalCounts int64
}

// A ChartCount is a count of one location, as a mark on a chart.
type ChartCount struct {
	Time time.Time `json:"time"`
	// LocationID is empty for the location with no name.
	LocationID      string `json:"locationId"`
	CountedQuantity int64  `json:"countedQuantity"`
	// Quantity is the stock as of Time, in all the locations that the chart has.
	Quantity int64 `json:"quantity"`
}

// ChartFrom returns the points that TimelineFrom does, and the rest of their chart.
func ChartFrom(movements iter.Seq[Movement], firstNanos int64, limit int) (chart Chart, err error) {
	t := newTimeline(firstNanos)
	var counts []Movement
	for m := range withoutHolds(movements) {
		t.add(&m)
		t.thin(limit)
		if m.Cause != ByCount {
			continue
		}
		chart.TotalCounts++
		counts = append(counts, m)
		if len(counts) == 2*MaxChartCounts {
			counts = latestCounts(counts)
		}
	}
	chart.Thinned = t.widthBits > 0
	if len(counts) == 0 {
		chart.Counts = []ChartCount{}
		chart.Points, err = t.points(movements)
	} else {
		chart.Points, chart.Counts, err = t.pointsAndCounts(movements, latestCounts(counts))
	}
	return chart, err
}

// latestCounts sorts counts, oldest first, and keeps the last MaxChartCounts.
func latestCounts(counts []Movement) []Movement {
	slices.SortFunc(counts, func(a, b Movement) int {
		return cmp.Or(cmp.Compare(a.EventNanos, b.EventNanos), cmp.Compare(a.Seq, b.Seq))
	})
	return slices.Delete(counts, 0, max(0, len(counts)-MaxChartCounts))
}

// pointsAndCounts is points for a timeline with counts. It also gives each of some counts the stock
// as of its time, which may be between two points.
func (t *timeline) pointsAndCounts(movements iter.Seq[Movement], counts []Movement) ([]Point, []ChartCount, error) {
	var pointTimes []int64
	for _, p := range t.periods {
		pointTimes = append(pointTimes, p.lastNanos)
	}
	slices.Sort(pointTimes)

	// A finer timeline has a period that ends at each point and at each count.
	finer := newTimeline(t.firstNanos)
	finer.ends = slices.Clone(pointTimes)
	for _, count := range counts {
		finer.ends = append(finer.ends, max(count.EventNanos, t.firstNanos))
	}
	slices.Sort(finer.ends)
	finer.ends = slices.Compact(finer.ends)
	for m := range withoutHolds(movements) {
		finer.add(&m)
	}
	// Each end has a movement, so no period is empty, and a period's number is the index of its point.
	finerPoints, err := finer.points(movements)
	if err != nil {
		return nil, nil, err
	}

	points := make([]Point, len(pointTimes))
	for i, nanos := range pointTimes {
		points[i] = finerPoints[finer.numberAt(nanos)]
	}
	marks := make([]ChartCount, len(counts))
	for i, count := range counts {
		point := finerPoints[finer.numberAt(count.EventNanos)]
		marks[i] = ChartCount{
			Time: point.Time, LocationID: count.LocationID, CountedQuantity: count.Counted, Quantity: point.Quantity,
		}
	}
	return points, marks, nil
}
