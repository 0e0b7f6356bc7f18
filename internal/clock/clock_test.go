package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSleepLastsItsTimeUnlessTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Minute)
		defer cancel()

		require.True(t, Sleep(ctx, time.Hour))
		require.Equal(t, time.Hour, time.Since(began))
		require.False(t, Sleep(ctx, time.Hour))
		require.Equal(t, 90*time.Minute, time.Since(began))
	})
}

// A select picks at random between two cases that are ready, so once is not enough.
func TestAnEndedContextWinsOverATimeThatHasPassed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 {
		require.False(t, Sleep(ctx, 0))
	}
}
