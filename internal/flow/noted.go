package flow

import (
	"context"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
)

// NotedEnd returns how far a partition's owners are known to have written its changelog,
// given the group's offset in the input.
func (progress Progress) NotedEnd(commit kafka.Commit) changelog.Checkpoint {
	stamp, _ := StampOf(commit)
	return further(progress.Positions[commit.Partition].Changelog, stamp.Changelog)
}

// NotedOrders is NotedEnd for the orders topic.
func (progress Progress) NotedOrders(commit kafka.Commit) changelog.Checkpoint {
	stamp, _ := StampOf(commit)
	return further(progress.Positions[commit.Partition].Orders, stamp.Orders)
}

func further(a, b changelog.Checkpoint) changelog.Checkpoint {
	if b.Position > a.Position {
		return b
	}
	return a
}

// NotedEnds returns NotedEnd for each changelog partition.
func (f *Flow) NotedEnds(ctx context.Context, progress Progress) (map[int32]changelog.Checkpoint, error) {
	return f.noted(ctx, progress.NotedEnd)
}

// NotedOrderEnds returns NotedOrders for each partition.
func (f *Flow) NotedOrderEnds(ctx context.Context, progress Progress) (map[int32]changelog.Checkpoint, error) {
	return f.noted(ctx, progress.NotedOrders)
}

func (f *Flow) noted(
	ctx context.Context, endOf func(kafka.Commit) changelog.Checkpoint,
) (map[int32]changelog.Checkpoint, error) {
	commits, err := f.Client.Committed(ctx, f.Name.Group(), f.Input, f.Partitions)
	ends := map[int32]changelog.Checkpoint{}
	for _, commit := range commits {
		ends[commit.Partition] = endOf(commit)
	}
	return ends, err
}

// VerifyEnds refuses a changelog or an orders topic that is shorter than its owners have noted. It reads
// the stored positions up to storedUpTo; with kafka.Stable, it does not wait for an open transaction.
func (f *Flow) VerifyEnds(ctx context.Context, storedUpTo kafka.Bound) error {
	progress, err := f.readProgress(ctx, storedUpTo)
	if err != nil {
		return err
	}
	ends, err := f.NotedEnds(ctx, progress)
	if err != nil {
		return err
	}
	if err := changelog.CheckEnds(ctx, f.Client, f.Name.Table(), ends); err != nil || !f.Format().HasOrders() {
		return err
	}
	ends, err = f.NotedOrderEnds(ctx, progress)
	if err != nil {
		return err
	}
	return changelog.CheckEnds(ctx, f.Client, f.Name.Orders(), ends)
}

// ProveEnds refuses a history that no longer holds the last records that its owners have noted. A log that
// was cut short may have grown again, which VerifyEnds would not see. It proves all of the orders topic,
// and the partitions of the changelog that are chosen.
func (f *Flow) ProveEnds(ctx context.Context, isChosen func(partition int32) bool) error {
	progress, err := f.Progress(ctx)
	if err != nil {
		return err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), f.Input, f.Partitions)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		err := progress.NotedOrders(commit).Prove(ctx, f.Client, f.Name.Orders(), commit.Partition)
		if err == nil && isChosen(commit.Partition) {
			err = progress.NotedEnd(commit).Prove(ctx, f.Client, f.Name.Table(), commit.Partition)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
