package replay

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// An audit shows that every input record that the group has passed ended in an
// outcome. A nil audit does nothing.
type audit struct {
	*run
	input, loop []progress.Position
	// rejected and pending are sorted sources: those with a rejection, and those
	// on their way to an owner.
	rejected, pending []place
	lost              []kafka.Span
}

func (r *run) fixOffsets(ctx context.Context) (a *audit, err error) {
	if err := r.flow.VerifyInput(ctx); err != nil {
		return nil, err
	}
	a = &audit{run: r}
	if a.input, err = progress.In(ctx, r.flow, r.flow.Input); err != nil {
		return nil, err
	}
	a.loop, err = progress.In(ctx, r.flow, r.flow.Name.Loop())
	return a, err
}

func processed(p progress.Position) kafka.Span {
	from := max(p.Floor, p.Start)
	return kafka.Span{Topic: p.Topic, Partition: p.Partition, From: from, To: max(from, min(p.Offset, p.End))}
}

func (a *audit) size() (offsets int64) {
	for i := 0; a != nil && i < len(a.input); i++ {
		span := processed(a.input[i])
		offsets += span.To - span.From
	}
	return offsets
}

// readSideTopics reads what explains a record that has no entry of its own.
func (a *audit) readSideTopics(ctx context.Context) error {
	if a == nil {
		return nil
	}
	f := a.flow
	for _, p := range a.loop {
		span := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: max(p.Offset, p.Start), To: p.End}
		err := f.Client.Each(ctx, span, func(r *kafka.Record) error {
			if source, ok := intake.ForwardedFrom(r); ok {
				a.pending = append(a.pending, placeOf(source.Partition, source.Offset))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	err := f.Client.ReadAll(ctx, f.Name.Rejected(), kafka.End, func(r *kafka.Record) error {
		var rejection struct {
			Source *ledger.Source `json:"source"`
		}
		if json.Unmarshal(r.Value, &rejection) == nil && rejection.Source != nil {
			a.rejected = append(a.rejected, placeOf(rejection.Source.Partition, rejection.Source.Offset))
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(a.pending)
	slices.Sort(a.rejected)
	losses, err := evidence.Losses(ctx, f)
	for _, loss := range losses {
		a.lost = append(a.lost, loss.Span)
	}
	return err
}

func has(sorted []place, p place) bool {
	_, found := slices.BinarySearch(sorted, p)
	return found
}

// readInput decodes the processed input as a processor would. Events go to the
// spill, to meet their entries; the rest must have been rejected.
func (a *audit) readInput(ctx context.Context, found *findings, ids *spill) error {
	if a == nil {
		return nil
	}
	found.counts.Lost = a.lost[max(0, len(a.lost)-maxChanges):]
	return inParallel(ctx, len(a.input), func(ctx context.Context, i int) error {
		span, w := processed(a.input[i]), ids.writer()
		for rest := span; rest.From < rest.To; {
			err := a.scan(ctx, "auditing the input", rest, func(chunk kafka.Chunk) error {
				for _, record := range chunk.Records {
					a.readRecord(found, w, record)
				}
				rest.From = chunk.Next
				return w.err()
			})
			if errors.Is(err, kafka.ErrOffsetOutOfRange) { // retention may be at work meanwhile
				if start, startErr := a.flow.Client.Offset(ctx, span.Topic, span.Partition, kafka.Start); startErr == nil && start > rest.From {
					rest.From, err = start, nil
				}
			}
			if err != nil {
				return err
			}
		}
		found.read(span)
		return w.flush()
	})
}

func (a *audit) readRecord(found *findings, w *spillWriter, record *kafka.Record) {
	event, fault := intake.Decode(a.flow, record)
	key, source := ledger.AppendKey(make([]byte, 0, 96), event.SellerID, event.SKU), placeOf(record.Partition, record.Offset)
	if !a.request.hasKey(key) || !a.request.hasTime(event.EventTime) ||
		len(a.partitions) < int(a.flow.Partitions) && !slices.Contains(a.partitions, ledger.Owner(key, a.flow.Partitions)) {
		return
	}
	switch {
	case fault == nil:
		w.add(key, &event, source, inputMark, 0)
	case has(a.rejected, source):
		found.update(func() { found.counts.Rejected++ })
	default:
		a.unaccounted(found, source, "the record is not an event and has no rejection")
	}
}

func (a *audit) unaccounted(found *findings, source place, detail string) {
	found.fail(CheckInputAudit, Fault{Topic: a.flow.Input, Partition: source.partition(), Offset: source.offset(), Detail: detail})
}
