package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/progress"
)

var errStalled = errors.New("no progress")

// publish repairs the drift that was found, and reads the repairs back.
func (r *run) publish(ctx context.Context, e *Evidence, found *findings) error {
	if !e.ReconciliationPassed {
		e.PublishNote = "reconciliation failed, so nothing was changed"
		return nil
	}
	if !e.ProjectionChanged && !r.request.Reset {
		e.PublishNote = "there was nothing to repair"
		return nil
	}
	touched := map[int32]bool{}
	for _, repair := range found.repairs {
		touched[repair.Partition] = true
	}
	if len(found.repairs) > 0 {
		err := r.repairThroughOwners(ctx, found)
		if errors.Is(err, errStalled) {
			e.PublishNote = fmt.Sprintf("no processor took the repairs within %s; they wait in %s and apply when one does", r.config.Wait, r.flow.Name.Loop())
			return nil
		} else if err != nil {
			return err
		}
	}
	for i, view := range r.views {
		partitions := slices.Sorted(maps.Keys(found.stale[i]))
		if r.request.Reset {
			partitions = r.partitions
		}
		for _, p := range partitions {
			r.advance(fmt.Sprintf("rebuilding partition %d of %s", p, r.request.Views[i]), 0)
			if err := view.Reset(ctx, p); err != nil {
				return fmt.Errorf("reset the view at %s: %w", r.request.Views[i], err)
			}
			touched[p] = true
		}
	}
	after := newFindings(r.request.Views)
	if err := r.inspect(ctx, after, slices.Sorted(maps.Keys(touched)), false); err != nil {
		return fmt.Errorf("read the repairs back: %w", err)
	}
	if e.Published = after.counts.ChangedRows == 0 && !after.failed(); !e.Published {
		e.PublishNote = fmt.Sprintf("%d rows still differ after the repairs: replay again", after.counts.ChangedRows)
	}
	return nil
}

// repairThroughOwners returns once the owners have committed the commands.
func (r *run) repairThroughOwners(ctx context.Context, found *findings) error {
	if err := intake.SendRepairs(ctx, r.flow, found.repairs); err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timer := time.AfterFunc(r.config.Wait, func() { giveUp(errStalled) })
	defer timer.Stop()
	var before int64
	err := progress.Await(ctx, r.flow, func(left int64) {
		if r.advance("waiting for the owners", 0); left < before {
			timer.Reset(r.config.Wait)
		}
		before = left
	}, r.flow.Name.Loop())
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
