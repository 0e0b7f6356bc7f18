package replay

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A joiner brings together the entries and input events of each id, a file at a
// time. All of a file's entries were written before any of its input events.
type joiner struct {
	*inspection
	ctx      context.Context
	horizons map[int32]int64

	entries []joinedEntry
	// lastHolder finds the latest counted entry that took an id, and conflicts the
	// entry of a conflict. Both count from 1, so that zero is none.
	lastHolder map[ledger.ID]int32
	conflicts  map[conflictKey]int32
	counts     counts
}

type joinedEntry struct {
	mark
	// previous is the id's last holder before this entry.
	previous int32
}

type conflictKey struct {
	id      ledger.ID
	content uint32
}

func (in *inspection) join(ctx context.Context) error {
	horizons, err := in.horizons(ctx)
	if err != nil {
		return err
	}
	in.advance("matching ids", 0)
	joiners := sync.Pool{New: func() any {
		j := &joiner{inspection: in, horizons: horizons}
		j.lastHolder, j.conflicts = map[ledger.ID]int32{}, map[conflictKey]int32{}
		return j
	}}
	return inParallel(ctx, len(in.spill.files), func(ctx context.Context, file int) error {
		j := joiners.Get().(*joiner)
		defer joiners.Put(j)
		return j.joinFile(ctx, file)
	})
}

func (j *joiner) joinFile(ctx context.Context, file int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j.ctx, j.entries, j.counts = ctx, j.entries[:0], counts{}
	clear(j.lastHolder)
	clear(j.conflicts)
	err := j.spill.each(file, func(m *mark) {
		if m.is(isEntry) {
			j.addEntry(m)
		} else {
			j.addInput(m)
		}
	})
	if err != nil {
		return err
	}
	for i := range j.entries {
		if err := j.checkEntry(&j.entries[i]); err != nil {
			return err
		}
	}
	j.found.add(j.counts)
	return nil
}

func (j *joiner) addEntry(m *mark) {
	j.entries = append(j.entries, joinedEntry{mark: *m, previous: j.lastHolder[m.id]})
	switch {
	case !m.is(counted):
	case m.is(takesID):
		j.lastHolder[m.id] = int32(len(j.entries))
	default:
		key := conflictKey{id: m.id, content: m.content}
		j.conflicts[key] = cmp.Or(j.conflicts[key], int32(len(j.entries)))
	}
}

// holders yields an entry that took an id, and then those that took it before.
func (j *joiner) holders(latest int32) iter.Seq[*joinedEntry] {
	return func(yield func(*joinedEntry) bool) {
		for i := latest; i > 0 && yield(&j.entries[i-1]); {
			i = j.entries[i-1].previous
		}
	}
}

// addInput finds the outcome of one input event.
func (j *joiner) addInput(input *mark) {
	own, isRepeat := j.entryOf(input)
	if own != nil {
		own.set(sourceFound, true)
	}
	switch {
	case input.is(unprocessed):
	case own != nil && !own.is(refused):
	case own != nil || j.audit.rejected.has(input.source):
		j.counts.rejected++
	case isRepeat:
		j.counts.duplicates++
	case j.audit.pending.has(input.source):
		j.counts.pending++
	default:
		j.failInput(input.source, true)
	}
}

// entryOf returns the entry that this very record caused, or else says whether
// the same event has one. Of an entry and its copies, only the first is the event's.
func (j *joiner) entryOf(input *mark) (own *joinedEntry, isRepeat bool) {
	var first *joinedEntry
	for holder := range j.holders(j.lastHolder[input.id]) {
		if !holder.isOf(input) {
			continue
		}
		first = holder
		if holder.source == input.source {
			own = holder
		}
	}
	if first != nil {
		first.set(ofRealEvent, true)
	}
	if own != nil {
		return own, false
	}
	isRepeat = first != nil
	if len(j.conflicts) == 0 {
		return nil, isRepeat
	}
	i := j.conflicts[conflictKey{id: input.id, content: input.content}]
	if i > 0 && j.entries[i-1].source == input.source {
		return &j.entries[i-1], false
	}
	return nil, isRepeat
}

func (j *joiner) checkEntry(e *joinedEntry) error {
	for _, c := range j.checks {
		if c.ofEntry == nil {
			continue
		}
		detail, err := c.ofEntry(j, e)
		if err == nil && detail != "" {
			fault := recordFault{at: e.at, counted: e.is(counted), named: e.is(faulted), detail: detail}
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
	return e.is(noSource) || e.is(needsSource) && !j.audit.wasDeleted(e.source)
}

// isForgettable reports whether the horizon covers an entry's event.
func (j *joiner) isForgettable(e *joinedEntry) (bool, error) {
	horizon := j.horizons[e.at.partition()]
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

func (r *run) readAt(ctx context.Context, topic string, at location, visit func(*kafka.Record) error) error {
	span := kafka.Span{Topic: topic, Partition: at.partition(), From: at.offset(), To: at.offset() + 1}
	return r.flow.Client.Each(ctx, span, visit)
}
