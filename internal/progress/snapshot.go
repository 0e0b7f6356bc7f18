package progress

import (
	"context"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A Snapshot is the group's position in every partition of the input and the loop
// topic, also in those that do not answer. See Position.Known.
type Snapshot struct{ Input, Loop []Position }

// Known reports whether the position's Lag means anything. It does not if the partition
// gave no offsets, or if its log now ends before the group's offset.
func (p Position) Known() bool {
	return p.Start != kafka.Unknown && p.End != kafka.Unknown && p.Offset <= p.End
}

// TakeSnapshot is All for callers that report: a partition that is offline or
// missing does not hide the others. It reads every committed offset before any log's
// bounds, so the loop's ends cover all that was forwarded from the processed input.
func TakeSnapshot(ctx context.Context, f *flow.Flow) (Snapshot, error) {
	input, inputCommits, err := describeWithCommits(ctx, f, f.Input)
	if err != nil {
		return Snapshot{}, err
	}
	loop, loopCommits, err := describeWithCommits(ctx, f, f.Name.Loop())
	if err != nil {
		return Snapshot{}, err
	}
	// A silent broker uses up all of ctx, so no request may wait for another.
	var snapshot Snapshot
	var asking sync.WaitGroup
	asking.Go(func() { snapshot.Input = withBounds(ctx, f, input, inputCommits) })
	asking.Go(func() { snapshot.Loop = withBounds(ctx, f, loop, loopCommits) })
	asking.Wait()
	for p := range snapshot.Input {
		snapshot.Input[p].Floor = f.Floor(int32(p))
	}
	return snapshot, nil
}

// describeWithCommits takes a missing topic for one whose partitions have no leaders.
func describeWithCommits(ctx context.Context, f *flow.Flow, name string) (kafka.Topic, []kafka.Commit, error) {
	topic, err := f.Client.Topic(ctx, name)
	if kafka.Missing(err) {
		topic = kafka.Topic{Name: name, Partitions: f.Partitions}
	} else if err != nil {
		return topic, nil, err
	}
	commits, err := believedCommits(ctx, f, topic)
	return topic, commits, err
}

func withBounds(ctx context.Context, f *flow.Flow, topic kafka.Topic, commits []kafka.Commit) []Position {
	var starts, ends []int64
	var asking sync.WaitGroup
	asking.Go(func() { starts = f.Client.KnownOffsets(ctx, topic, kafka.Start) })
	asking.Go(func() { ends = f.Client.KnownOffsets(ctx, topic, kafka.End) })
	asking.Wait()
	positions := make([]Position, len(commits))
	for p, commit := range commits {
		positions[p] = Position{Commit: commit, Start: starts[p], End: ends[p]}
	}
	return positions
}

// Positions returns the input's positions and then the loop topic's.
func (s Snapshot) Positions() []Position { return slices.Concat(s.Input, s.Loop) }

// Lag adds up the lag of the known positions, and reports whether that is all of them.
func (s Snapshot) Lag() (lag int64, complete bool) {
	complete = len(s.Input) > 0
	for _, position := range s.Positions() {
		if position.Known() {
			lag += position.Lag()
		} else {
			complete = false
		}
	}
	return lag, complete
}
