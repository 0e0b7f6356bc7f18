// Package clock waits for time to pass.
package clock

import (
	"context"
	"time"
)

// Sleep waits for d, or until ctx ends. It reports whether all of d passed.
func Sleep(ctx context.Context, d time.Duration) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
