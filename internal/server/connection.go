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

// run finds the flow, and then runs use and watches for changes until ctx ends.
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
	for clock.Sleep(ctx, c.refreshEvery()) {
		_ = c.refresh(ctx)
	}
}

// refreshEvery is short during an import, whose end a cut-over waits for.
func (c *connection) refreshEvery() time.Duration {
	if c.flow().IsImporting() {
		return 200 * time.Millisecond
	}
	return flow.VerifyEvery
}

// refresh takes in an upgrade of the flow, or a change in its import. The flow must have been found.
func (c *connection) refresh(ctx context.Context) error {
	f := c.flow()
	if f.Format() == ledger.LatestFormat && f.Lineage == nil {
		return nil
	}
	latest, err := f.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.Format() > f.Format() || !latest.Import.FinishedAt.Equal(f.Import.FinishedAt) {
		c.latest.Store(latest)
	}
	return nil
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
