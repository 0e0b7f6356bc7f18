package replay

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/refusal"
)

// An audit holds what is needed to match the input with the entries: each record
// that the group has passed must have an outcome, and each entry a record.
type audit struct {
	input, loop []progress.Position
	past        *past
	rejections  rejectionsHeld
	translator  *intake.Translator
	unreadable  unreadableInput

	mu         sync.Mutex
	sourcesEnd sourcesEnd
}

// sourcesEnd is, for each input partition, the offset after the last that an entry names.
type sourcesEnd map[int32]int64

func (r *run) newAudit(ctx context.Context) (*audit, error) {
	past, err := r.readPast(ctx)
	if err != nil {
		return nil, err
	}
	a := &audit{past: past, sourcesEnd: sourcesEnd{}}
	a.translator, err = intake.NewTranslator(r.flow)
	if err != nil {
		return nil, err
	}
	err = kafka.OutlastElection(ctx, func() error {
		if err := r.flow.VerifyInput(ctx); err != nil {
			return err
		}
		return a.fixPositions(ctx, r.flow)
	})
	if err != nil {
		return nil, err
	}
	for i := range a.input {
		p := &a.input[i]
		// A cut below the starting point gives those offsets to new events.
		for _, c := range past.cuts[locate(p.Partition, 0)] {
			p.Floor = min(p.Floor, c.from)
		}
	}
	a.rejections.spans, err = r.spans(ctx, r.flow.Name.Rejected())
	return a, err
}

// fixPositions takes the group's offsets: the input's first, and then the loop's. Where they
// have expired it takes the owners' stored positions, or the audit would pass by checking nothing.
func (a *audit) fixPositions(ctx context.Context, f *flow.Flow) error {
	stored, err := f.Progress(ctx)
	if err != nil {
		return err
	}
	a.input, err = progress.In(ctx, f, f.Input)
	if err != nil {
		return err
	}
	a.loop, err = progress.In(ctx, f, f.Name.Loop())
	if err != nil {
		return err
	}
	loop, err := f.Client.Topic(ctx, f.Name.Loop())
	if err != nil {
		return err
	}
	if err := checkNotCut(ctx, f, f.Input, a.input, stored); err != nil {
		return err
	}
	if err := checkNotCut(ctx, f, loop.Name, a.loop, stored); err != nil {
		return err
	}
	for partition, owner := range stored.Positions {
		if p := a.position(locate(partition, 0)); p != nil && p.Offset < 0 {
			p.Offset = owner.Input.Offset
		}
		p := a.position(locateInLoop(partition, 0))
		if p != nil && p.Offset < 0 && !flow.IsAnotherTopic(loop, owner.LoopID) {
			p.Offset = owner.Loop.Offset
		}
	}
	return nil
}

// checkNotCut fails if a log has been cut short and no owner has recorded that yet. Other
// records may have the lost ones' offsets, so true entries would look false.
func checkNotCut(
	ctx context.Context, f *flow.Flow, name string, group []progress.Position, stored flow.Progress,
) error {
	topic, err := f.Client.Topic(ctx, name)
	if err != nil {
		return err
	}
	furthest := make([]kafka.Cursor, len(group))
	for p, position := range group {
		owner := f.StoredPosition(stored, position.Partition)
		furthest[p] = position.Cursor()
		_, stamped := flow.StampOf(position.Commit)
		isOfThisTopic := name == f.Input || !flow.IsAnotherTopic(topic, owner.LoopID)
		if !stamped && isOfThisTopic { // a rewind does not say how far the owner had come
			furthest[p] = owner.In(f, name)
		}
	}
	cuts, err := f.Client.Cuts(ctx, topic, furthest)
	if len(cuts) > 0 {
		return refusal.New("Start a processor, which records that; see docs/runbook.md#input-cut", "%v", cuts[0])
	}
	return err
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

// noteSource takes in an entry that needs its source, and has ends cover that.
func (a *audit) noteSource(entry *mark, acceptedAt time.Time, ends sourcesEnd) {
	entry.set(sourceCut, a.past.wasCut(entry, acceptedAt))
	a.past.noteEntry(entry)
	if source := entry.source; !source.inLoop() && int(source.partition()) < maxPartitions {
		ends[source.partition()] = max(ends[source.partition()], source.offset()+1)
	}
}

func (a *audit) readAtLeastTo(ends sourcesEnd) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for partition, end := range ends {
		a.sourcesEnd[partition] = max(a.sourcesEnd[partition], end)
	}
}

// position returns the group's position in a source's partition, or nil if there is no such partition.
func (a *audit) position(source location) *progress.Position {
	positions := a.input
	if source.inLoop() {
		positions = a.loop
	}
	if int(source.partition()) >= len(positions) {
		return nil
	}
	return &positions[source.partition()]
}

// sourceIsGone reports whether an entry names a record that could have been its event, and that Kafka no longer holds.
func (a *audit) sourceIsGone(entry *mark) bool {
	if entry.is(sourceCut) {
		return true
	}
	_, isUnproven := a.past.unprovenSpan(entry.at)
	return !isUnproven && a.wasDeleted(entry)
}

func (a *audit) wasDeleted(entry *mark) bool {
	p := a.position(entry.source)
	if p == nil {
		return false
	}
	offset := entry.source.offset()
	if !entry.source.inLoop() {
		return offset < p.Start && entry.is(beforeStart) == (offset < p.Floor)
	}
	if offset == unknownOffset {
		offset = p.Start - 1
	}
	return a.past.firstUndecidedSent(entry.at) <= offset && offset < p.Start && !entry.is(beforeStart)
}

// isBeforeStart reports whether a source is below the flow's starting point, where only its id counts.
func (in *inspection) isBeforeStart(source location) bool {
	if in.audit == nil || !in.flow.KnowsEarlierIDs {
		return false
	}
	p := in.audit.position(source)
	return p != nil && source.offset() < p.Floor
}
