package processor

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/traffic"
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
	reporter := traffic.Reporter{Log: s.log}
	for clock.Sleep(s.ctx, offsetsEvery) {
		now := time.Now()
		var all traffic.Note
		for _, p := range s.partitions {
			p.traffic.Tick(now)
			note, _ := p.traffic.Latest()
			all.Add(note)
		}
		reporter.Observe(now, all)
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
			_, commit.Note = s.partitions[at.partition].traffic.Latest()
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
	case errors.Is(err, kafka.ErrNoteTooLarge):
		c.noNotes = true
	case errors.Is(err, kafka.ErrRebalancing) || ctx.Err() != nil:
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
	positions []progress.Position
}

// trimLoop deletes processed records from the loop topic, whose retention is
// off so that it can never drop one that is not.
func (s *session) trimLoop() {
	for s.trim.at.IsZero() || clock.Sleep(s.ctx, time.Until(s.trim.at.Add(loopRetention))) {
		positions, err := progress.In(s.ctx, s.flow, s.name.Loop())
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

func (s *session) deleteProcessed(then, now []progress.Position) error {
	var heads []kafka.Span
	for n, p := range then {
		if offset := min(p.Offset, now[n].Offset); s.partitions[p.Partition] != nil && offset > now[n].Start {
			heads = append(heads, kafka.Span{Topic: p.Topic, Partition: p.Partition, To: offset})
		}
	}
	return s.flow.Client.DeleteHeads(s.ctx, heads)
}
