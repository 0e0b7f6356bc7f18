package view

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/wake"
)

// decisions says up to what time the processors have decided all that reached Kafka.
// One goroutine asks Kafka for all who wait, and only while someone does.
type decisions struct {
	waiting atomic.Int64
	wanted  chan struct{}
	latest  atomic.Pointer[decided]
	changed wake.Signal
}

// decided is the result of one poll.
type decided struct {
	upTo time.Time
	// trouble is what keeps that time from rising, if that is more than a backlog.
	trouble error
}

// pollEvery is shorter than the interval of a processor's offset commits.
const pollEvery = 15 * time.Millisecond

func newDecisions() *decisions {
	d := &decisions{wanted: make(chan struct{}, 1)}
	d.latest.Store(new(decided))
	return d
}

// await returns once every event that is in Kafka now has been decided. It waits for
// all partitions, since any of them may forward an event to its owner.
func (d *decisions) await(ctx context.Context) error {
	called := time.Now()
	d.waiting.Add(1)
	defer d.waiting.Add(-1)
	wake.Nudge(d.wanted)
	err := d.changed.Await(ctx, func() bool { return !d.latest.Load().upTo.Before(called) })
	if trouble := d.latest.Load().trouble; err != nil && trouble != nil {
		return trouble
	}
	return err
}

func (d *decisions) run(ctx context.Context, latest func() *flow.Flow) {
	var processed progress.Watermark
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.wanted:
		}
		for d.waiting.Load() > 0 && ctx.Err() == nil {
			trouble := observe(ctx, latest(), &processed)
			d.latest.Store(&decided{upTo: processed.ProcessedAsOf(), trouble: trouble})
			d.changed.Fire()
			if trouble != nil {
				clock.Sleep(ctx, probeEvery)
			}
			clock.Sleep(ctx, pollEvery)
		}
	}
}

func observe(ctx context.Context, f *flow.Flow, processed *progress.Watermark) error {
	asked := time.Now()
	snapshot, err := progress.TakeSnapshot(ctx, f)
	if err != nil {
		return err
	}
	processed.Observe(asked, snapshot)
	for _, position := range snapshot.Positions() {
		if !position.Known() {
			return fmt.Errorf("%s partition %d is offline, missing or cut short", position.Topic, position.Partition)
		}
	}
	return nil
}
