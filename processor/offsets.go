package processor

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// offsetsEvery bounds how much is read twice after a crash. What is read twice
// is a duplicate, so this has no bearing on the stock.
const offsetsEvery = 50 * time.Millisecond

type place struct {
	topic     string
	partition int32
}

// An offsetCommitter stores the offsets of committed batches in the group.
type offsetCommitter struct {
	session *session

	mu       sync.Mutex
	finished map[place]int64

	// The rest belongs to one goroutine at a time.
	stored  map[place]kafka.Commit
	noNotes bool
	failing bool
}

func (c *offsetCommitter) advance(topic string, partition int32, next int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished == nil {
		c.finished = map[place]int64{}
	}
	c.finished[place{topic, partition}] = next
}

func (c *offsetCommitter) run() {
	s := c.session
	reporter := stormReporter{log: s.log}
	for kafka.Sleep(s.ctx, offsetsEvery) {
		now := time.Now()
		for _, p := range s.partitions {
			p.traffic.tick(now)
		}
		reporter.tick(now, s.partitions)
		c.commit(s.drain)
	}
}

// commit stores what has changed. A failure needs no more than the next try.
func (c *offsetCommitter) commit(ctx context.Context) {
	s := c.session
	c.mu.Lock()
	finished := maps.Clone(c.finished)
	c.mu.Unlock()
	var commits []kafka.Commit
	for at, offset := range finished {
		commit := kafka.Commit{Topic: at.topic, Partition: at.partition, Offset: offset}
		if at.topic == s.flow.Input && !c.noNotes {
			commit.Note = s.partitions[at.partition].traffic.note
		}
		if c.stored[at] != commit {
			commits = append(commits, commit)
		}
	}
	if len(commits) == 0 || ctx.Err() != nil {
		return
	}
	err := s.flow.Client.Commit(ctx, s.member, commits)
	switch {
	case err == nil:
		if c.failing = false; c.stored == nil {
			c.stored = map[place]kafka.Commit{}
		}
		for _, commit := range commits {
			c.stored[place{commit.Topic, commit.Partition}] = commit
		}
	case errors.Is(err, kerr.OffsetMetadataTooLarge):
		c.noNotes = true
	case errors.Is(err, kerr.RebalanceInProgress) || ctx.Err() != nil:
	default:
		s.metrics.commitFailures.Inc()
		if !c.failing {
			s.log.Warn("could not commit offsets; trying again", "error", err)
		}
		c.failing = true
	}
}

// loopRetention is how long a processed loop record is kept, for replays that
// are under way.
const loopRetention = time.Hour

// A loopTrim is the loop topic's committed offsets at one time.
type loopTrim struct {
	at        time.Time
	positions []flow.Position
}

// trimLoop deletes processed records from the loop topic, whose retention is
// off so that it can never drop one that is not.
func (s *session) trimLoop() {
	for s.trim.at.IsZero() || kafka.Sleep(s.ctx, time.Until(s.trim.at.Add(loopRetention))) {
		positions, err := s.flow.Positions(s.ctx, s.name.Loop())
		if err == nil {
			err = s.deleteProcessed(s.trim.positions, positions)
		}
		if s.ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Warn("could not trim the loop topic", "error", err)
		}
		s.trim = loopTrim{time.Now(), positions}
	}
}

func (s *session) deleteProcessed(then, now []flow.Position) error {
	var before kadm.Offsets
	for n, p := range then {
		if offset := min(p.Offset, now[n].Offset); s.partitions[p.Partition] != nil && offset > now[n].Start {
			before.AddOffset(p.Topic, p.Partition, offset, -1)
		}
	}
	if len(before) == 0 {
		return nil
	}
	deleted, err := s.flow.Client.Admin.DeleteRecords(s.ctx, before)
	return errors.Join(err, deleted.Error())
}
