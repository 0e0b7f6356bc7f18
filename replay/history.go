package replay

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A history is the replay of one changelog partition.
//
// Its copies are read first, once they have had the chance to reach the fixed
// end. The changelog is then read past everything that they can have seen, so a
// copy that leads is checked against the very entry that it claims to be at.
//
// That is one pass. When the keys outgrow the memory, half of them are left to another.
type history struct {
	*inspection
	span kafka.Span // up to the fixed end
	log  logState
	// stock is how much of the stock topic's partition has been read.
	stock  kafka.Span
	passes []pass
	// The writers are nil if only the copies are being checked.
	byID, bySource, byHold, byOrder *spillWriter
	lateCounts                      lateCounts
	sourcesEnd                      sourcesEnd
	digest                          digest
	counts                          counts

	// The rest belongs to the present pass.
	keys      keyTable
	checkFrom int64
	// record is the one being folded.
	record foldedRecord
	// asked and encoded are memory for marking it, which is used again for the next.
	asked   ledger.Event
	encoded []byte
	// pastOpening says that an entry has come which is not opening stock.
	pastOpening bool
	// lastAccepted is the latest acceptedAt so far. No entry can pass for older than one before it.
	lastAccepted time.Time
}

// A pass reads the copies and the changelog for some of the keys.
type pass struct {
	keys keyRange
	// checkFrom is the offset up to which an earlier pass has checked and counted these keys' records.
	checkFrom int64
}

// checkPartition returns the digest of the partition's entries in scope.
func (in *inspection) checkPartition(ctx context.Context, span, stock kafka.Span) ([]byte, error) {
	h := &history{
		inspection: in, span: span, stock: stock, log: logState{start: span.From},
		passes:     []pass{{keys: everyKey, checkFrom: span.From}},
		sourcesEnd: sourcesEnd{}, digest: digest{hash: sha256.New()},
	}
	h.record.fold = in.flow.Fold(span.Partition)
	if s := in.spills; s != nil {
		h.byID, h.bySource = s.byID.writer(), s.bySource.writer()
		h.byHold, h.byOrder = s.byHold.writer(), s.byOrder.writer()
	}
	for i := 0; i < len(h.passes); i++ { // a pass can add others
		if err := h.runPass(ctx, h.passes[i]); err != nil {
			return nil, err
		}
	}
	if err := h.checkLateCounts(ctx); err != nil {
		return nil, err
	}
	if err := h.finishDigest(ctx); err != nil {
		return nil, err
	}
	for _, c := range in.checks {
		if c.ofLog != nil {
			in.found.fail(c, Fault{Topic: span.Topic, Partition: span.Partition, Offset: span.From}, c.ofLog(&h.log))
		}
	}
	in.found.add(h.counts, span, h.stock)
	if in.audit != nil {
		in.audit.readAtLeastTo(h.sourcesEnd)
	}
	if in.spills == nil {
		return h.digest.hash.Sum(nil), nil
	}
	return h.digest.hash.Sum(nil), flushAll(h.byID, h.bySource, h.byHold, h.byOrder)
}

func (h *history) runPass(ctx context.Context, p pass) error {
	h.keys = keyTable{
		keyRange: p.keys, states: map[string]*keyState{},
		copies: firstViewCopy + len(h.views), maxBytes: h.workerMemory(),
	}
	h.checkFrom, h.pastOpening, h.lastAccepted = p.checkFrom, false, time.Time{}
	if err := h.readCopies(ctx); err != nil {
		return err
	}
	if err := h.readChangelog(ctx); err != nil {
		return err
	}
	return h.compare()
}

// nameOf returns a key's name in the table, and whether the key is this pass's.
func (h *history) nameOf(key []byte) (name []byte, isInPass bool) {
	if !h.request.hasKey(key) {
		return nil, false
	}
	name = keyName(key)
	return name, h.keys.has(name)
}

// makeRoom leaves keys to later passes until the rest fit. The changelog has been read up to an offset.
func (h *history) makeRoom(readTo int64) {
	for h.keys.isFull() {
		later := pass{keys: h.keys.split(), checkFrom: max(h.checkFrom, readTo)}
		h.passes = append(h.passes, later)
		h.digest.putOff(later.checkFrom)
		h.total.Add(h.span.To - h.span.From + h.stock.To - h.stock.From)
	}
}

func (h *history) readChangelog(ctx context.Context) (err error) {
	further := h.span
	further.To, err = h.offset(ctx, h.span, kafka.End)
	if err != nil {
		return err
	}
	if further.To < h.span.To {
		return errCutMeanwhile(h.span)
	}
	return h.scan(ctx, "reading the changelog", further, func(chunk kafka.Chunk) error {
		h.log.compacted = h.log.compacted || chunk.Compacted
		for _, record := range chunk.Records {
			name, isInPass := h.nameOf(record.Key)
			if !isInPass {
				continue
			}
			if err := h.fold(ctx, name, record); err != nil {
				return err
			}
			h.makeRoom(record.Offset + 1)
		}
		return nil
	})
}

