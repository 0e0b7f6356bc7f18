package processor

import (
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

// channelSize is how many messages may wait between two steps of Goka.
const channelSize = 512

// startFeeding starts to read the owned partitions from the group's offsets.
func (s *session) startFeeding() error {
	positions, err := progress.All(s.ctx, s.flow)
	if err != nil {
		return err
	}
	positions = slices.DeleteFunc(positions, func(p progress.Position) bool { return s.partitions[p.Partition] == nil })
	for i, position := range positions {
		if positions[i].Offset, err = s.resumeAt(position); err != nil {
			return err
		}
	}
	follower, err := kafka.NewFollower(s.config.Kafka)
	if err != nil {
		return err
	}
	for _, position := range positions {
		follower.Add(position.Topic, position.Partition, position.Offset)
		s.offsets.advance(position.Topic, position.Partition, position.Offset)
	}
	for _, p := range s.partitions {
		s.workers.Go(p.prepareBatches)
	}
	s.workers.Go(func() { s.check(follower.Run(s.ctx, s.dispatch)) })
	s.workers.Go(s.offsets.run)
	s.workers.Go(s.trimLoop)
	if s.config.DedupeRetention > 0 {
		s.workers.Go(s.sweep)
	}
	return nil
}

// resumeAt returns the offset to read from, after recording any records that
// were deleted unread.
func (s *session) resumeAt(p progress.Position) (int64, error) {
	next, committed := p.Next(), p.Offset >= 0
	switch {
	case next > p.End:
		// The log was cut short and may have grown again, so all of it is read.
		s.log.Warn("the committed offset is past the end of the log; reading the partition again", "topic", p.Topic, "partition", p.Partition)
		return max(p.Start, min(p.Floor, p.End)), nil
	case next >= p.Start:
		return next, nil
	case !committed && p.Topic != s.flow.Input: // the head that trimLoop deletes is processed
		return p.Start, nil
	}
	lost := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: next, To: p.Start}
	if err := evidence.StoreLoss(s.ctx, s.flow, lost, committed); err != nil {
		return 0, err
	}
	s.metrics.lost.Add(float64(lost.To - lost.From))
	s.log.Error("records were deleted before they were processed; see docs/runbook.md#input-lost",
		"topic", lost.Topic, "partition", lost.Partition, "from", lost.From, "to", lost.To, "certain", committed)
	return p.Start, nil
}

// dispatch hands a chunk to its partition, as soon as there is memory for it.
func (s *session) dispatch(chunk kafka.Chunk) error {
	for rest, fetched := chunk.Records, time.Now(); ; {
		b := batches.Get().(*batch)
		b.Chunk, b.fetched = chunk, fetched
		n := min(len(rest), maxBatchRecords)
		if b.Records, rest = rest[:n], rest[n:]; len(rest) > 0 {
			b.Next = rest[0].Offset
		}
		b.weight = min(weigh(b.Records), s.budgetBytes())
		if err := s.budget.Acquire(s.ctx, b.weight); err != nil {
			return err
		}
		if !s.partitions[chunk.Partition].enqueue(b) || len(rest) == 0 {
			return s.ctx.Err()
		}
	}
}

func (p *partition) enqueue(b *batch) bool {
	p.coming.Add(1)
	select {
	case p.fetched <- b:
		return true
	case <-p.session.ctx.Done():
		return false
	}
}

// prepareBatches decodes the partition's batches and passes them to Goka.
func (p *partition) prepareBatches() {
	ctx := p.session.ctx
	for {
		var b *batch
		select {
		case b = <-p.fetched:
		case <-ctx.Done():
			return
		}
		if err := p.prepare(b); err != nil {
			p.session.fail(err)
			return
		}
		messages := b.messages
		select {
		case p.prepared <- b:
		case <-ctx.Done():
			return
		}
		for i := range messages {
			select {
			case p.messages <- &messages[i]: // several times cheaper than the select below
				continue
			default:
			}
			select {
			case p.messages <- &messages[i]:
			case <-ctx.Done():
				return
			}
		}
	}
}
