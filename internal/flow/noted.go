package flow

import (
	"context"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
)

// NotedEnd returns how far a partition's owners are known to have written its changelog,
// given the group's offset in the input.
func (progress Progress) NotedEnd(commit kafka.Commit) changelog.Checkpoint {
	stored := progress.Positions[commit.Partition].Changelog
	if stamp, _ := StampOf(commit); stamp.Changelog.Position > stored.Position {
		return stamp.Changelog
	}
	return stored
}

// NotedEnds returns NotedEnd for each changelog partition.
func (f *Flow) NotedEnds(ctx context.Context, progress Progress) (map[int32]changelog.Checkpoint, error) {
	commits, err := f.Client.Committed(ctx, f.Name.Group(), f.Input, f.Partitions)
	ends := map[int32]changelog.Checkpoint{}
	for _, commit := range commits {
		ends[commit.Partition] = progress.NotedEnd(commit)
	}
	return ends, err
}

// VerifyEnds refuses a changelog that is shorter than its owners have noted. It reads the stored
// positions up to storedUpTo; with kafka.Stable, it does not wait for an open transaction.
func (f *Flow) VerifyEnds(ctx context.Context, storedUpTo kafka.Bound) error {
	progress, err := f.readProgress(ctx, storedUpTo)
	if err != nil {
		return err
	}
	ends, err := f.NotedEnds(ctx, progress)
	if err != nil {
		return err
	}
	return changelog.CheckEnds(ctx, f.Client, f.Name.Table(), ends)
}
