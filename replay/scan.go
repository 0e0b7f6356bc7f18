package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// errFound ends a scan early.
var errFound = errors.New("the record was found")

// scan visits a span's chunks and counts them as progress.
func (r *run) scan(ctx context.Context, step string, span kafka.Span, visit func(kafka.Chunk) error) error {
	return r.flow.Client.Scan(ctx, span, func(chunk kafka.Chunk) error {
		r.advance(step, chunk.Next-span.From)
		span.From = chunk.Next
		return visit(chunk)
	})
}

// scanRecords is scan, one record at a time.
func (r *run) scanRecords(ctx context.Context, step string, span kafka.Span, visit func(*kafka.Record) error) error {
	return r.scan(ctx, step, span, func(chunk kafka.Chunk) error {
		for _, record := range chunk.Records {
			if err := visit(record); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanHeld is scanRecords for a log whose head may be deleted meanwhile. It
// returns the offset before which records were missed for that reason, or zero.
func (r *run) scanHeld(
	ctx context.Context, step string, rest kafka.Span, visit func(*kafka.Record) error,
) (deletedBefore int64, err error) {
	for {
		err := r.scanRecords(ctx, step, rest, func(record *kafka.Record) error {
			rest.From = record.Offset + 1
			return visit(record)
		})
		if !errors.Is(err, kafka.ErrOffsetOutOfRange) {
			return deletedBefore, err
		}
		start, startErr := r.offset(ctx, rest, kafka.Start)
		if startErr != nil || start <= rest.From {
			return deletedBefore, err
		}
		rest.From, deletedBefore = start, start
	}
}

func (r *run) readAt(ctx context.Context, topic string, at location, visit func(*kafka.Record) error) error {
	span := kafka.Span{Topic: topic, Partition: at.partition(), From: at.offset(), To: at.offset() + 1}
	return r.flow.Client.Each(ctx, span, visit)
}

// hashRecords returns the evidence.RecordHash of some of a span's records.
func (r *run) hashRecords(
	ctx context.Context, span kafka.Span, isWanted func(offset int64) bool,
) (hashes []string, err error) {
	err = r.flow.Client.Each(ctx, span, func(record *kafka.Record) error {
		if isWanted(record.Offset) {
			hashes = append(hashes, evidence.RecordHash(record.Value))
		}
		return nil
	})
	return hashes, err
}

func errCutMeanwhile(span kafka.Span) error {
	return fmt.Errorf("%s partition %d has become shorter during the replay", span.Topic, span.Partition)
}

func offsetsIn(spans []kafka.Span) (offsets int64) {
	for _, span := range spans {
		offsets += span.To - span.From
	}
	return offsets
}