func (h *history) fold(ctx context.Context, name []byte, record *kafka.Record) error {
	r, at := &h.record, locate(record.Partition, record.Offset)
	r.Folded = ledger.Folded{}
	r.decodeErr = changelog.Decode(record, &r.entry)
	if r.decodeErr == nil {
		k := h.keys.states[string(name)]
		var before ledger.Level
		if k != nil {
			before = k.level
		}
		r.Folded = r.fold.Next(before, &r.entry)
		if r.Counted && k == nil { // strays take no room
			k = h.keys.state(name)
		}
		r.isImported = h.wasImported(at)
		r.wasFoundFalse = r.Counted && r.isImported && h.earlier.recognize(at, record.Value)
		if r.Counted {
			h.apply(k)
			if err := h.compareDetails(ctx, k); err != nil {
				return err
			}
		}
	}
	if record.Offset < h.checkFrom || record.Offset >= h.span.To {
		return nil
	}
	h.count(record)
	isFaulted, err := h.checkRecord(ctx)
	if err != nil || h.spills == nil || r.decodeErr != nil {
		return err
	}
	if r.Counted && r.entry.Kind == ledger.Applied {
		err = h.checkApplied(ctx)
	}
	if err != nil {
		return err
	}
	if r.Counted && r.entry.OrderID != "" { // its order stands in for an event
		return h.markLine()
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
		fault := recordFault{at: locate(h.span.Partition, r.entry.Offset), counted: r.Counted}
		isFaulted = true
		fault.key = string(r.entry.RecordKey[:min(len(r.entry.RecordKey), maxTextBytes)])
		fault.detail = shorten(detail)
		if err := h.failRecord(ctx, c, fault); err != nil {
			return true, err
		}
	}
	return isFaulted, nil
}

// apply takes in an entry that the fold has counted.
func (h *history) apply(k *keyState) {
	e := &h.record.entry
	k.level = h.record.Level
	if e.Kind == ledger.Applied {
		h.applyToLocations(k)
	}
	h.pastOpening = h.pastOpening || !h.isOpening(e)
	if e.AcceptedAt.After(h.lastAccepted) {
		h.lastAccepted = e.AcceptedAt
	}
	if e.Kind == ledger.Correction {
		k.misstated, k.correctedSeq = nil, e.Seq
	}
	for i := range k.copies {
		if c := &k.copies[i]; c.row.Seq == e.Seq {
			c.want = rowOf(k.level)
		}
	}
	if !h.span.Has(e.Offset) {
		return
	}
	k.checked = rowOf(k.level)
	if h.record.Flaws.Has(ledger.Misstated) {
		k.misstated = &misstatement{right: k.checked, recorded: Row{Quantity: e.Quantity, Held: e.Held, Seq: e.Seq}}
	}
	k.selected = k.selected || h.request.hasEntry(e)
}

// count puts the record in the totals and the digest.
func (h *history) count(record *kafka.Record) {
	e := &h.record.entry
	if !h.record.Counted {
		h.digest.addStray(record.Offset)
		return
	}
	if !h.request.hasEntry(e) {
		return
	}
	h.counts.entries++
	if h.record.isImported {
		h.counts.imported++
	}
	if e.Kind == ledger.Applied {
		h.counts.applied++
	}
	h.digest.addEntry(record.Value)
}

// markEntry spills what the checks of ids and sources need of the entry.
func (h *history) markEntry(isFaulted bool) error {
	r, e := &h.record, &h.record.entry
	if r.Counted && needsNoEvent(&e.Entry) {
		return nil
	}
	if r.Counted && r.isImported && e.IsConflict() { // it takes no id, so it has only its source to check
		return nil
	}
	asked := &h.asked
	*asked = e.Asked()
	source, hasSource := h.sourceOf(e)
	m := h.newMark(e.RecordKey, asked, source)
	m.at = locate(h.span.Partition, e.Offset)
	m.set(isEntry, true)
	m.set(counted, r.Counted)
	m.set(imported, r.isImported)
	m.set(foundFalse, r.wasFoundFalse)
	m.set(faulted, isFaulted)
	m.set(outsideTransaction, r.Flaws.Has(ledger.OutsideTransaction))
	m.set(refused, e.Kind == ledger.Refused)
	m.set(takesID, e.HasEvent() && !e.IsConflict())
	m.set(byFormat1, e.Operation == "")
	m.set(beforeStart, e.Kind == ledger.Refused && e.Reason == ledger.BeforeStart)
	m.set(beforeStart, e.IsConflict() && h.isBeforeStart(source))
	if r.Counted && !r.isImported && !h.isOpening(e) {
		m.set(noSource, !hasSource)
		// The audit reads only the input that is inside the scope's times.
		m.set(needsSource, hasSource && h.request.hasTime(asked.EventTime))
	}
	if e.Kind == ledger.Applied && ledger.OperationOf(asked).Reversible {
		m.set(reversible, true)
		m.movement = hashMovement(e.Moved(), &e.Entry)
	}
	if m.is(needsSource) && h.audit != nil {
		h.audit.noteSource(&m, h.lastAccepted, h.sourcesEnd)
	}
	if r.Counted && e.IsConflict() { // one id can have any number of these
		return h.bySource.addBySource(&m)
	}
	return h.byID.addByID(&m)
}

// needsNoEvent reports whether an entry is a correction, or an expiry that leaves the stock on hand alone.
func needsNoEvent(e *ledger.Entry) bool {
	return !e.HasEvent() && e.Change() == 0 && e.Moved() == 0 && !e.IsCount()
}

// sourceOf returns the record that an entry says it comes from, if there can be one.
func (h *history) sourceOf(e *ledger.Logged) (source location, isPossible bool) {
	byFirstRelease := e.Source == ledger.NoSource && e.Offset < h.record.fold.StrictFrom && h.flow.Lineage == nil
	if byFirstRelease && h.flow.TookOver() {
		return locateInLoop(h.span.Partition, unknownOffset), true
	}
	return h.locateNamed(e.Source, h.span.Partition)
}

// isOpening reports whether an entry can be the opening stock, which comes before all others.
// An imported flow writes none: it has the first flow's among its imported entries.
func (h *history) isOpening(e *ledger.Logged) bool {
	hasOpening := h.flow.Opening.Keys > 0 && h.flow.Lineage == nil
	return hasOpening && !h.pastOpening && e.IsOpening() && e.AcceptedAt.Equal(h.flow.CreatedAt)
}
