package replay

import (
	"context"
	"slices"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// readInput decodes the input as a processor would, and spills it to meet its outcomes.
// Its ends are fixed after the changelog's, so they cover every real entry's source.
func (in *inspection) readInput(ctx context.Context) error {
	logs, err := in.spans(ctx, in.flow.Input)
	if err != nil {
		return err
	}
	for _, added := range logs[min(len(in.audit.input), len(logs)):] {
		commit := kafka.Commit{Topic: added.Topic, Partition: added.Partition, Offset: -1}
		in.audit.input = append(in.audit.input, progress.Position{Commit: commit, Start: added.From})
	}
	// The loop topic has the events that were sent, and may have the last copy of one that was cut off the input.
	if in.flow.TakesSentEvents() || len(in.audit.past.cuts) > 0 {
		loop, err := in.spans(ctx, in.flow.Name.Loop())
		if err != nil {
			return err
		}
		logs = append(logs, loop[:min(len(loop), len(in.audit.loop))]...)
	}
	return in.inParallel(ctx, len(logs), func(ctx context.Context, i int) error { return in.readLog(ctx, logs[i]) })
}

// An inputReader audits one partition of the input or the loop topic.
type inputReader struct {
	*inspection
	processed      kafka.Span
	byID, bySource *spillWriter
	item           engine.Item
	translated     kafka.Record
	counts         counts
}

func (in *inspection) readLog(ctx context.Context, held kafka.Span) error {
	log := in.locateSource(held.Topic, held.Partition, 0)
	position := in.audit.position(log)
	r := inputReader{
		inspection: in, processed: processed(*position),
		byID: in.spills.byID.writer(), bySource: in.spills.bySource.writer(),
	}
	if held.To < r.processed.To && r.processed.From < r.processed.To {
		return errCutMeanwhile(held)
	}
	rest := r.processed
	visit := func(record *kafka.Record) error { return r.readInputRecord(ctx, record) }
	// An entry is committed before the offset of its record is.
	rest.To = max(rest.To, min(max(in.audit.sourcesEnd[held.Partition], in.audit.past.skippedEnd(log)), held.To))
	switch {
	case log.inLoop():
		rest.To, visit = held.To, r.readLoopRecord
	case in.flow.KnowsEarlierIDs:
		rest.From, rest.To = position.Start, min(rest.To, held.To)
	}
	deletedBefore, err := in.scanHeld(ctx, "auditing the input", rest, visit)
	if err != nil {
		return err
	}
	position.Start = max(position.Start, deletedBefore)
	in.found.add(r.counts, r.processed)
	return flushAll(r.byID, r.bySource)
}

func (r *inputReader) readInputRecord(ctx context.Context, fetched *kafka.Record) error {
	record := &r.translated
	if err := r.audit.translator.Await(ctx, fetched, record); err != nil {
		return err
	}
	decoder := r.flow.Decoder(ledger.Source{Partition: record.Partition, Offset: record.Offset})
	source := locate(record.Partition, record.Offset)
	for fault := range intake.Events(decoder, record, &r.item.Event) {
		if fault == codec.Ignored {
			r.countIgnored(source)
			continue
		}
		r.item.Format, r.item.Order, r.item.Fault = decoder.Format(), nil, fault
		// It may be an order, or an erased seller's. Any other event is spared the rest of Read's work.
		if fault != nil || r.flow.Erased().Has(r.item.SellerID) {
			intake.Complete(r.flow, record, &r.item, fault)
		}
		if fault != nil && intake.LacksSchema(record, fault) {
			r.audit.unreadable.add(source)
		}
		if err := r.mark(source, r.needsOutcome(source)); err != nil {
			return err
		}
	}
	return nil
}

func (r *inputReader) countIgnored(source location) {
	if r.processed.Has(source.offset()) {
		r.counts.ignored++
	}
}

func (r *inputReader) readLoopRecord(record *kafka.Record) error {
	if intake.IsSteps(r.flow, record) { // the check of orders looks at what they have done
		return nil
	}
	intake.ReadLoop(r.flow, record, &r.item)
	named := r.item.Source
	if named.Sent() && r.flow.TakesSentEvents() {
		if r.item.Owner != record.Partition {
			r.item.Fault = ledger.Faultf(ledger.Malformed, "it is on the wrong partition")
		}
		source := locateInLoop(record.Partition, record.Offset)
		return r.mark(source, r.needsOutcome(source))
	}
	source := locate(named.Partition, named.Offset)
	if canLocate(named) && record.Transactional() && r.audit.past.isInCut(source) {
		return r.mark(source, false)
	}
	return nil
}

func (r *inputReader) needsOutcome(source location) bool {
	return r.processed.Has(source.offset()) || r.audit.past.wasSkipped(source)
}

// mark spills the item that has just been read.
func (r *inputReader) mark(source location, needsOutcome bool) error {
	event, fault := &r.item.Event, r.item.Fault
	if r.item.Order != nil && fault == nil {
		return r.markRequest(source, needsOutcome)
	}
	key := ledger.AppendKey(make([]byte, 0, 96), event.SellerID, event.SKU)
	if !r.hasKey(key) || !r.request.hasTime(event.EventTime) {
		return nil
	}
	if fault != nil && !fault.ValidInFormat1 {
		if !needsOutcome {
			return nil
		}
		m := mark{source: source, flags: notAnEvent | cannotCount}
		m.set(rejectionMayBeGone, r.audit.rejectionMayBeGone(source, source.partition()%r.flow.Partitions))
		return r.bySource.addBySource(&m)
	}
	m := r.newMark(key, event, source)
	m.set(byFormat1, r.item.Format == ledger.Format1)
	m.set(unprocessed, !needsOutcome)
	m.set(beforeStart, r.isBeforeStart(source))
	owner := ledger.Owner(key, r.flow.Partitions)
	horizon := r.horizonMillis[owner]
	m.set(cannotCount, fault != nil || horizon != 0 && event.EventTime.UnixMilli() <= horizon)
	m.set(rejectionMayBeGone, r.audit.rejectionMayBeGone(source, owner))
	return r.byID.addByID(&m)
}

// markRequest spills an order or an action, to meet its record in the orders topic.
func (r *inputReader) markRequest(source location, needsOutcome bool) error {
	if !r.hasRequest(r.item.Order) {
		return nil
	}
	m := mark{id: r.item.Order.ID(), source: source}
	m.set(unprocessed, !needsOutcome)
	return r.byID.addByID(&m)
}

// hasKey reports whether a key is in the scope.
func (in *inspection) hasKey(key []byte) bool {
	everyPartition := len(in.partitions) == int(in.flow.Partitions)
	return in.request.hasKey(key) &&
		(everyPartition || slices.Contains(in.partitions, ledger.Owner(key, in.flow.Partitions)))
}
