package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
)

// A connection is the server's own way to its flow in Kafka, for all that the
// view does not answer: status, lag, posted events and replays.
type connection struct {
	kafka    cluster.Config
	flowName string
	latest   atomic.Pointer[flow.Flow]
}

// flow returns nil until the flow has been found.
func (c *connection) flow() *flow.Flow { return c.latest.Load() }

// run finds the flow, and then runs use and watches for an upgrade until ctx ends.
// It reports no failure, because the view meets the same ones and does.
func (c *connection) run(ctx context.Context, use func(context.Context)) {
	f := c.open(ctx)
	if f == nil {
		return
	}
	defer f.Client.Close()
	c.latest.Store(f)
	var using sync.WaitGroup
	defer using.Wait()
	using.Go(func() { use(ctx) })
	for clock.Sleep(ctx, flow.VerifyEvery) {
		_ = c.refresh(ctx)
	}
}

// refresh takes in an upgrade of the flow, which must have been found.
func (c *connection) refresh(ctx context.Context) error {
	f := c.flow()
	if f.Format() == ledger.LatestFormat {
		return nil
	}
	latest, err := f.Latest(ctx)
	if err == nil && latest.Format() > f.Format() {
		c.latest.Store(latest)
	}
	return err
}

func (c *connection) open(ctx context.Context) *flow.Flow {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		if f, err := flow.Open(ctx, c.kafka, c.flowName); err == nil {
			return f
		}
		if !clock.Sleep(ctx, wait) {
			return nil
		}
	}
}
