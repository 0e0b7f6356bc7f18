package ledger_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestAThinnedChartHasItsLatestCountsAtWhatAsOfGives(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	const firstNanos = 50
	for _, size := range []int{1, 10, 100, 3000} {
		var movements []ledger.Movement
		moments, countTimes := map[int64]bool{}, []int64{}
		for seq := range int64(size) {
			m := ledger.Movement{Seq: seq + 1, EventNanos: random.Int64N(2000)}
			m.LocationID = threeLocations[random.IntN(3)]
			if random.IntN(5) == 0 {
				m.Cause, m.Counted, m.EventID = ledger.ByCount, random.Int64N(100), string(rune(seq))
				countTimes = append(countTimes, max(m.EventNanos, firstNanos))
			} else {
				m.Change = random.Int64N(20) - 10
			}
			moments[max(m.EventNanos, firstNanos)] = true
			movements = append(movements, m)
		}
		all := slices.Values(append(movements, ledger.Movement{Cause: ledger.ByHold, EventNanos: 5000}))
		chart, err := ledger.ChartFrom(all, firstNanos, 7)
		require.NoError(t, err)
		require.Equal(t, len(moments) > len(chart.Points), chart.Thinned)
		require.EqualValues(t, len(countTimes), chart.TotalCounts)
		points, err := ledger.TimelineFrom(all, firstNanos, 7)
		require.NoError(t, err)
		require.Equal(t, points, chart.Points)
		for _, point := range chart.Points {
			require.Equal(t, levelAt(t, all, point.Time.UnixNano(), endOfTime).Quantity, point.Quantity)
		}
		markedTimes := []int64{}
		for _, count := range chart.Counts {
			require.Equal(t, levelAt(t, all, count.Time.UnixNano(), endOfTime).Quantity, count.Quantity)
			markedTimes = append(markedTimes, count.Time.UnixNano())
		}
		slices.Sort(countTimes)
		require.Equal(t, countTimes[max(0, len(countTimes)-ledger.MaxChartCounts):], markedTimes)
	}
}
