package supervise

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/stockledger/stockledger/internal/refusal"
)

var (
	errPassing = errors.New("the broker is away")
	errRefused = fmt.Errorf("start: %w", refusal.New("Restore it", "the changelog is gone"))
	errDenied  = fmt.Errorf("connect: %w", kerr.SaslAuthenticationFailed)
)

// An attempt is what a job does on one call.
type attempt struct {
	starts bool
	lasts  time.Duration
	err    error
}

// An outcome is what Run did with some attempts.
type outcome struct {
	err     error
	waits   []string // between the end of each attempt and the next
	retries int
	log     string
}

// play runs attempts on a simulated clock. One of them must make Run give up.
func play(t *testing.T, attempts ...attempt) (got outcome) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var lastEnd time.Time
		job := func(started func()) error {
			require.NotEmpty(t, attempts, "it did not give up")
			next := attempts[0]
			attempts = attempts[1:]
			if !lastEnd.IsZero() {
				got.waits = append(got.waits, time.Since(lastEnd).String())
			}
			if next.starts {
				started()
			}
			time.Sleep(next.lasts)
			lastEnd = time.Now()
			return next.err
		}
		got.err = Run(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), job, func() { got.retries++ })
		got.log = log.String()
	})
	return got
}

func TestBackoffDoublesToALimitAndStartsAgainAfterALongRun(t *testing.T) {
	short := attempt{err: errPassing}
	long := attempt{lasts: time.Minute, err: errPassing}
	got := play(t, short, short, short, short, short, short, short, short, long, short, attempt{err: errRefused})
	require.Equal(t, strings.Fields("100ms 200ms 400ms 800ms 1.6s 3.2s 5s 5s 100ms 200ms"), got.waits)
	require.Equal(t, 10, got.retries)
	require.Equal(t, 10, strings.Count(got.log, errPassing.Error()))
}

func TestARefusalIsNeverRetried(t *testing.T) {
	require.Equal(t, outcome{err: errRefused}, play(t, attempt{starts: true, err: errRefused}))
}

func TestADenialIsFinalOnlyForAJobThatNeverStarted(t *testing.T) {
	got := play(t, attempt{err: errPassing}, attempt{err: errDenied})
	require.Equal(t, errDenied, got.err)

	got = play(t, attempt{starts: true, err: errPassing}, attempt{err: errDenied}, attempt{err: errRefused})
	require.Equal(t, errRefused, got.err)
}

func TestStoppingIsNotAnError(t *testing.T) {
	for name, c := range map[string]struct {
		jobLasts time.Duration
		retries  int
	}{
		"during the job":      {jobLasts: time.Second, retries: 0},
		"during the back-off": {jobLasts: 0, retries: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), shortestBackoff/2)
			defer cancel()
			job := func(func()) error {
				time.Sleep(c.jobLasts)
				return errPassing
			}
			retries := 0
			require.NoError(t, Run(ctx, slog.New(slog.DiscardHandler), job, func() { retries++ }), name)
			require.Equal(t, c.retries, retries, name)
		})
	}
}
