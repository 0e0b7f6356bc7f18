package transfer

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// A pendingLine is a line of an export's pending log: work that the flow had not finished.
// It has one of the first three fields.
type pendingLine struct {
	Event      json.RawMessage           `json:"event,omitempty"`
	Order      json.RawMessage           `json:"order,omitempty"`
	Unfinished *chronicle.UnfinishedLine `json:"unfinishedLine,omitempty"`
	// Source is set if the input topic holds the event or the order.
	Source *ledger.Source `json:"source,omitempty"`
}

func (p pendingLine) encode() []byte {
	encoded, _ := json.Marshal(p) // its JSON is the codec's
	return encoded
}

// A backlog is what a flow may not have decided yet.
type backlog struct {
	flow *flow.Flow
	// held is all that the input holds. It is nil if that topic is not the flow's own, and so is positions.
	held      []kafka.Span
	positions []int64
	loop      []kafka.Span
	stopped   bool
}

// fixBacklog must come before the history's ends are fixed. It asks about the input before the loop
// topic, so that a record which is passed in one has its outcome or waits in the next.
func fixBacklog(ctx context.Context, f *flow.Flow, believeOffsets bool) (*backlog, error) {
	members, err := f.Client.Members(ctx, f.Name.Group())
	if err != nil {
		return nil, err
	}
	b := &backlog{flow: f, stopped: len(members) == 0}
	stored, err := f.Progress(ctx)
	if err != nil {
		return nil, err
	}
	err = f.VerifyInput(ctx)
	if err == nil && believeOffsets {
		err = b.fixInput(ctx, stored)
	}
	if err != nil && !refusal.Is(err) {
		return nil, err
	}
	if err := b.fixLoop(ctx, stored, believeOffsets); err != nil {
		return nil, err
	}
	return b, b.goBackToForwarded(ctx)
}

func (b *backlog) fixInput(ctx context.Context, stored flow.Progress) error {
	f := b.flow
	input, err := f.Client.Topic(ctx, f.Input)
	if err != nil {
		return err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), f.Input, input.Partitions)
	if err != nil {
		return err
	}
	cursors := make([]kafka.Cursor, len(commits))
	for p, commit := range commits {
		position := f.BelievedPosition(stored, commit)
		cursors[p] = position.Input
		if position.Rereads != len(stored.Rereads) { // forwarded events are lost, and its owner has yet to go back
			cursors[p] = kafka.CursorAt(0)
		}
		b.positions = append(b.positions, max(cursors[p].Offset, f.Floor(int32(p))))
	}
	cuts, err := f.Client.Cuts(ctx, input, cursors)
	if err != nil {
		return err
	}
	for _, cut := range cuts {
		b.positions[cut.Partition] = min(cut.Kept, f.Floor(cut.Partition))
	}
	b.held, err = f.Client.Spans(ctx, f.Input, kafka.Stable)
	b.held = b.held[:min(len(b.held), len(b.positions))]
	return err
}

func (b *backlog) fixLoop(ctx context.Context, stored flow.Progress, believeOffsets bool) error {
	f := b.flow
	loop, err := f.Client.Topic(ctx, f.Name.Loop())
	if kafka.Missing(err) {
		b.goBackToFloor()
		return nil
	}
	if err != nil {
		return err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), loop.Name, min(loop.Partitions, f.Partitions))
	if err != nil {
		return err
	}
	spans, err := f.Client.Spans(ctx, loop.Name, kafka.End)
	if err != nil {
		return err
	}
	for p, commit := range commits {
		span, position := spans[p], f.BelievedPosition(stored, commit)
		wasRemade := position.LoopID != "" && flow.IsAnotherTopic(loop, position.LoopID)
		if wasRemade || position.Loop.Offset > span.To {
			b.goBackToFloor()
		} else if believeOffsets {
			span.From = max(span.From, position.Loop.Offset)
		}
		b.loop = append(b.loop, span)
	}
	return nil
}

