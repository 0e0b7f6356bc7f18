package view

import (
	"context"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

// keepInputPositions notes in the folder from where an import of it could read the input.
// It returns when ctx ends. A failure only leaves the earlier positions, which are safe.
func (v *View) keepInputPositions(ctx context.Context, c *copies) {
	for v.changed.Await(ctx, v.Serving) == nil {
		if err := v.saveInputPositions(ctx, c); err != nil && ctx.Err() == nil {
			v.log.Debug("could not note the input's positions in the data folder", "error", err)
		}
		if !clock.Sleep(ctx, flow.VerifyEvery) {
			return
		}
	}
}

func (v *View) saveInputPositions(ctx context.Context, c *copies) error {
	decided, err := progress.AwaitDecided(ctx, c.flow())
	if err != nil {
		return err
	}
	// After an upgrade that the view has not seen, some of those outcomes would be in a topic that it lacks.
	if err := v.reloadFlow(ctx, c); err != nil {
		return err
	}
	noted := map[string][]int64{v.name.Table(): decided.Changelog, v.name.Orders(): decided.Orders}
	positions := folder.Positions{Input: decided.Input, Ends: map[string][]int64{}}
	for _, part := range allParts {
		t := c.topicOf(part.kind)
		if t == nil {
			continue
		}
		ends, err := c.flow().Client.Offsets(ctx, t.name, int32(len(t.partitions)), kafka.End)
		if err != nil {
			return err
		}
		for n, end := range noted[t.name] {
			ends[n] = max(ends[n], end)
		}
		positions.Ends[t.name] = ends
	}
	if err := v.CatchUp(ctx); err != nil {
		return err
	}
	return folder.SavePositions(c.dir, positions)
}
