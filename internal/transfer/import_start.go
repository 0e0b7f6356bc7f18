package transfer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// A start is where an imported flow begins to read its input.
type start struct {
	// offsets is nil if the input topic does not exist yet.
	offsets []int64
	// isOldInput says that the topic is the one that the export's flow has read.
	isOldInput bool
	// skipsInput says that the ledger does not know all the events before the start.
	skipsInput bool
	isEmpty    bool
}

// reads reports whether the flow will itself read a record of the old input.
func (s start) reads(source *ledger.Source) bool {
	return s.isOldInput && source != nil && int(source.Partition) < len(s.offsets) && source.Partition >= 0 &&
		source.Offset >= s.offsets[source.Partition]
}

// chooseStart goes back in doubt, since what is read again is only duplicates. It asks where
// reading again could be wrong.
func (im *importer) chooseStart(ctx context.Context, topic string) (s start, err error) {
	old := im.export.Flow
	s.skipsInput = old.BeganLate() || im.Start != ""
	input, err := im.client.Topic(ctx, topic)
	if kafka.Missing(err) {
		s.isEmpty = true
		return s, nil
	}
	if err != nil {
		return s, err
	}
	spans, err := im.client.Spans(ctx, topic, kafka.End)
	if err != nil {
		return s, err
	}
	s.isOldInput = im.isOldInput(flow.TopicID(input))
	s.isEmpty = !slices.ContainsFunc(spans, func(span kafka.Span) bool { return span.To > span.From })
	mayBeCopy := !s.isEmpty && (im.flow == nil || !im.flow.Lineage.InputWasEmpty)
	switch {
	case im.Start != "":
		s.offsets, err = provision.StartOffsets(ctx, im.client, topic, im.Start, false)
		im.raiseToOldFloor(s)
		return s, err
	case !im.Until.IsZero() && mayBeCopy:
		const wayOut = "Give Setup.Start earliest to decide them again, or latest to leave them out"
		return s, refusal.New(wayOut, "%s may hold events from after %s", topic, im.Until.Format(time.RFC3339Nano))
	case s.isOldInput && im.Until.IsZero():
		s.offsets = im.oldPositions(spans)
		return s, nil
	case old.BeganLate() && mayBeCopy:
		const wayOut = "Give Setup.Start the time at which that flow began, or earliest if there are none"
		const problem = "%s may hold events from before the starting point of flow %s, which would count twice"
		return s, refusal.New(wayOut, problem, topic, old.Record.Name)
	}
	for _, span := range spans {
		s.offsets = append(s.offsets, span.From)
	}
	return s, nil
}

// raiseToOldFloor keeps a start that was asked for from going below that of the ledger's first flow.
func (im *importer) raiseToOldFloor(s start) {
	if old := im.export.Flow; s.isOldInput && old.BeganLate() {
		for p := range s.offsets {
			s.offsets[p] = max(s.offsets[p], old.Record.Floor(int32(p)))
		}
	}
}

// oldPositions passes what retention has deleted only as far as the pending log has it. The rest is a
// loss, which the first owner records.
func (im *importer) oldPositions(spans []kafka.Span) (offsets []int64) {
	input := im.export.Input
	for p, span := range spans {
		offset := im.export.Flow.Record.Floor(int32(p))
		if p < len(input.Positions) {
			offset = input.Positions[p]
		}
		if p < len(input.PendingUpTo) && !slices.Contains(input.LostIn, int32(p)) {
			offset = max(offset, min(span.From, input.PendingUpTo[p]))
		}
		if offset > span.To { // the log has been cut, and other records may have those offsets by now
			offset = min(span.From, im.export.Flow.Record.Floor(int32(p)))
		}
		offsets = append(offsets, offset)
	}
	return offsets
}

// notes say what the new flow may lack.
func (im *importer) notes(s start) (notes []string) {
	old, input := im.export.Flow.Record, im.export.Input
	if !s.isOldInput && im.flow.Input != old.Input {
		notes = append(notes, fmt.Sprintf("It does not read %s, which was the input of flow %s.", old.Input, old.Name))
	}
	switch {
	case !im.Until.IsZero():
	case input.PendingUpTo == nil && !s.isOldInput && s.isEmpty:
		const note = "The export does not say how far flow %s had read. " +
			"Have the producers send their latest events again: what it has decided is a duplicate."
		notes = append(notes, fmt.Sprintf(note, old.Name))
	case input.PendingUpTo == nil && old.TakesSentEvents():
		const note = "Send or post again what was sent to flow %s just before this copy ends: no input has that."
		notes = append(notes, fmt.Sprintf(note, old.Name))
	case input.PendingUpTo != nil && !input.Stopped:
		const note = "Flow %s was running when it was exported, at %s. Nothing that it has decided since is here."
		notes = append(notes, fmt.Sprintf(note, old.Name, im.export.ExportedAt.Format(time.RFC3339)))
	}
	hasLastEntry := im.export.Source.Kind == FromFlow && input.Stopped && im.Until.IsZero()
	if !hasLastEntry {
		const note = "If flow %s has entries past this copy, other entries will now get their seq. " +
			"Rebuild any consumer that has read those."
		notes = append(notes, fmt.Sprintf(note, old.Name))
	}
	if im.export.Flaws > 0 {
		notes = append(notes, "Some entries were already wrong in the old flow: run `stockledger replay --publish`.")
	}
	return notes
}
