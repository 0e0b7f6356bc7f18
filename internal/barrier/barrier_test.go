package barrier

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
)

var start = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)

const never = -1

// A trial samples two input partitions and one of the loop topic, once a second.
type trial struct {
	barrier Barrier
	second  int
}

// sample returns the settled second.
func (r *trial) sample(first, second, loop Log) int {
	at := start.Add(time.Duration(r.second) * time.Second)
	r.second++
	settled := r.barrier.Add(Sample{At: at, Input: []Log{first, second}, Loop: []Log{loop}})
	if settled.IsZero() {
		return never
	}
	return int(settled.Sub(start).Seconds())
}

var idle = Log{Read: 7, End: 7}

func TestLogsThatAreReadToTheirEndsAreSettledAtOnce(t *testing.T) {
	var r trial
	require.Equal(t, 0, r.sample(idle, Log{}, idle))
}

func TestATimeIsSettledOnceTheInputThatItHadIsRead(t *testing.T) {
	var r trial
	require.Equal(t, never, r.sample(idle, Log{Read: 0, End: 10}, idle))
	require.Equal(t, never, r.sample(idle, Log{Read: 9, End: 20}, idle))
	require.Equal(t, 0, r.sample(idle, Log{Read: 10, End: 30}, idle))
	require.Equal(t, 2, r.sample(idle, Log{Read: 35, End: 40}, idle))
}

func TestWorkIsFollowedThroughEachOfItsTripsInTheLoop(t *testing.T) {
	var r trial
	for trip := range int64(loopTrips) {
		require.Equal(t, never, r.sample(idle, idle, Log{Read: trip, End: trip + 1}))
	}
	require.Equal(t, 0, r.sample(idle, idle, Log{Read: loopTrips, End: loopTrips + 1}), "a busy loop is no obstacle")
}

var stallSeconds = int(engine.MaxStall.Seconds())

func TestAPartitionThatDoesNotMoveIsWaitedForLessThanAMinute(t *testing.T) {
	for name, stuck := range map[string]Log{"not read": {Read: 3, End: 4}, "offline": {Read: 3, End: -1}} {
		var r trial
		for range stallSeconds {
			require.Equal(t, never, r.sample(idle, stuck, idle), name)
		}
		require.Equal(t, stallSeconds, r.sample(idle, stuck, idle), name)
		require.Less(t, r.second, 60)
		require.True(t, r.barrier.HasStall(), name)
		require.Equal(t, stallSeconds, r.sample(idle, Log{Read: 4, End: 9}, idle), "once it moves, it counts again")
		require.False(t, r.barrier.HasStall(), name)
	}
}

func TestAPartitionThatMovesIsWaitedForHoweverLong(t *testing.T) {
	var r trial
	for read := range int64(600) {
		require.Equal(t, never, r.sample(idle, Log{Read: read / 30, End: 100}, idle))
	}
}

func TestTimeWithNoSamplesIsNoStall(t *testing.T) {
	var r trial
	behind := Log{Read: 3, End: 4}
	r.sample(idle, behind, idle)
	r.second += 3600
	require.Equal(t, never, r.sample(idle, behind, idle))
}

func TestAnEndThatWasUnknownOrIsCutOffHoldsNothingUp(t *testing.T) {
	for _, end := range []int64{-1, 100} {
		var r trial
		require.Equal(t, never, r.sample(idle, Log{Read: 3, End: end}, idle))
		require.Equal(t, never, r.sample(idle, Log{Read: 3, End: 5}, idle))
		require.Equal(t, 1, r.sample(idle, Log{Read: 5, End: 6}, idle))
		require.Len(t, r.barrier.rounds, 1)
	}
}
