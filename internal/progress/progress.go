// Package progress says how far the processors are through a flow, and who they are.
package progress

import (
	"context"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A Position is how far the processors are through one partition.
type Position struct {
	kafka.Commit // its Offset is -1 if the group has none
	// Floor is the first offset that counts; Start and End bound the log.
	Floor, Start, End int64
}

// Next is the first offset that still has to be processed, if the log has it.
func (p Position) Next() int64 { return max(p.Offset, p.Floor) }

// Lag is the work left. Processors commit past transaction markers, so it is
// zero when they are idle.
func (p Position) Lag() int64 {
	if p.Offset < 0 {
		return max(0, p.End-max(p.Floor, p.Start))
	}
	// Records that were deleted unread are work too, until an owner has recorded their loss.
	return max(0, p.End-p.Next())
}

// In returns the group's position in every partition of the input or
// the loop topic. It reads the committed offsets before the log's bounds.
func In(ctx context.Context, f *flow.Flow, topic string) ([]Position, error) {
	t, err := f.Client.Topic(ctx, topic)
	if err != nil {
		return nil, err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), topic, t.Partitions)
	if err != nil {
		return nil, err
	}
	spans, err := f.Client.Spans(ctx, topic, kafka.End)
	if err != nil {
		return nil, err
	}
	positions := make([]Position, min(len(commits), len(spans)))
	for p := range positions {
		positions[p] = Position{Commit: commits[p], Start: spans[p].From, End: spans[p].To}
		if topic == f.Input {
			positions[p].Floor = f.Floor(int32(p))
		}
	}
	return positions, nil
}

// All returns the input's positions and then the loop topic's.
func All(ctx context.Context, f *flow.Flow) ([]Position, error) {
	input, err := In(ctx, f, f.Input)
	if err != nil {
		return nil, err
	}
	loop, err := In(ctx, f, f.Name.Loop())
	return append(input, loop...), err
}

// Await returns once everything that is in the given topics now has been
// processed, one topic after the other. It reports the records left as it waits.
func Await(ctx context.Context, f *flow.Flow, report func(left int64), topics ...string) error {
	for _, topic := range topics {
		if err := awaitTopic(ctx, f, topic, report); err != nil {
			return err
		}
	}
	return nil
}

func awaitTopic(ctx context.Context, f *flow.Flow, topic string, report func(left int64)) error {
	targets, err := In(ctx, f, topic)
	if err != nil {
		return err
	}
	for {
		described, err := f.Client.Topic(ctx, topic)
		if err != nil {
			return err
		}
		commits, err := believedCommits(ctx, f, described)
		if err != nil {
			return err
		}
		for p := range min(len(targets), len(commits)) {
			targets[p].Commit = commits[p]
		}
		if totalLag(targets) == 0 {
			return nil
		}
		report(totalLag(targets))
		if !clock.Sleep(ctx, 25*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

func totalLag(positions []Position) (lag int64) {
	for _, p := range positions {
		lag += p.Lag()
	}
	return lag
}

// A Member is a running processor and the input partitions that it owns.
type Member struct {
	Name       string
	Partitions []int32
}

// Members returns the members of a flow's consumer group.
func Members(ctx context.Context, cl *kafka.Client, name flow.Name) ([]Member, error) {
	described, err := cl.Members(ctx, name.Group())
	members := make([]Member, len(described))
	for i, m := range described {
		members[i].Name = m.Name
		for topic, partitions := range m.Assigned {
			if topic != name.Loop() {
				members[i].Partitions = slices.Concat(members[i].Partitions, partitions)
			}
		}
	}
	return members, err
}
