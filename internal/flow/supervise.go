package flow

import (
	"context"
	"log/slog"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
)

// Supervise calls run until ctx ends, with back-off after each failure. It
// gives up at a Refusal, and at a denial before run has first called started:
// after that, a denial may be a secret that is being rotated.
func Supervise(ctx context.Context, log *slog.Logger, run func(started func()) error, retrying func(error)) error {
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	wait, proven := shortest, make(chan struct{}, 1)
	for {
		began := time.Now()
		err := run(func() {
			select {
			case proven <- struct{}{}:
			default:
			}
		})
		if Refused(err) || kafka.Denied(err) && len(proven) == 0 {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		if time.Since(began) > 2*longest {
			wait = shortest
		}
		retrying(err)
		log.Warn("waiting to try again", "in", wait.String(), "error", err)
		if !kafka.Sleep(ctx, wait) {
			return nil
		}
		wait = min(2*wait, longest)
	}
}
