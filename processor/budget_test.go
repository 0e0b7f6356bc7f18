package processor

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
)

func TestStuckPartitionsLeaveRoomForTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(1000)
		fill := func(s *share) {
			for {
				if _, err := b.take(t.Context(), s, 10); err != nil {
					require.ErrorIs(t, err, kafka.ErrBusy)
					return
				}
			}
		}
		var first, second, healthy share
		fill(&first)
		fill(&second)
		require.Greater(t, first.bytes, int64(600), "a partition by itself gets most of the budget")
		for range 100 {
			taken, err := b.take(t.Context(), &healthy, 20)
			require.NoError(t, err)
			require.LessOrEqual(t, b.used, b.total)
			b.giveBack(&healthy, taken)
		}
		b.giveBackAll(&first)
		b.giveBackAll(&second)
		require.Zero(t, b.used)
	})
}

func TestTheReaderWaitsForAPartitionThatIsCommitting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(1000)
		var s share
		for range 6 {
			_, err := b.take(t.Context(), &s, 125)
			require.NoError(t, err)
		}
		took := make(chan error, 1)
		go func() {
			_, err := b.take(t.Context(), &s, 125)
			took <- err
		}()
		synctest.Wait()
		require.Empty(t, took)
		b.giveBack(&s, 125)
		require.NoError(t, <-took)
	})
}
