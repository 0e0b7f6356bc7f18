package processor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/traffic"
)

// offsetsEvery bounds how much is read twice after a crash. What is read twice
// is a duplicate, so this has no bearing on the stock.
const offsetsEvery = 50 * time.Millisecond

// An offsetCommitter stores the offsets of committed batches in the group, with
// a note of each partition's traffic.
type offsetCommitter struct {
	session *session

	mu sync.Mutex
	// finished is how far each partition has read and committed. The group is told of no
	// offset past a parked record, so that a crash only reads it again.
	finished map[int32]flow.Position
	parked   map[int32]parkedAt

	// The rest belongs to one goroutine at a time.
	stored    map[int32]reported
	noTraffic bool
	noNotes   bool
	failing   bool
}

// reported is what the group is told of one partition.
type reported struct {
	flow.Position
	traffic string
	// These are zero unless that offset stays at a parked record.
	inputReadTo, loopReadTo int64
}

// parkedAt has the first parked record of each topic, if there is one.
type parkedAt struct{ input, loop *kafka.Cursor }

// holdBack moves a cursor back to a parked record, and returns where it was.
func holdBack(at, parked *kafka.Cursor) (readTo int64) {
	if parked == nil || parked.Offset >= at.Offset {
		return 0
	}
	readTo, *at = at.Offset, *parked
	return readTo
}

// begin sets the position from which a partition carries on.
func (c *offsetCommitter) begin(position flow.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if position.Passed.Offset <= position.Input.Offset {
		position.Passed = kafka.Cursor{}
	}
	c.finished[position.Partition] = position
	delete(c.parked, position.Partition)
}

// checkpoints are after a batch's last record in each history, or zero where it has none.
type checkpoints struct{ changelog, orders changelog.Checkpoint }

// advance moves a partition's position past a chunk whose work is committed.
func (c *offsetCommitter) advance(chunk kafka.Chunk, written checkpoints, parked parkedAt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parked[chunk.Partition] = parked
	position := c.finished[chunk.Partition]
	switch chunk.Topic {
	case "": // due work has read nothing
	case c.session.flow.Input:
		if chunk.Next >= position.Passed.Offset {
			position.Passed = kafka.Cursor{}
		}
		position.Input = chunk.Cursor()
	default:
		position.Loop = chunk.Cursor()
	}
	position.Changelog = cmp.Or(written.changelog, position.Changelog)
	position.Orders = cmp.Or(written.orders, position.Orders)
	c.finished[chunk.Partition] = position
}

// forgetPassed is for an input partition that no longer holds what was processed before.
func (c *offsetCommitter) forgetPassed(partition int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	position := c.finished[partition]
	position.Passed = kafka.Cursor{}
	c.finished[partition] = position
}

// readPositions returns how far the partitions that have begun have read, parked records included.
func (c *offsetCommitter) readPositions() map[int32]flow.Position {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.finished)
}

// reports returns what the group may be told of the partitions that have begun.
func (c *offsetCommitter) reports() (all []reported) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for partition, position := range c.finished {
		report := reported{Position: position}
		report.inputReadTo = holdBack(&report.Input, c.parked[partition].input)
		report.loopReadTo = holdBack(&report.Loop, c.parked[partition].loop)
		all = append(all, report)
	}
	return all
}

// positions returns where the partitions that have begun would carry on.
func (c *offsetCommitter) positions() (all []flow.Position) {
	for _, report := range c.reports() {
		all = append(all, report.Position)
	}
	return all
}

func (c *offsetCommitter) run() {
	s := c.session
	reporter := traffic.Reporter{Log: s.log}
	for clock.Sleep(s.ctx, offsetsEvery) {
		now := time.Now()
		var all traffic.Note
		for _, p := range s.processing() {
			p.traffic.Tick(now)
			note, _ := p.traffic.Latest()
			all.Add(note)
		}
		reporter.Observe(now, all)
		c.commit(s.committing)
	}
}

// changed returns the positions and notes that the group does not have yet.
func (c *offsetCommitter) changed() (changes []reported) {
	for _, latest := range c.reports() {
		if !c.noTraffic {
			_, latest.traffic = c.session.partitions[latest.Partition].Load().traffic.Latest()
		}
		if stored, ok := c.stored[latest.Partition]; !ok || stored != latest {
			changes = append(changes, latest)
		}
	}
	return changes
}

func (c *offsetCommitter) commitsOf(changes []reported) (commits []kafka.Commit) {
	f := c.session.flow
	add := func(topic string, partition int32, at kafka.Cursor, note string) {
		if c.noNotes {
			note = ""
		}
		commits = append(commits, kafka.Commit{
			Topic: topic, Partition: partition, Offset: at.Offset, Epoch: at.Epoch, HasEpoch: true, Note: note,
		})
	}
	for _, change := range changes {
		add(f.Input, change.Partition, change.Input, change.InputNote(change.traffic, change.inputReadTo))
		stored := c.stored[change.Partition]
		hasMoved := stored.Loop != change.Loop || stored.loopReadTo != change.loopReadTo
		// An input partition that was added later has no loop partition, and so no LoopID.
		if change.LoopID != "" && (hasMoved || stored.LoopID != change.LoopID) {
			add(f.Name.Loop(), change.Partition, change.Loop, change.LoopNote(change.loopReadTo))
		}
	}
	return commits
}

// commit stores what has changed. A failure needs no more than the next try.
func (c *offsetCommitter) commit(ctx context.Context) {
	s := c.session
	changes := c.changed()
	if len(changes) == 0 || ctx.Err() != nil {
		return
	}
	err := s.flow.Client.Commit(ctx, s.member, c.commitsOf(changes))
	switch {
	case err == nil:
		c.failing = false
		for _, change := range changes {
			c.stored[change.Partition] = change
		}
	case errors.Is(err, kafka.ErrNoteTooLarge): // the traffic goes first, and then the stamps
		c.noNotes, c.noTraffic = c.noTraffic, true
	case errors.Is(err, kafka.ErrRebalancing) || ctx.Err() != nil:
	default:
		s.metrics.commitFailures.Inc()
		if !c.failing {
			s.log.Warn("could not commit offsets; trying again", "error", err)
		}
		c.failing = true
	}
}
