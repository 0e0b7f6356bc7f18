package ledger

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// MaxChartCounts is the most counts that a Chart marks.
const MaxChartCounts = 200

// A Chart is a timeline, with its counts and with how much it leaves out.
type Chart struct {
	Points []Point
	// Moments is how many points there would be with no limit: one for each event time.
	// Beyond MaxExactMoments it may be an estimate, and then MomentsEstimated is set.
	Moments          int64
	MomentsEstimated bool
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
	var moments momentCounter
	var counts []Movement
	for m := range withoutHolds(movements) {
		t.add(&m)
		t.thin(limit)
		moments.add(max(m.EventNanos, firstNanos))
		if m.Cause != ByCount {
			continue
		}
		chart.TotalCounts++
		counts = append(counts, m)
		if len(counts) == 2*MaxChartCounts {
			counts = latestCounts(counts)
		}
	}
	chart.Moments, chart.MomentsEstimated = moments.total()
	chart.Points, err = t.points(movements)
	if err != nil {
		return Chart{}, err
	}
	chart.Counts, err = markCounts(movements, firstNanos, latestCounts(counts))
	return chart, err
}

// latestCounts sorts counts, oldest first, and keeps the last MaxChartCounts.
func latestCounts(counts []Movement) []Movement {
	slices.SortFunc(counts, func(a, b Movement) int {
		return cmp.Or(cmp.Compare(a.EventNanos, b.EventNanos), cmp.Compare(a.Seq, b.Seq))
	})
	return slices.Delete(counts, 0, max(0, len(counts)-MaxChartCounts))
}

// markCounts gives each of some sorted counts the stock as of its time, which a thinned timeline may have no point for.
func markCounts(movements iter.Seq[Movement], firstNanos int64, counts []Movement) ([]ChartCount, error) {
	marks := make([]ChartCount, len(counts))
	if len(counts) == 0 {
		return marks, nil
	}
	t := newTimeline(firstNanos)
	for _, count := range counts {
		t.ends = append(t.ends, max(count.EventNanos, firstNanos))
	}
	t.ends = slices.Compact(t.ends)
	for m := range withoutHolds(movements) {
		t.add(&m)
	}
	// Each end has a count, so no period is empty, and a period's number is the index of its point.
	points, err := t.points(movements)
	if err != nil {
		return nil, err
	}
	for i, count := range counts {
		point := points[t.numberAt(count.EventNanos)]
		marks[i] = ChartCount{
			Time: point.Time, LocationID: count.LocationID, CountedQuantity: count.Counted, Quantity: point.Quantity,
		}
	}
	return marks, nil
}
