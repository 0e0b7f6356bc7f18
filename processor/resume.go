package processor

import (
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A resumption is where a partition carries on.
type resumption struct {
	flow.Position
	// inputSure and loopSure say that nothing past that cursor has been processed.
	inputSure, loopSure bool
}

// resumption weighs the group's offsets against the stored position. Reading again
// gives only duplicates, so in doubt it goes back.
func (all *facts) resumption(partition int32) resumption {
	f := all.flow
	stored := f.StoredPosition(all.progress, partition)
	r := resumption{Position: stored}
	commit := all.inputCommits[partition]
	r.Input, r.inputSure = all.believed(commit, stored.Input)
	// Only a log that was cut can take an owner below the floor, and its position is then stored at once.
	floor := min(f.Floor(partition), stored.Input.Offset)
	switch s, stamped := flow.StampOf(commit); {
	case stamped && commit.Offset >= floor:
		r.Rereads, r.Passed = *s.Rereads, s.Passed
	case stamped: // if there was a cut, the stored cursor finds it again
		r.Input, r.inputSure = stored.Input, false
	default:
		r.Passed = further(stored.Passed, stored.Input)
		if commit.Offset < floor { // also if there is none: deleting the offsets is a way to rewind
			r.Input = kafka.CursorAt(floor)
		}
	}
	r.Changelog = all.progress.NotedEnd(commit)
	if partition < f.Partitions {
		commit = all.loopCommits[partition]
		r.Loop, r.loopSure = all.believed(commit, stored.Loop)
		if s, stamped := flow.StampOf(commit); stamped {
			r.LoopID = s.LoopID
		}
	}
	return r
}

// believed returns the group's offset, unless there is none, or another tool has moved it forward.
func (all *facts) believed(commit kafka.Commit, stored kafka.Cursor) (at kafka.Cursor, isCommit bool) {
	if commit.Offset < 0 || all.flow.MovedForward(all.progress, commit) {
		return stored, false
	}
	return commit.Cursor(), true
}

func further(a, b kafka.Cursor) kafka.Cursor {
	if a.Offset > b.Offset {
		return a
	}
	return b
}

// reread goes back to the floor if that has been ordered since this reading began.
func (r *resumption) reread(orders int, floor int64) {
	if r.Rereads == orders {
		return
	}
	r.Rereads = orders
	r.Passed = further(r.Passed, r.Input)
	r.Input = kafka.CursorAt(min(floor, r.Input.Offset))
}

var errEarlierIDsLost = errors.New(
	"the loop topic is new, and lacks the ids from before the flow's start: run `stockledger init`")

// resume settles where the partition carries on, and returns the feeds that read from there.
func (p *partition) resume() ([]*feed, error) {
	all := p.facts
	if p.number >= all.input.Partitions || all.loop.Partitions < p.flow.Partitions {
		const problem = "the broker does not list all the partitions of %s and %s"
		return nil, fmt.Errorf(problem, all.input.Name, all.loop.Name)
	}
	if p.flow.EarlierIDsAreLost(all.loop) {
		return nil, errEarlierIDsLost
	}
	r := all.resumption(p.number)
	// The offsets pass events whose entries a cut changelog no longer has.
	if err := r.Changelog.Prove(p.ctx, p.flow.Client, p.changelogTopic, p.number); err != nil {
		return nil, err
	}
	var err error
	r.Orders, err = p.resumeOrders(all.progress.NotedOrders(all.inputCommits[p.number]))
	if err != nil {
		return nil, err
	}
	if commit := all.inputCommits[p.number]; commit.Offset > r.Input.Offset {
		p.log.Warn("the group's offset was moved forward; going back so that no input is skipped",
			"from", commit.Offset, "to", r.Input.Offset)
	}
	orders := len(all.progress.Rereads)
	if r.LoopID != "" && flow.IsAnotherTopic(all.loop, r.LoopID) {
		cause := flow.TopicID(all.loop)
		lost := kafka.Span{Topic: all.loop.Name, Partition: p.number, To: r.Loop.Offset}
		if err := p.loseLoop(evidence.Loss{Span: lost, Cause: evidence.Recreated}, cause); err != nil {
			return nil, err
		}
		if !all.progress.Rereads[cause] {
			orders++
		}
		r.Loop = kafka.CursorAt(0)
	}
	r.reread(orders, p.flow.Floor(p.number))

	input := &feed{partition: p, topic: all.input, at: r.Input, sure: r.inputSure, passed: r.Passed}
	if p.store == nil {
		p.session.offsets.begin(r.Position)
		return []*feed{input}, nil
	}
	r.LoopID = flow.TopicID(all.loop)
	r.Changelog = p.store.Checkpoint()
	p.session.offsets.begin(r.Position)
	loop := &feed{partition: p, topic: all.loop, at: r.Loop, sure: r.loopSure}
	// The earlier ids, and what an earlier flow left undecided, are in the loop topic and came before all input.
	if p.flow.KnowsEarlierIDs || p.flow.Lineage != nil {
		loop.caughtUp = make(chan struct{})
		input.waitFor = loop.caughtUp
	}
	return []*feed{input, loop}, nil
}

// loseLoop records that the loop topic has lost records. Events that were on their
// way to their owner may be among them, so every owner forwards its input again.
func (p *partition) loseLoop(loss evidence.Loss, cause string) error {
	if err := p.flow.OrderReread(p.ctx, cause); err != nil {
		return err
	}
	p.log.Error("the loop topic has lost records, so the input is read again; see docs/runbook.md#input-lost",
		"cause", loss.Cause)
	return evidence.StoreLoss(p.ctx, p.flow, loss)
}
