package processor

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/traffic"
)

// offsetsEvery bounds how much is read twice after a crash. What is read twice
// is a duplicate, so this has no bearing on the stock.
const offsetsEvery = 50 * time.Millisecond

type topicPartition struct {
	topic     string
	partition int32
}

// An offsetCommitter stores the offsets of committed batches in the group, with
// a note of each partition's traffic.
type offsetCommitter struct {
	session *session

	mu       sync.Mutex
	finished map[topicPartition]int64

	// The rest belongs to one goroutine at a time.
	stored  map[topicPartition]kafka.Commit
	noNotes bool
	failing bool
}

func newOffsetCommitter(s *session) offsetCommitter {
	return offsetCommitter{session: s, finished: map[topicPartition]int64{}, stored: map[topicPartition]kafka.Commit{}}
}

func (c *offsetCommitter) advance(topic string, partition int32, next int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished[topicPartition{topic: topic, partition: partition}] = next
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
		c.commit(s.committing)
	}
}

// changed returns the offsets and notes that the group does not have yet.
func (c *offsetCommitter) changed() (commits []kafka.Commit) {
	c.mu.Lock()
	finished := maps.Clone(c.finished)
	c.mu.Unlock()
	for at, offset := range finished {
		commit := kafka.Commit{Topic: at.topic, Partition: at.partition, Offset: offset}
		if at.topic == c.session.flow.Input && !c.noNotes {
			_, commit.Note = c.session.partitions[at.partition].traffic.Latest()
		}
		if c.stored[at] != commit {
			commits = append(commits, commit)
		}
	}
	return commits
}

// commit stores what has changed. A failure needs no more than the next try.
func (c *offsetCommitter) commit(ctx context.Context) {
	s := c.session
	commits := c.changed()
	if len(commits) == 0 || ctx.Err() != nil {
		return
	}
	err := s.flow.Client.Commit(ctx, s.member, commits)
	switch {
	case err == nil:
		c.failing = false
		for _, commit := range commits {
			c.stored[topicPartition{topic: commit.Topic, partition: commit.Partition}] = commit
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
