package folder

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

// Spans returns all that the folder has of each partition of the changelog, or of the orders,
// evidence or rejected topic. It holds only what was committed, so every bound is the same.
func (f *Folder) Spans(_ context.Context, topic string, _ kafka.Bound) ([]kafka.Span, error) {
	partitions, isCopied := f.topics[topic]
	if !isCopied {
		return nil, fmt.Errorf("%s has no copy of %s", f.dir.Path(), topic)
	}
	spans := make([]kafka.Span, len(partitions))
	for n, p := range partitions {
		spans[n] = kafka.Span{Topic: topic, Partition: int32(n), To: p.end}
	}
	return spans, nil
}

// Scan passes a span's records to visit, a chunk at a time, and returns an error of visit as it is.
// The records' memory is used again once visit returns.
//
// Of the changelog and the orders topic there are only the records that were written in a transaction,
// though none says so. Of the rejected topic there are those that the server would list.
func (f *Folder) Scan(ctx context.Context, span kafka.Span, visit func(kafka.Chunk) error) error {
	partitions := f.topics[span.Topic]
	if span.Partition < 0 || int(span.Partition) >= len(partitions) || span.To > partitions[span.Partition].end {
		return fmt.Errorf("%s does not have %s partition %d up to offset %d",
			f.dir.Path(), span.Topic, span.Partition, span.To)
	}
	if span.From >= span.To {
		return nil
	}
	s := scanner{rest: span}
	var stopped error
	err := partitions[span.Partition].scan(ctx, span.From, func(run store.Reader, reaches int64) bool {
		stopped = context.Cause(ctx)
		if stopped == nil && reaches > s.rest.From {
			stopped = visit(s.take(run, reaches))
		}
		return stopped == nil && s.rest.From < s.rest.To
	})
	if err != nil {
		err = fmt.Errorf("read the copy of %s partition %d at offset %d: %w",
			span.Topic, span.Partition, s.rest.From, err)
	}
	if err := cmp.Or(stopped, err); err != nil || s.rest.From == s.rest.To {
		return err
	}
	return visit(s.take(nil, span.To))
}

// A scanner turns runs of stored records into the chunks of a span.
type scanner struct {
	rest     kafka.Span
	records  []kafka.Record
	pointers []*kafka.Record
}

func (s *scanner) take(run store.Reader, reaches int64) kafka.Chunk {
	s.records, s.pointers = s.records[:0], s.pointers[:0]
	for len(run) > 0 {
		record := run.Record()
		if s.rest.Has(record.Offset) {
			record.Topic, record.Partition = s.rest.Topic, s.rest.Partition
			s.records = append(s.records, record)
		}
	}
	for i := range s.records {
		s.pointers = append(s.pointers, &s.records[i])
	}
	s.rest.From = min(reaches, s.rest.To)
	return kafka.Chunk{Topic: s.rest.Topic, Partition: s.rest.Partition, Records: s.pointers, Next: s.rest.From}
}
