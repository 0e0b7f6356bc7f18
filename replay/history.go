package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A history is the replay of one changelog partition.
//
// Its copies are read first, once they have had the chance to reach the fixed
// end. The changelog is then read past everything that they can have seen, so a
// copy that leads is checked against the very entry that it claims to be at.
type history struct {
	*inspection
	span kafka.Span // up to the fixed end
	log  logState
	keys map[string]*keyState
	// marks is nil if ids are not being checked.
	marks *spillWriter
	// record is the one being folded.
	record foldedRecord
	// pastOpening says that an entry has come which is not opening stock.
	pastOpening bool
	// sourcesEnd is, for each input partition, the offset after the last that an entry names.
	sourcesEnd map[int32]int64

	digest hash.Hash
	length [4]byte
	counts counts
}

func (h *history) key(key []byte) *keyState {
	k := h.keys[string(key)]
	if k == nil {
		k = &keyState{copies: make([]copyState, firstViewCopy+len(h.views))}
		h.keys[string(key)] = k
	}
	return k
}

// checkPartition returns the digest of the partition's entries in scope.
func (in *inspection) checkPartition(ctx context.Context, span kafka.Span, stockStart int64) ([]byte, error) {
	h := &history{
		inspection: in, span: span, log: logState{start: span.From}, keys: map[string]*keyState{},
		sourcesEnd: map[int32]int64{}, digest: sha256.New(),
	}
	h.record.fold = in.flow.Fold(span.Partition)
	if in.spill != nil {
		h.marks = in.spill.writer()
	}
	if err := h.readCopies(ctx, stockStart); err != nil {
		return nil, err
	}
	if err := h.readChangelog(ctx); err != nil {
		return nil, err
	}
	for _, c := range in.checks {
		if c.ofLog != nil {
			in.found.fail(c, Fault{Topic: span.Topic, Partition: span.Partition, Offset: span.From}, c.ofLog(&h.log))
		}
	}
	h.compare()
	in.found.add(h.counts, span)
	if in.audit != nil {
		in.audit.readAtLeastTo(h.sourcesEnd)
	}
	if h.marks == nil {
		return h.digest.Sum(nil), nil
	}
	return h.digest.Sum(nil), h.marks.flush()
}

func (h *history) readChangelog(ctx context.Context) (err error) {
	further := h.span
	further.To, err = h.offset(ctx, h.span, kafka.End)
	if err != nil {
		return err
	}
	return h.scan(ctx, "reading the changelog", further, func(chunk kafka.Chunk) error {
		h.log.compacted = h.log.compacted || chunk.Compacted
		for _, record := range chunk.Records {
			if !h.request.hasKey(record.Key) {
				continue
			}
			if err := h.fold(ctx, record); err != nil {
				return err
			}
		}
		return nil
	})
}

func (h *history) fold(ctx context.Context, record *kafka.Record) error {
	r := &h.record
	r.Folded = ledger.Folded{}
	r.decodeErr = changelog.Decode(record, &r.entry)
	if r.decodeErr == nil {
		k := h.key(record.Key)
		r.before = k.level
		r.Folded = r.fold.Next(k.level, &r.entry)
		if r.Counted {
			h.count(k, record)
		}
	}
	if !h.span.Has(record.Offset) {
		return nil
	}
	isFaulted, err := h.checkRecord(ctx)
	if err != nil || h.marks == nil || r.decodeErr != nil {
		return err
	}
	return h.markEntry(isFaulted)
}

func (h *history) checkRecord(ctx context.Context) (isFaulted bool, err error) {
	r := &h.record
	if r.decodeErr == nil && r.Flaws == 0 {
		return false, nil
	}
	for _, c := range h.checks {
		if c.ofRecord == nil {
			continue
		}
		detail := c.ofRecord(r)
		if detail == "" {
			continue
		}
		fault := recordFault{at: locate(h.span.Partition, r.entry.Offset), counted: r.Counted, named: isFaulted}
		isFaulted = true
		fault.key, fault.detail = string(r.entry.RecordKey), detail
		if err := h.failRecord(ctx, c, fault); err != nil {
			return true, err
		}
	}
	return isFaulted, nil
}

// count takes in an entry that the fold has counted.
func (h *history) count(k *keyState, record *kafka.Record) {
	e := &h.record.entry
	k.level = h.record.Level
	if e.Kind == ledger.Correction {
		k.misstated, k.correctedSeq = nil, e.Seq
	}
	for i := range k.copies {
		if c := &k.copies[i]; c.row.Seq == e.Seq {
			c.want, c.found = k.level.Quantity, true
		}
	}
	if !h.span.Has(e.Offset) {
		return
	}
	k.checked, k.recorded = Row{Quantity: k.level.Quantity, Seq: e.Seq}, e.Quantity
	if h.record.Flaws.Has(ledger.Misstated) {
		k.misstated = &Change{Problem: "wrong", Before: &Row{Quantity: e.Quantity, Seq: e.Seq}, After: new(k.checked)}
	}
	if !h.request.hasTime(e.EventTime) || !h.request.hasOffset(e.Offset) {
		return
	}
	k.selected = true
	h.counts.entries++
	if e.Kind == ledger.Applied {
		h.counts.applied++
	}
	h.digest.Write(binary.BigEndian.AppendUint32(h.length[:0], uint32(len(record.Value))))
	h.digest.Write(record.Value)
}

// markEntry spills what the checks of ids and sources need of the entry.
func (h *history) markEntry(isFaulted bool) error {
	r, e := &h.record, &h.record.entry
	if r.Counted && e.Kind == ledger.Correction {
		return nil
	}
	m := h.newMark(e.RecordKey, &e.Event, e.Source)
	m.at = locate(h.span.Partition, e.Offset)
	m.set(isEntry, true)
	m.set(counted, r.Counted)
	m.set(faulted, isFaulted)
	m.set(outsideTransaction, r.Flaws.Has(ledger.OutsideTransaction))
	m.set(refused, e.Kind == ledger.Refused)
	m.set(takesID, e.Kind != ledger.Correction && !e.IsConflict())
	m.set(byFormat1, e.Operation == "")
	if r.Counted && !h.isOpening(e) {
		h.pastOpening = true
		m.set(noSource, !canLocate(e.Source))
		// The audit reads only the input that is inside the scope's times.
		m.set(needsSource, canLocate(e.Source) && h.request.hasTime(e.EventTime))
	}
	if m.is(needsSource) {
		h.sourcesEnd[e.Source.Partition] = max(h.sourcesEnd[e.Source.Partition], e.Source.Offset+1)
	}
	return h.marks.add(&m)
}

// isOpening reports whether an entry can be the opening stock, which comes before all others.
func (h *history) isOpening(e *ledger.Logged) bool {
	return !h.pastOpening && h.flow.Opening.Keys > 0 && e.Source == ledger.NoSource &&
		e.EventID == ledger.OpeningID && e.Seq == 1 && e.AcceptedAt.Equal(h.flow.CreatedAt)
}
