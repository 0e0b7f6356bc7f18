// Package supervise keeps a long-running job going through the failures that
// time can cure.
package supervise

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

const (
	shortestBackoff = 100 * time.Millisecond
	longestBackoff  = 5 * time.Second
)

// Run calls job until ctx ends, with back-off after each failure. It gives up at
// a refusal. It also gives up when Kafka denies access to a job that has never
// called started; after that, a denial may be a secret that is being rotated.
func Run(ctx context.Context, log *slog.Logger, job func(started func()) error, onRetry func()) error {
	var hasStarted atomic.Bool
	backoff := shortestBackoff
	for {
		began := time.Now()
		err := job(func() { hasStarted.Store(true) })
		if refusal.Is(err) || kafka.Denied(err) && !hasStarted.Load() {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		if time.Since(began) > 2*longestBackoff {
			backoff = shortestBackoff
		}
		onRetry()
		log.Warn("waiting to try again", "in", backoff.String(), "error", err)
		if !clock.Sleep(ctx, backoff) {
			return nil
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

// Until is Run for a job that is over once it has succeeded.
func Until(ctx context.Context, log *slog.Logger, job func() error) error {
	ctx, succeeded := context.WithCancel(ctx)
	defer succeeded()
	return Run(ctx, log, func(func()) error {
		err := job()
		if err == nil {
			succeeded()
		}
		return err
	}, func() {})
}
