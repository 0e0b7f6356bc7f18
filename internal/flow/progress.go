package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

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
func (p Position) Lag() int64 { return max(0, p.End-max(p.Next(), p.Start)) }

// Positions returns the group's position in every partition of the input or
// the loop topic. It reads the committed offsets before the log's bounds.
func (f *Flow) Positions(ctx context.Context, topic string) ([]Position, error) {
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

// AllPositions returns the input's positions and then the loop topic's.
func (f *Flow) AllPositions(ctx context.Context) ([]Position, error) {
	input, err := f.Positions(ctx, f.Input)
	if err != nil {
		return nil, err
	}
	loop, err := f.Positions(ctx, f.Name.Loop())
	return append(input, loop...), err
}

// Await returns once everything that is in the given topics now has been
// processed, one topic after the other. It reports the records left as it waits.
func (f *Flow) Await(ctx context.Context, report func(left int64), topics ...string) error {
	for _, topic := range topics {
		targets, err := f.Positions(ctx, topic)
		if err != nil {
			return err
		}
		for {
			var left int64
			for _, target := range targets {
				left += target.Lag()
			}
			if left == 0 {
				break
			}
			report(left)
			if !kafka.Sleep(ctx, 25*time.Millisecond) {
				return context.Cause(ctx)
			}
			commits, err := f.Client.Committed(ctx, f.Name.Group(), topic, int32(len(targets)))
			if err != nil {
				return err
			}
			for p := range targets {
				targets[p].Commit = commits[p]
			}
		}
	}
	return nil
}

// A Member is a running processor and the input partitions that it owns.
type Member struct {
	Name       string
	Partitions []int32
}

// Members returns the members of a flow's consumer group.
func Members(ctx context.Context, cl *kafka.Client, name Name) (members []Member, err error) {
	var group kadm.DescribedGroup
	err = kafka.Retry(ctx, func() error {
		groups, err := cl.Admin.DescribeGroups(ctx, name.Group())
		if group = groups[name.Group()]; err == nil && !errors.Is(group.Err, kerr.GroupIDNotFound) {
			return group.Err
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("describe group %s: %w", name.Group(), err)
	}
	for _, m := range group.Members {
		member := Member{Name: m.ClientID}
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assigned.Topics {
				if t.Topic != name.Loop() {
					member.Partitions = slices.Concat(member.Partitions, t.Partitions)
				}
			}
		}
		members = append(members, member)
	}
	return members, nil
}