// goBackToFloor is for a loop topic that has lost events on their way to their owners.
func (b *backlog) goBackToFloor() {
	for p := range b.positions {
		b.positions[p] = min(b.positions[p], b.flow.Floor(int32(p)))
	}
}

// goBackToForwarded moves the positions back to the events that wait in the loop topic.
func (b *backlog) goBackToForwarded(ctx context.Context) error {
	var item engine.Item
	for _, span := range b.loop {
		err := b.flow.Client.Each(ctx, span, func(r *kafka.Record) error {
			if intake.IsSteps(b.flow, r) {
				return nil
			}
			intake.ReadLoop(b.flow, r, &item)
			if item.Kind == engine.Earlier && b.held != nil {
				const wayOut = "Let its processors catch up, and export again"
				return refusal.New(wayOut, "flow %s is still recording the ids from before its start", b.flow.Name)
			}
			if source := item.Source; b.inputHolds(source) {
				b.positions[source.Partition] = min(b.positions[source.Partition], source.Offset)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *backlog) inputHolds(source ledger.Source) bool {
	return source.Partition >= 0 && int(source.Partition) < len(b.held) && b.held[source.Partition].Has(source.Offset)
}

// describe says what the manifest has of the backlog.
func (b *backlog) describe() archive.Input {
	input := archive.Input{Positions: b.positions, Stopped: b.stopped}
	for _, span := range b.held {
		input.PendingUpTo = append(input.PendingUpTo, span.To)
		if span.From > b.positions[span.Partition] {
			input.LostIn = append(input.LostIn, span.Partition)
		}
	}
	return input
}

// addBacklog writes the valid events and orders of the backlog, in the order in which they reached Kafka.
func (e *exporter) addBacklog(ctx context.Context) error {
	spans := slices.Clone(e.backlog.loop)
	for p, span := range e.backlog.held {
		span.From = max(span.From, e.backlog.positions[p])
		spans = append(spans, span)
	}
	if len(spans) == 0 {
		return nil
	}
	translator, err := intake.NewTranslator(e.source.flow)
	if err != nil {
		return err
	}
	add := func(batch *chronicle.Batch, fetched *kafka.Record) error {
		var r kafka.Record
		if err := translator.Await(ctx, fetched, &r); err != nil {
			return err
		}
		e.addIfPending(batch, &r)
		return nil
	}
	var streams []chronicle.Stream
	for _, span := range spans {
		streams = append(streams, &chronicle.TopicStream{Topics: e.source.topics, Rest: span, Add: add})
	}
	return chronicle.MergeByTime(ctx, streams, e.memory()/8, func(line *chronicle.Line) error {
		e.result.Pending++
		return e.run.Add(archive.Log{Kind: archive.Pending}, line.Value)
	})
}

func (e *exporter) addIfPending(batch *chronicle.Batch, r *kafka.Record) {
	if intake.IsSteps(e.source.flow, r) { // the unfinished lines ask for theirs again
		return
	}
	var item engine.Item
	for range intake.Read(e.source.flow, r, &item) {
		e.addItemIfPending(batch, &item)
	}
}

func (e *exporter) addItemIfPending(batch *chronicle.Batch, item *engine.Item) {
	var line pendingLine
	isInInput := e.backlog.inputHolds(item.Source)
	switch {
	case item.Fault != nil || item.Kind == engine.Repair || item.Kind == engine.Earlier:
		return
	case isInInput && item.Place.InLoop || e.erasing.Has(item.SellerID):
		return
	case item.Order != nil:
		item.Order.Lines, _ = ledger.EraseLines(item.Order.Lines, e.erasing.Has)
		line.Order = codec.AppendOrder(nil, item.Order)
	default:
		line.Event = codec.AppendEvent(nil, &item.Event)
	}
	if isInInput {
		line.Source = &item.Source
	}
	batch.Add(chronicle.Line{Value: line.encode(), Micros: item.Arrival.Micros})
}
