package replay

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// An audit holds what is needed to match the input with the entries: each record
// that the group has passed must have an outcome, and each entry a record.
type audit struct {
	input, loop []progress.Position
	// rejected and pending are the sources that have a rejection, and those that
	// are on their way to an owner.
	rejected, pending locations
	lost              []kafka.Span

	mu sync.Mutex
	// sourcesEnd is, for each input partition, the offset after the last that an entry names.
	sourcesEnd map[int32]int64
}

// locations is a sorted set.
type locations []location

func (set locations) has(l location) bool {
	_, found := slices.BinarySearch(set, l)
	return found
}

// newAudit fixes the group's offsets: the input's first, and then the loop's.
func newAudit(ctx context.Context, f *flow.Flow) (*audit, error) {
	if err := f.VerifyInput(ctx); err != nil {
		return nil, err
	}
	input, err := progress.In(ctx, f, f.Input)
	if err != nil {
		return nil, err
	}
	loop, err := progress.In(ctx, f, f.Name.Loop())
	return &audit{input: input, loop: loop, sourcesEnd: map[int32]int64{}}, err
}

// processed returns what the group has passed of all that the log holds.
func processed(p progress.Position) kafka.Span {
	from := max(p.Floor, p.Start)
	return kafka.Span{Topic: p.Topic, Partition: p.Partition, From: from, To: max(from, min(p.Offset, p.End))}
}

func (a *audit) size() (offsets int64) {
	for _, position := range a.input {
		span := processed(position)
		offsets += span.To - span.From
	}
	return offsets
}

func (a *audit) readAtLeastTo(ends map[int32]int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for partition, end := range ends {
		a.sourcesEnd[partition] = max(a.sourcesEnd[partition], end)
	}
}

// wasDeleted reports whether a source was a record that counted, and is gone.
func (a *audit) wasDeleted(source location) bool {
	if int(source.partition()) >= len(a.input) {
		return false
	}
	p := a.input[source.partition()]
	return p.Floor <= source.offset() && source.offset() < p.Start
}

// readSideTopics reads what explains a record that has no entry of its own.
func (a *audit) readSideTopics(ctx context.Context, f *flow.Flow) error {
	for _, p := range a.loop {
		span := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: max(p.Offset, p.Start), To: p.End}
		if err := f.Client.Each(ctx, span, a.addPending); err != nil {
			return err
		}
	}
	if err := f.Client.ReadAll(ctx, f.Name.Rejected(), kafka.End, a.addRejected); err != nil {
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

func (a *audit) addPending(r *kafka.Record) error {
	if source, ok := intake.ForwardedFrom(r); ok {
		a.pending = append(a.pending, locate(source.Partition, source.Offset))
	}
	return nil
}

func (a *audit) addRejected(r *kafka.Record) error {
	if !r.Transactional() { // no processor wrote it
		return nil
	}
	var rejection struct {
		Source *ledger.Source `json:"source"`
	}
	if json.Unmarshal(r.Value, &rejection) == nil && rejection.Source != nil {
		a.rejected = append(a.rejected, locate(rejection.Source.Partition, rejection.Source.Offset))
	}
	return nil
}

// readInput decodes the input as a processor would. Events go to the spill, to
// meet their entries; the rest must have been rejected.
func (in *inspection) readInput(ctx context.Context) error {
	// It comes after the changelog's ends, so it covers every real entry's source.
	held, err := in.flow.Client.Spans(ctx, in.flow.Input, kafka.End)
	if err != nil {
		return err
	}
	for _, added := range held[min(len(in.audit.input), len(held)):] {
		commit := kafka.Commit{Topic: added.Topic, Partition: added.Partition, Offset: -1}
		in.audit.input = append(in.audit.input, progress.Position{Commit: commit, Start: added.From})
	}
	return inParallel(ctx, len(held), func(ctx context.Context, n int) error {
		r := inputReader{inspection: in, position: &in.audit.input[n], marks: in.spill.writer()}
		r.processed = processed(*r.position)
		// An entry is committed before the offset of its record is.
		rest := r.processed
		rest.To = max(rest.To, min(in.audit.sourcesEnd[int32(n)], held[n].To))
		if err := r.read(ctx, rest); err != nil {
			return err
		}
		in.found.add(r.counts, r.processed)
		return r.marks.flush()
	})
}

// An inputReader audits one input partition.
type inputReader struct {
	*inspection
	position  *progress.Position
	processed kafka.Span
	marks     *spillWriter
	event     ledger.Event
	counts    counts
}

func (r *inputReader) read(ctx context.Context, rest kafka.Span) error {
	for {
		err := r.scan(ctx, "auditing the input", rest, func(chunk kafka.Chunk) error {
			for _, record := range chunk.Records {
				if err := r.readRecord(record); err != nil {
					return err
				}
			}
			rest.From = chunk.Next
			return nil
		})
		if !errors.Is(err, kafka.ErrOffsetOutOfRange) {
			return err
		}
		// Retention may be at work meanwhile.
		start, startErr := r.flow.Client.Offset(ctx, rest.Topic, rest.Partition, kafka.Start)
		if startErr != nil || start <= rest.From {
			return err
		}
		rest.From, r.position.Start = start, start
	}
}

func (r *inputReader) readRecord(record *kafka.Record) error {
	source := ledger.Source{Partition: record.Partition, Offset: record.Offset}
	decoder := r.flow.Decoder(source)
	fault := intake.Decode(decoder, record, &r.event)
	key := ledger.AppendKey(make([]byte, 0, 96), r.event.SellerID, r.event.SKU)
	if !r.hasEvent(key, &r.event) {
		return nil
	}
	isProcessed := r.processed.Has(record.Offset)
	switch at := locate(source.Partition, source.Offset); {
	case fault == nil || fault.ValidInFormat1:
		m := r.newMark(key, &r.event, source)
		m.set(byFormat1, decoder.Format() == ledger.Format1)
		m.set(unprocessed, !isProcessed)
		return r.marks.add(&m)
	case !isProcessed:
	case r.audit.rejected.has(at):
		r.counts.rejected++
	default:
		r.failInput(at, false)
	}
	return nil
}

// hasEvent reports whether an input event is in the scope.
func (in *inspection) hasEvent(key []byte, e *ledger.Event) bool {
	if !in.request.hasKey(key) || !in.request.hasTime(e.EventTime) {
		return false
	}
	everyPartition := len(in.partitions) == int(in.flow.Partitions)
	return everyPartition || slices.Contains(in.partitions, ledger.Owner(key, in.flow.Partitions))
}
