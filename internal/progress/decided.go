package progress

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Decided is a point in the input before which every record has a committed outcome.
type Decided struct {
	// Input has an offset for each input partition.
	Input []int64
	// Changelog and Orders are how far the owners say that they have written each of the flow's
	// partitions. A log that ends sooner has lost some of those outcomes.
	Changelog, Orders []int64
}

var errRecordsLost = errors.New("the input or the loop topic has lost records, and the owners have yet to go back")

// AwaitDecided returns how far the owners are through the input now, once they have also decided
// all that they forwarded from there. It believes only offsets that an owner has stamped or stored.
func AwaitDecided(ctx context.Context, f *flow.Flow) (Decided, error) {
	first, err := readOwners(ctx, f)
	if err != nil {
		return Decided{}, err
	}
	loopEnds, err := f.Client.Offsets(ctx, f.Name.Loop(), f.Partitions, kafka.End)
	if err != nil {
		return Decided{}, err
	}
	for {
		now, err := readOwners(ctx, f)
		switch {
		case err != nil:
			return Decided{}, err
		case now.rereads != first.rereads || now.loopID != first.loopID:
			return Decided{}, errRecordsLost
		case now.havePassed(loopEnds):
			now.Input = first.Input
			return now.Decided, nil
		}
		if !clock.Sleep(ctx, time.Second) {
			return Decided{}, context.Cause(ctx)
		}
	}
}

// owners is what the owners of all partitions have said of their work.
type owners struct {
	Decided
	loop    []kafka.Cursor
	loopID  string
	rereads int
}

func (o *owners) havePassed(loopEnds []int64) bool {
	for p, end := range loopEnds {
		if o.loop[p].Offset < end {
			return false
		}
	}
	return true
}

func readOwners(ctx context.Context, f *flow.Flow) (*owners, error) {
	stored, err := f.Progress(ctx)
	if err != nil {
		return nil, err
	}
	o := &owners{rereads: len(stored.Rereads)}
	if err := o.readInput(ctx, f, stored); err != nil {
		return nil, err
	}
	return o, o.readLoop(ctx, f, stored)
}

func (o *owners) readInput(ctx context.Context, f *flow.Flow, stored flow.Progress) error {
	topic, commits, err := describeCommitted(ctx, f, f.Input)
	if err != nil {
		return err
	}
	cursors := make([]kafka.Cursor, len(commits))
	for p, commit := range commits {
		position := f.StoredPosition(stored, commit.Partition)
		if stamp, stamped := flow.StampOf(commit); stamped {
			position.Input, position.Rereads = commit.Cursor(), *stamp.Rereads
		}
		floor := f.Floor(commit.Partition)
		if position.Rereads < o.rereads && position.Input.Offset > floor {
			return errRecordsLost
		}
		cursors[p] = position.Input
		o.Input = append(o.Input, max(position.Input.Offset, floor))
		if commit.Partition < f.Partitions {
			o.Changelog = append(o.Changelog, stored.NotedEnd(commit).Position)
			o.Orders = append(o.Orders, stored.NotedOrders(commit).Position)
		}
	}
	if flow.IsAnotherTopic(topic, f.InputID) {
		return errRecordsLost
	}
	return checkUncut(ctx, f, topic, cursors)
}

func (o *owners) readLoop(ctx context.Context, f *flow.Flow, stored flow.Progress) error {
	topic, commits, err := describeCommitted(ctx, f, f.Name.Loop())
	if err != nil {
		return err
	}
	if topic.Partitions != f.Partitions {
		return errRecordsLost
	}
	o.loopID = flow.TopicID(topic)
	for _, commit := range commits {
		position := f.StoredPosition(stored, commit.Partition)
		if stamp, stamped := flow.StampOf(commit); stamped {
			position.Loop, position.LoopID = commit.Cursor(), stamp.LoopID
		}
		if position.LoopID != "" && flow.IsAnotherTopic(topic, position.LoopID) {
			return errRecordsLost
		}
		o.loop = append(o.loop, position.Loop)
	}
	return checkUncut(ctx, f, topic, o.loop)
}

func describeCommitted(ctx context.Context, f *flow.Flow, name string) (kafka.Topic, []kafka.Commit, error) {
	topic, err := f.Client.Topic(ctx, name)
	if err != nil {
		return topic, nil, err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), name, topic.Partitions)
	return topic, commits, err
}

func checkUncut(ctx context.Context, f *flow.Flow, topic kafka.Topic, cursors []kafka.Cursor) error {
	cuts, err := f.Client.Cuts(ctx, topic, cursors)
	if len(cuts) > 0 {
		return errRecordsLost
	}
	return err
}
