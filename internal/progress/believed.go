package progress

import (
	"context"
	"slices"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// believedCommits returns the group's offsets in a topic, less any that an owner would go
// back from: those in a log that was cut short, and those that another tool moved forward.
// Until an owner has done so, they would pass unprocessed records for processed.
func believedCommits(ctx context.Context, f *flow.Flow, topic kafka.Topic) ([]kafka.Commit, error) {
	commits, err := f.Client.Committed(ctx, f.Name.Group(), topic.Name, topic.Partitions)
	if err != nil {
		return nil, err
	}
	if err := undoForwardMoves(ctx, f, commits); err != nil {
		return nil, err
	}
	cursors := make([]kafka.Cursor, len(commits))
	for p, commit := range commits {
		cursors[p] = commit.Cursor()
	}
	// A leader that does not answer gives no bounds either, which leaves the lag unknown.
	cuts, _ := f.Client.Cuts(ctx, topic, cursors)
	for _, cut := range cuts {
		commits[cut.Partition].Offset = min(cut.Kept, max(0, cut.Read.Offset-1))
	}
	return commits, nil
}

func undoForwardMoves(ctx context.Context, f *flow.Flow, commits []kafka.Commit) error {
	isForeign := func(commit kafka.Commit) bool {
		_, stamped := flow.StampOf(commit)
		return commit.Offset > 0 && !stamped
	}
	if f.Format() == ledger.Format1 || !slices.ContainsFunc(commits, isForeign) {
		return nil
	}
	// A running owner's offsets are true, even on a broker that allows no room for its stamp.
	members, err := f.Client.Members(ctx, f.Name.Group())
	if err != nil || len(members) > 0 {
		return err
	}
	stored, err := f.Progress(ctx)
	if err != nil {
		return err
	}
	for i, commit := range commits {
		if f.MovedForward(stored, commit) {
			commits[i].Offset = f.StoredPosition(stored, commit.Partition).In(f, commit.Topic).Offset
		}
	}
	return nil
}
