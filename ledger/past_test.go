package ledger_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

const endOfTime = math.MaxInt64

func TestAsOfCountsWhatHadHappenedAndWasAccepted(t *testing.T) {
	const milli = int64(time.Millisecond)
	newestFirst := []ledger.Movement{
		{Seq: 3, Change: 100, EventNanos: 10, AcceptedNanos: 3 * milli}, // it came late
		{Seq: 2, Change: 10, EventNanos: 30, AcceptedNanos: 2 * milli},
		{Seq: 1, Change: 1, EventNanos: 20, AcceptedNanos: 1 * milli},
	}
	cases := []struct {
		happenedBy, acceptedBy int64
		want                   ledger.Level
	}{
		{happenedBy: 9, acceptedBy: endOfTime},
		{happenedBy: 10, acceptedBy: endOfTime, want: ledger.Level{Quantity: 100, Seq: 3, UpdatedMillis: 3}},
		{happenedBy: 30, acceptedBy: endOfTime, want: ledger.Level{Quantity: 111, Seq: 3, UpdatedMillis: 3}},
		{happenedBy: 30, acceptedBy: 2 * milli, want: ledger.Level{Quantity: 11, Seq: 2, UpdatedMillis: 2}},
		{happenedBy: 29, acceptedBy: 2 * milli, want: ledger.Level{Quantity: 1, Seq: 1, UpdatedMillis: 1}},
	}
	for _, c := range cases {
		level, err := ledger.AsOf(slices.Values(newestFirst), c.happenedBy, c.acceptedBy)
		require.NoError(t, err)
		require.Equal(t, c.want, level, "happened by %d, accepted by %d", c.happenedBy, c.acceptedBy)
	}
}

func TestAsOfIsExactOrReportsOverflow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		movements := make([]ledger.Movement, random.IntN(8))
		want := new(big.Int)
		for i := range movements {
			movements[i].Change = int64(random.Uint64())
			want.Add(want, big.NewInt(movements[i].Change))
		}
		level, err := ledger.AsOf(slices.Values(movements), endOfTime, endOfTime)
		if !want.IsInt64() {
			require.ErrorIs(t, err, ledger.ErrOverflow, movements)
			continue
		}
		require.NoError(t, err, movements)
		require.Equal(t, want.Int64(), level.Quantity, movements)
	}
}

func TestATimelineWithRoomHasAPointForEachEventTime(t *testing.T) {
	movements := []ledger.Movement{
		{Change: -2, EventNanos: noon.UnixNano() + 1},
		{Change: 3, EventNanos: noon.UnixNano()},
		{Change: 4, EventNanos: noon.UnixNano()},
	}
	points, err := ledger.Timeline(slices.Values(movements), 2)
	require.NoError(t, err)
	require.Equal(t, []ledger.Point{{Time: noon, Quantity: 7}, {Time: noon.Add(1), Quantity: 5}}, points)
}

func TestATimelineOfNothingIsAnEmptyList(t *testing.T) {
	points, err := ledger.Timeline(slices.Values([]ledger.Movement{}), 10)
	require.NoError(t, err)
	require.Equal(t, []ledger.Point{}, points, "nil would be null in JSON")
}

func TestEachPointOfATimelineIsWhatAsOfGives(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		movements := make([]ledger.Movement, 1+random.IntN(200))
		spanNanos := int64(1) << random.IntN(56)
		var latestNanos int64
		for i := range movements {
			movements[i].Change = random.Int64N(200) - 100
			movements[i].EventNanos = noon.UnixNano() + random.Int64N(spanNanos)
			latestNanos = max(latestNanos, movements[i].EventNanos)
		}
		limit := 2 + random.IntN(30)

		points, err := ledger.Timeline(slices.Values(movements), limit)
		require.NoError(t, err)
		require.LessOrEqual(t, len(points), limit)
		require.Equal(t, latestNanos, points[len(points)-1].Time.UnixNano())
		var previous time.Time
		for _, point := range points {
			level, err := ledger.AsOf(slices.Values(movements), point.Time.UnixNano(), endOfTime)
			require.NoError(t, err)
			require.Equal(t, level.Quantity, point.Quantity)
			require.True(t, point.Time.After(previous))
			previous = point.Time
		}
	}
}

func TestATimelineOverflowsOnlyIfOneOfItsPointsDoes(t *testing.T) {
	movements := []ledger.Movement{
		{Change: math.MaxInt64, EventNanos: 1},
		{Change: math.MaxInt64, EventNanos: 1},
		{Change: -math.MaxInt64, EventNanos: 1},
	}
	points, err := ledger.Timeline(slices.Values(movements), 10)
	require.NoError(t, err)
	require.Equal(t, int64(math.MaxInt64), points[0].Quantity)

	_, err = ledger.Timeline(slices.Values(movements[:2]), 10)
	require.ErrorIs(t, err, ledger.ErrOverflow)

	movements[2].EventNanos = 2
	_, err = ledger.Timeline(slices.Values(movements), 10)
	require.ErrorIs(t, err, ledger.ErrOverflow)
}
