package kafka

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/refusal"
)

// ElectionTime is how long a cluster may take to notice a dead broker and replace it as leader.
const ElectionTime = 30 * time.Second

// OutlastElection repeats a call for as long as a lost broker can explain its
// failure. The call must be safe to repeat.
func OutlastElection(ctx context.Context, call func() error) error {
	deadline := time.Now().Add(ElectionTime)
	for {
		err := call()
		if err == nil || refusal.Is(err) || Missing(err) || !mayPass(err) || time.Now().After(deadline) {
			return err
		}
		if !clock.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}
