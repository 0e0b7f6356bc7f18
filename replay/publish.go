package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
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
	err := in.repairThroughOwners(ctx)
	if errors.Is(err, errStalled) {
		in.noteStall(ctx, e)
		return nil
	}
	if err != nil {
		return err
	}
	touched, err := in.resetViews(ctx)
	if err != nil {
		return err
	}
	// Last, since it fails if the topic no longer takes a key of that size.
	if err := in.deleteOversizedKeys(ctx); err != nil {
		return err
	}
	maps.Copy(touched, in.repairs.partitions)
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

// noteStall says why the repairs were not taken.
func (in *inspection) noteStall(ctx context.Context, e *Evidence) {
	const note = "no processor took the repairs within %s; they wait in %s and apply when one does"
	e.PublishNote = fmt.Sprintf(note, in.config.Wait, in.flow.Name.Loop())
	// While any processor runs, it may have taken those of its own partitions.
	members, err := in.flow.Client.Members(ctx, in.flow.Name.Group())
	e.NoProcessor = err == nil && len(members) == 0
}

// resetViews returns the partitions that it rebuilt in any view.
func (in *inspection) resetViews(ctx context.Context) (map[int32]bool, error) {
	rebuilt := map[int32]bool{}
	for _, view := range in.views {
		url := view.url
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
func (in *inspection) repairThroughOwners(ctx context.Context) error {
	if sent, err := in.sendCommands(ctx); err != nil || !sent {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timer := time.AfterFunc(in.config.Wait, func() { giveUp(errStalled) })
	defer timer.Stop()
	var before int64
	report := func(left int64) {
		in.advance("waiting for a processor to take the repairs", 0)
		if left < before {
			timer.Reset(in.config.Wait)
		}
		before = left
	}
	await := func() error { return progress.Await(ctx, in.flow, report, in.flow.Name.Loop()) }
	err := kafka.OutlastElection(ctx, await)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
