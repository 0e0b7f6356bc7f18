package replay

import (
	"context"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A joiner finds the outcomes of input records, in one part of a spill at a time.
//
// The first join is by id, and brings each event to the entries that took its id. What
// that leaves open goes to the join by source, which has conflicts, rejections and
// forwarded events. In both, all that explains a record was written before the record.
type joiner struct {
	*inspection
	ctx    context.Context
	counts counts

	// holders has the part's entries that count.
	holders holders
	// leftOpen is nil if the join by source has nothing that could explain a record.
	leftOpen *spillWriter

	// conflicts finds a conflict among the holders' entries. It counts from 1, so that zero is none.
	conflicts    map[conflictKey]int32
	explanations map[explanationKey]markFlags
}

func (in *inspection) join(ctx context.Context) error {
	in.advance("matching ids", 0)
	byID, bySource := in.spills.byID, in.spills.bySource
	canExplain := bySource.load() > 0
	err := in.joinParts(ctx, byID, func(j *joiner, part spillPart) error {
		if !canExplain {
			return byID.eachMark(part, j.joinByID)
		}
		j.leftOpen = bySource.writer()
		if err := byID.eachMark(part, j.joinByID); err != nil {
			return err
		}
		return j.leftOpen.flush()
	})
	if err != nil {
		return err
	}
	return in.joinParts(ctx, bySource, func(j *joiner, part spillPart) error {
		return bySource.eachMark(part, j.joinBySource)
	})
}

// joinParts reads each part of a spill into a joiner, and then checks the entries in it.
func (in *inspection) joinParts(ctx context.Context, s *spill, read func(*joiner, spillPart) error) error {
	idle := make(chan *joiner, in.workers())
	for range cap(idle) {
		idle <- &joiner{
			inspection: in, holders: newHolders(),
			conflicts: map[conflictKey]int32{}, explanations: map[explanationKey]markFlags{},
		}
	}
	parts := s.parts()
	return in.inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		j := <-idle
		defer func() { idle <- j }()
		j.ctx, j.counts = ctx, counts{}
		j.holders.clear()
		clear(j.conflicts)
		clear(j.explanations)
		if err := read(j, parts[i]); err != nil {
			return err
		}
		for i := range j.holders.entries {
			if err := j.checkEntry(&j.holders.entries[i]); err != nil {
				return err
			}
		}
		in.found.add(j.counts)
		return nil
	})
}

func (j *joiner) joinByID(m *mark) error {
	switch {
	case m.is(isReversal):
		return j.failEntry(j.ctx, CheckReversals, m.at, j.checkReversal(m))
	case !m.is(isEntry):
		return j.addEvent(m)
	case !m.is(counted): // no input can change what is wrong with a stray, so it need not be kept
		return j.checkEntry(&joinedEntry{mark: *m, earlier: j.holders.count()})
	}
	j.holders.add(m)
	return nil
}

// addEvent finds the entry that an input event caused, or leaves the event to the join by source.
func (j *joiner) addEvent(event *mark) error {
	// Of an entry and its copies, only the first is the event's.
	var first, own *joinedEntry
	for holder := range j.holders.overlapping(event, j.holders.count()) {
		event.set(cannotCount, true)
		if !holder.isRepeatedBy(event) {
			continue
		}
		first = firstOf(first, holder)
		if holder.names(event) && holder.isExactly(event) {
			own = firstOf(own, holder)
		}
	}
	if first != nil {
		first.set(ofRealEvent, true)
	}
	if own != nil {
		j.matched(own, event)
		return nil
	}
	event.set(isRepeat, first != nil)
	if j.leftOpen == nil {
		return j.explain(event)
	}
	return j.leftOpen.addBySource(event)
}

// firstOf returns the earlier of two entries, of which the one found so far may be nil.
func firstOf(found, other *joinedEntry) *joinedEntry {
	if found != nil && found.earlier < other.earlier {
		return found
	}
	return other
}

func (j *joiner) matched(entry *joinedEntry, event *mark) {
	entry.set(sourceFound, true)
	if entry.is(refused) && !event.is(unprocessed) {
		j.counts.rejected++
	}
}

func (j *joiner) checkEntry(e *joinedEntry) error {
	if j.audit != nil && e.is(needsSource) && !e.is(sourceFound) {
		if err := j.audit.unreadable.check(e.source); err != nil {
			return err
		}
	}
	for _, c := range j.checks {
		if c.ofEntry == nil {
			continue
		}
		detail, err := c.ofEntry(j, e)
		if err == nil && detail != "" {
			fault := recordFault{at: e.at, counted: e.is(counted), detail: detail}
			fault.unproven = c.name == CheckEntrySource && e.is(needsSource)
			fault.isFalse = c.name == CheckEntrySource && j.isFalse(e)
			e.set(faulted, true)
			err = j.failRecord(j.ctx, c, fault)
		}
		if err != nil {
			return err
		}
	}
	if j.onFalseEntry != nil && e.is(faulted) && j.isFalse(e) {
		j.onFalseEntry(e.at)
	}
	return nil
}

// isFalse reports whether an entry counts, and the audit shows that it should not.
// One that is only out of sequence may be a real event's, numbered after a stray.
func (j *joiner) isFalse(e *joinedEntry) bool {
	if !e.is(counted) || e.is(ofRealEvent) {
		return false
	}
	for earlier := range j.holders.overlapping(&e.mark, e.earlier) {
		if earlier.isRepeatedBy(&e.mark) {
			return true
		}
	}
	if !e.is(needsSource) {
		return e.is(noSource | foundFalse)
	}
	if !e.is(sourceCut) && !j.audit.wasDeleted(&e.mark) {
		return true
	}
	// A longer span has sound entries in it too.
	span, isUnproven := j.audit.past.unprovenSpan(e.at)
	return isUnproven && !e.is(sourceCut) && span.To-span.From == 1
}

// isForgettable reports whether the horizon covers an entry's event.
func (j *joiner) isForgettable(e *joinedEntry) (bool, error) {
	horizon := j.horizonMillis[e.at.partition()]
	if horizon == 0 {
		return false, nil
	}
	entry, err := j.entryAt(j.ctx, e.at)
	return entry.EventTime.UnixMilli() <= horizon, err
}

func (r *run) entryAt(ctx context.Context, at location) (ledger.Entry, error) {
	var logged ledger.Logged
	err := r.readAt(ctx, r.flow.Name.Table(), at, func(record *kafka.Record) error {
		return changelog.Decode(record, &logged)
	})
	return logged.Entry, err
}
