package processor

import (
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

// newFollower returns a reader of the owned partitions, from the group's offsets.
func (s *session) newFollower() (func() error, error) {
	positions, err := progress.All(s.ctx, s.flow)
	if err != nil {
		return nil, err
	}
	starts := map[topicPartition]int64{}
	for _, position := range positions {
		if s.partitions[position.Partition] == nil {
			continue
		}
		start, err := s.resumeAt(position)
		if err != nil {
			return nil, err
		}
		starts[topicPartition{topic: position.Topic, partition: position.Partition}] = start
	}
	follower, err := kafka.NewFollower(s.config.Kafka)
	if err != nil {
		return nil, err
	}
	for at, offset := range starts {
		s.offsets.advance(at.topic, at.partition, offset)
	}
	return func() error {
		defer follower.Close()
		var reading sync.WaitGroup
		for at, offset := range starts {
			reading.Go(func() {
				s.check(follower.Follow(s.ctx, kafka.Subscription{
					Topic: kafka.Topic{Name: at.topic}, Partition: at.partition,
					From: kafka.Cursor{Offset: offset, Epoch: kafka.NoEpoch}, Visit: s.dispatch,
				}))
			})
		}
		reading.Wait()
		return nil
	}, nil
}

// resumeAt returns the offset to read from, after recording any records that
// were deleted unread.
func (s *session) resumeAt(p progress.Position) (int64, error) {
	next, committed := p.Next(), p.Offset >= 0
	switch {
	case next > p.End:
		// The log was cut short and may have grown again, so all of it is read.
		s.log.Warn("the committed offset is past the end of the log; reading the partition again",
			"topic", p.Topic, "partition", p.Partition)
		return max(p.Start, min(p.Floor, p.End)), nil
	case next >= p.Start:
		return next, nil
	case !committed && p.Topic != s.flow.Input: // the head that trimLoop deletes is processed
		return p.Start, nil
	}
	lost := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: next, To: p.Start}
	if err := evidence.StoreLoss(s.ctx, s.flow, evidence.Loss{Span: lost, Certain: committed}); err != nil {
		return 0, err
	}
	s.metrics.lost.Add(float64(lost.To - lost.From))
	s.log.Error("records were deleted before they were processed; see docs/runbook.md#input-lost",
		"topic", lost.Topic, "partition", lost.Partition, "from", lost.From, "to", lost.To, "certain", committed)
	return p.Start, nil
}

// dispatch hands a chunk to its partition in batches, as soon as there is memory
// for each. A chunk of no records still moves the offset.
func (s *session) dispatch(chunk kafka.Chunk) error {
	fetchedAt := time.Now()
	for len(chunk.Records) > maxBatchRecords {
		head := chunk
		head.Records, chunk.Records = chunk.Records[:maxBatchRecords], chunk.Records[maxBatchRecords:]
		head.Next = chunk.Records[0].Offset
		if err := s.dispatchBatch(head, fetchedAt); err != nil {
			return err
		}
	}
	return s.dispatchBatch(chunk, fetchedAt)
}

func (s *session) dispatchBatch(chunk kafka.Chunk, fetchedAt time.Time) error {
	weight := min(weigh(chunk.Records), s.budgetBytes)
	if err := s.budget.Acquire(s.ctx, weight); err != nil {
		return err
	}
	b := batches.Get().(*batch)
	b.Chunk, b.weight, b.fetchedAt = chunk, weight, fetchedAt
	s.partitions[chunk.Partition].enqueue(b)
	return s.ctx.Err()
}
