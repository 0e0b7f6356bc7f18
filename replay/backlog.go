package replay

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// stepTime is how long an order may go without a step, while none waits in Kafka. It allows
// for a line to ask again after a lost step, and for clocks that differ.
const stepTime = time.Minute

// A backlog is the work that was waiting for the processors before a replay fixed its ends.
// It tells an order that is only late from one that nothing will finish.
type backlog struct {
	takenAt time.Time
	input   []progress.Position
	// loopSince is the time of the oldest record that waits in the loop topic, or takenAt.
	loopSince time.Time
}

func (r *run) readBacklog(ctx context.Context) (b *backlog, err error) {
	b = &backlog{takenAt: time.Now()}
	b.loopSince = b.takenAt
	orders, err := r.orderSpans(ctx)
	if offsetsIn(orders) == 0 { // any order that the replay meets is then recent
		return b, err
	}
	// A record is passed only after its steps are written, so the input has to be asked first.
	var loop []progress.Position
	err = kafka.OutlastElection(ctx, func() error {
		b.input, err = progress.In(ctx, r.flow, r.flow.Input)
		if err == nil {
			loop, err = progress.In(ctx, r.flow, r.flow.Name.Loop())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, p := range loop {
		waiting := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: max(p.Offset, p.Start), To: p.End}
		if err := r.noteFirst(ctx, waiting, b); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (r *run) noteFirst(ctx context.Context, waiting kafka.Span, b *backlog) error {
	err := r.flow.Client.Each(ctx, waiting, func(record *kafka.Record) error {
		if record.Timestamp.Before(b.loopSince) {
			b.loopSince = record.Timestamp
		}
		return errFound
	})
	// The head of the loop topic is deleted only once it has been processed.
	if errors.Is(err, errFound) || errors.Is(err, kafka.ErrOffsetOutOfRange) {
		return nil
	}
	return err
}

func (b *backlog) isRecent(lastStep time.Time) bool { return b.takenAt.Sub(lastStep) < stepTime }

// mayHaveStep reports whether the backlog can hold an order's next step, or the request that sends it again.
func (b *backlog) mayHaveStep(lastStep time.Time, cause ledger.Source) bool {
	if b.loopSince.Sub(lastStep) < stepTime {
		return true
	}
	return canLocate(cause) && int(cause.Partition) < len(b.input) && cause.Offset >= b.input[cause.Partition].Next()
}
