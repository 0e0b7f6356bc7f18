package replay

import (
	"context"
	"fmt"
	"sync"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A joiner brings together the entries and input records of each id, a file at
// a time. All of a file's entries were written before any of its input records.
type joiner struct {
	*run
	found    *findings
	audit    *audit
	horizons map[int32]int64

	// entries links each entry to the one before it with the same id, and last
	// finds an id's latest. Both count from 1, so that zero is none.
	entries []linkedMark
	last    map[ledger.ID]int32
	counts  Evidence
	reused  [][2]mark
}

type linkedMark struct {
	mark
	previous int32
}

func (r *run) join(ctx context.Context, found *findings, ids *spill, a *audit) error {
	horizons, err := r.flow.Horizons(ctx)
	if err != nil {
		return err
	}
	r.advance("matching ids", 0)
	joiners := sync.Pool{New: func() any {
		return &joiner{run: r, found: found, audit: a, horizons: horizons, last: map[ledger.ID]int32{}}
	}}
	err = inParallel(ctx, len(ids.files), func(ctx context.Context, file int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		j := joiners.Get().(*joiner)
		defer joiners.Put(j)
		j.entries, j.counts, j.reused = j.entries[:0], Evidence{}, nil
		clear(j.last)
		if err := ids.each(file, j.visit); err != nil {
			return err
		}
		found.update(func() {
			found.counts.Duplicates += j.counts.Duplicates
			found.counts.Rejected += j.counts.Rejected
			found.counts.Pending += j.counts.Pending
		})
		return j.checkReused(ctx)
	})
	if err != nil {
		return err
	}
	return r.nameKeys(ctx, found)
}

func (j *joiner) visit(m *mark) {
	last := j.last[m.id]
	if m.kind == inputMark {
		j.account(m, last)
		return
	}
	for i := last; i > 0; i = j.entries[i-1].previous {
		// An id may come back once it is forgotten, but never as the same event.
		if earlier := j.entries[i-1].mark; earlier.content == m.content || j.horizons[m.at.partition()] == 0 {
			j.twice(earlier, *m)
			break
		} else if i == last {
			j.reused = append(j.reused, [2]mark{earlier, *m})
		}
	}
	j.entries = append(j.entries, linkedMark{*m, last})
	j.last[m.id] = int32(len(j.entries))
}

func (j *joiner) twice(earlier, later mark) {
	j.found.fail(CheckAppliedIDs, Fault{
		Topic: j.flow.Name.Table(), Partition: later.at.partition(), Offset: later.at.offset(),
		Detail: fmt.Sprintf("its event id already has the entry at offset %d", earlier.at.offset()),
	})
}

// checkReused allows an id's second entry only if the first could be forgotten.
func (j *joiner) checkReused(ctx context.Context) error {
	for _, pair := range j.reused {
		var earlier ledger.Entry
		err := j.readAt(ctx, j.flow.Name.Table(), pair[0].at, func(r *kafka.Record) error { return codec.DecodeEntry(r.Value, &earlier) })
		if err != nil {
			return err
		}
		if earlier.EventTime.UnixMilli() > j.horizons[pair[0].at.partition()] {
			j.twice(pair[0], pair[1])
		}
	}
	return nil
}

// account finds the outcome of one input event.
func (j *joiner) account(m *mark, last int32) {
	known := false
	for i := last; i > 0; i = j.entries[i-1].previous {
		entry := &j.entries[i-1]
		if entry.content == m.content && entry.source == m.source {
			if entry.kind == refusedMark {
				j.counts.Rejected++
			}
			return
		}
		known = known || entry.content == m.content
	}
	switch {
	case has(j.audit.rejected, m.source):
		j.counts.Rejected++
	case known:
		j.counts.Duplicates++
	case has(j.audit.pending, m.source):
		j.counts.Pending++
	default:
		j.audit.unaccounted(j.found, m.source, "the group has passed this event, but it has no entry and no rejection")
	}
}

func (r *run) readAt(ctx context.Context, topic string, at place, visit func(*kafka.Record) error) error {
	return r.flow.Client.Each(ctx, kafka.Span{Topic: topic, Partition: at.partition(), From: at.offset(), To: at.offset() + 1}, visit)
}

// nameKeys looks up the keys of sampled faults, which marks are too small to hold.
func (r *run) nameKeys(ctx context.Context, found *findings) error {
	for _, name := range []string{CheckAppliedIDs, CheckInputAudit} {
		faults := found.check(name).Faults
		for i, fault := range faults {
			err := r.readAt(ctx, fault.Topic, placeOf(fault.Partition, fault.Offset), func(record *kafka.Record) error {
				if name == CheckAppliedIDs {
					faults[i].Key = string(record.Key)
				} else if event, _ := intake.Decode(r.flow, record); event.SKU != "" {
					faults[i].Key = event.Key()
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
