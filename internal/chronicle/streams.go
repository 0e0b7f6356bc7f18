package chronicle

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Topics are those of a cluster, or the copies of them in a server's folder.
type Topics interface {
	Spans(ctx context.Context, topic string, end kafka.Bound) ([]kafka.Span, error)
	Scan(ctx context.Context, span kafka.Span, visit func(kafka.Chunk) error) error
}

// A TopicStream reads a span of a topic.
type TopicStream struct {
	Topics Topics
	// Rest is what is left to read.
	Rest kafka.Span
	// Check, if set, may refuse a chunk.
	Check func(kafka.Chunk) error
	// Add puts a record's line in a batch, if it has one.
	Add func(*Batch, *kafka.Record) error
}

var errBatchFull = errors.New("the batch is full")

// Fill implements Stream. It stops between chunks if it can, since the rest of a chunk has to be unpacked again.
func (s *TopicStream) Fill(ctx context.Context, batch *Batch, maxBytes int) error {
	if s.Rest.From >= s.Rest.To {
		return nil
	}
	err := s.Topics.Scan(ctx, s.Rest, func(chunk kafka.Chunk) error {
		if s.Check != nil {
			if err := s.Check(chunk); err != nil {
				return err
			}
		}
		for _, record := range chunk.Records {
			if batch.size() >= maxBytes {
				s.Rest.From = record.Offset
				return errBatchFull
			}
			if err := s.Add(batch, record); err != nil {
				return err
			}
		}
		s.Rest.From = chunk.Next
		if batch.size() >= maxBytes/2 {
			return errBatchFull
		}
		return nil
	})
	if errors.Is(err, errBatchFull) {
		return nil
	}
	s.Rest.From = s.Rest.To
	return err
}

// Close implements Stream.
func (*TopicStream) Close() {}

// An exportStream reads one log of an export.
type exportStream struct {
	*archive.Reader
	lines int64
}

// Fill implements Stream.
func (s *exportStream) Fill(ctx context.Context, batch *Batch, maxBytes int) error {
	const fitsInCache = 512 << 10
	for batch.size() < min(maxBytes, fitsInCache) {
		value, found, err := s.Next()
		if !found {
			return err
		}
		s.lines++
		batch.Add(Line{Value: value, Offset: s.lines, Transactional: true})
	}
	return context.Cause(ctx)
}
