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
func (in *inspection) publish(ctx context.Context, e *Evidence) error {
	if !e.ReconciliationPassed {
		e.PublishNote = "reconciliation failed, so nothing was changed"
		return nil
	}
	if !e.ProjectionChanged && !in.request.Reset {
		e.PublishNote = "there was nothing to repair"
		return nil
	}
	err := in.repairThroughOwners(ctx, in.found.repairs)
	if errors.Is(err, errStalled) {
		const note = "no processor took the repairs within %s; they wait in %s and apply when one does"
		e.PublishNote = fmt.Sprintf(note, in.config.Wait, in.flow.Name.Loop())
		return nil
	}
	if err != nil {
		return err
	}
	touched, err := in.resetViews(ctx)
	if err != nil {
		return err
	}
	for _, repair := range in.found.repairs {
		touched[repair.Partition] = true
	}
	after := in.newInspection(slices.Sorted(maps.Keys(touched)))
	if err := after.checkCopies(ctx); err != nil {
		return fmt.Errorf("read the repairs back: %w", err)
	}
	e.Published = after.found.changedRows == 0 && !after.found.failed()
	if !e.Published {
		e.ProjectionChanged = true // even if all was well before a reset
		e.PublishNote = fmt.Sprintf("%d rows still differ after the repairs: replay again", after.found.changedRows)
	}
	return nil
}

// resetViews returns the partitions that it rebuilt in any view.
func (in *inspection) resetViews(ctx context.Context) (map[int32]bool, error) {
	rebuilt := map[int32]bool{}
	for i, view := range in.views {
		url := in.request.Views[i]
		partitions := slices.Sorted(maps.Keys(in.found.drifted[viewCheckName(url)]))
		if in.request.Reset {
			partitions = in.partitions
		}
		for _, p := range partitions {
			in.advance(fmt.Sprintf("rebuilding partition %d of %s", p, url), 0)
			if err := view.Reset(ctx, p); err != nil {
				return nil, fmt.Errorf("reset the view at %s: %w", url, err)
			}
			rebuilt[p] = true
		}
	}
	return rebuilt, nil
}

// repairThroughOwners returns once the owners have committed the commands.
func (r *run) repairThroughOwners(ctx context.Context, repairs []intake.Command) error {
	if len(repairs) == 0 {
		return nil
	}
	if err := intake.SendRepairs(ctx, r.flow, repairs); err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timer := time.AfterFunc(r.config.Wait, func() { giveUp(errStalled) })
	defer timer.Stop()
	var before int64
	err := progress.Await(ctx, r.flow, func(left int64) {
		r.advance("waiting for the owners", 0)
		if left < before {
			timer.Reset(r.config.Wait)
		}
		before = left
	}, r.flow.Name.Loop())
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
