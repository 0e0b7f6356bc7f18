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

// VerifyEnds refuses a changelog that is shorter than its owners have noted.
func (f *Flow) VerifyEnds(ctx context.Context, progress Progress) error {
	ends, err := f.NotedEnds(ctx, progress)
	if err != nil {
		return err
	}
	return changelog.CheckEnds(ctx, f.Client, f.Name.Table(), ends)
}

// VerifyEndsNow is VerifyEnds with the stored positions that can be read without
// waiting for an open transaction.
func (f *Flow) VerifyEndsNow(ctx context.Context) error {
	progress, err := f.readProgress(ctx, kafka.Stable)
	if err != nil {
		return err
	}
	return f.VerifyEnds(ctx, progress)
}
