package replay

import (
	"context"
	"iter"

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
	ctx     context.Context
	entries []joinedEntry
	counts  counts

	// lastHolder finds the latest counted entry that took an id. It counts from 1, so that zero is none.
	lastHolder map[ledger.ID]int32
	// leftOpen is nil if the join by source has nothing that could explain a record.
	leftOpen *spillWriter

	// conflicts finds a conflict's entry, in the same way.
	conflicts    map[conflictKey]int32
	explanations map[explanationKey]markFlags
}

type joinedEntry struct {
	mark
	// previous is the id's last holder before this entry.
	previous int32
}

func (in *inspection) join(ctx context.Context) error {
	in.advance("matching ids", 0)
	canExplain := in.bySource.held() > 0
	err := in.joinParts(ctx, in.byID, func(j *joiner, part spillPart) error {
		if !canExplain {
			return in.byID.each(part, j.joinByID)
		}
		j.leftOpen = in.bySource.writer()
		if err := in.byID.each(part, j.joinByID); err != nil {
			return err
		}
		return j.leftOpen.flush()
	})
	if err != nil {
		return err
	}
	return in.joinParts(ctx, in.bySource, func(j *joiner, part spillPart) error {
		return in.bySource.each(part, j.joinBySource)
	})
}

// joinParts reads each part of a spill into a joiner, and then checks the entries in it.
func (in *inspection) joinParts(ctx context.Context, s *spill, read func(*joiner, spillPart) error) error {
	idle := make(chan *joiner, in.workers())
	for range cap(idle) {
		idle <- &joiner{
			inspection: in, lastHolder: map[ledger.ID]int32{},
			conflicts: map[conflictKey]int32{}, explanations: map[explanationKey]markFlags{},
		}
	}
	parts := s.parts()
	return in.inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		j := <-idle
		defer func() { idle <- j }()
		j.ctx, j.entries, j.counts = ctx, j.entries[:0], counts{}
		clear(j.lastHolder)
		clear(j.conflicts)
		clear(j.explanations)
		if err := read(j, parts[i]); err != nil {
			return err
		}
		for i := range j.entries {
			if err := j.checkEntry(&j.entries[i]); err != nil {
				return err
			}
		}
		in.found.add(j.counts)
		return nil
	})
}

func (j *joiner) joinByID(m *mark) error {
	switch {
	case !m.is(isEntry):
		return j.addEvent(m)
	case !m.is(counted): // no input can change what is wrong with a stray, so it need not be kept
		return j.checkEntry(&joinedEntry{mark: *m, previous: j.lastHolder[m.id]})
	}
	j.entries = append(j.entries, joinedEntry{mark: *m, previous: j.lastHolder[m.id]})
	j.lastHolder[m.id] = int32(len(j.entries))
	return nil
}

// holders yields an entry that took an id, and then those that took it before.
func (j *joiner) holders(latest int32) iter.Seq[*joinedEntry] {
	return func(yield func(*joinedEntry) bool) {
		for i := latest; i > 0 && yield(&j.entries[i-1]); {
			i = j.entries[i-1].previous
		}
	}
}

// addEvent finds the entry that an input event caused, or leaves the event to the join by source.
func (j *joiner) addEvent(event *mark) error {
	latest := j.lastHolder[event.id]
	// Of an entry and its copies, only the first is the event's.
	var first, own *joinedEntry
	for holder := range j.holders(latest) {
		if !holder.isOf(event) {
			continue
		}
		first = holder
		if holder.names(event) {
			own = holder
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
	event.set(cannotCount, latest > 0)
	if j.leftOpen == nil {
		j.explain(event)
		return nil
	}
	return j.leftOpen.add(event)
}

func (j *joiner) matched(entry *joinedEntry, event *mark) {
	entry.set(sourceFound, true)
	if entry.is(refused) && !event.is(unprocessed) {
		j.counts.rejected++
	}
}

func (j *joiner) checkEntry(e *joinedEntry) error {
	for _, c := range j.checks {
		if c.ofEntry == nil {
			continue
		}
		detail, err := c.ofEntry(j, e)
		if err == nil && detail != "" {
			fault := recordFault{at: e.at, counted: e.is(counted), named: e.is(faulted), detail: detail}
			fault.unproven = c.name == CheckEntrySource && e.is(needsSource)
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
	for earlier := range j.holders(e.previous) {
		if earlier.content == e.content {
			return true
		}
	}
	if !e.is(needsSource) {
		return e.is(noSource)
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
