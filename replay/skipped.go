package replay

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A skippedRange is input that an earlier audit found skipped, and what has come of it since.
type skippedRange struct {
	SkippedInput
	foundBy *pastAudit
	// recovered counts its records that have been given an entry since.
	recovered      atomic.Int64
	firstRecovered atomic.Bool
}

// wasSkipped reports whether an earlier audit may have found a record skipped. It then needs
// an outcome wherever the group is, so that moving the offsets back does not end the alarm.
func (p *past) wasSkipped(source location) bool {
	return len(p.skipped) > 0 &&
		slices.ContainsFunc(p.skipped[source.log()], func(s *skippedRange) bool { return s.Has(source.offset()) })
}

// skippedEnd returns the offset after the last skipped record of a log.
func (p *past) skippedEnd(log location) (end int64) {
	for _, s := range p.skipped[log] {
		end = max(end, s.To)
	}
	return end
}

// noteEntry counts an entry that a rewind has given to skipped input.
func (p *past) noteEntry(entry *mark) {
	for _, s := range p.skipped[entry.source.log()] {
		if !s.Has(entry.source.offset()) || !s.foundBy.precedes(entry.at) {
			continue
		}
		s.recovered.Add(1)
		if entry.source.offset() == s.From {
			s.firstRecovered.Store(true)
		}
	}
}

// takeUp finishes with the earlier audits whose scope this one has covered. What they found
// is now found again or mended, or else was deleted: that is recorded as lost.
func (in *inspection) takeUp(ctx context.Context) (ids []string, err error) {
	if in.audit == nil || in.found.unread {
		return nil, nil
	}
	covers := func(a *pastAudit) bool { return in.request.Everything() || in.request.String() == a.scope }
	for log, ranges := range in.audit.past.skipped {
		for _, s := range ranges {
			isRecovered := s.recovered.Load() >= s.Count && s.firstRecovered.Load()
			if isRecovered || !covers(s.foundBy) {
				continue
			}
			if err := in.recordIfDeleted(ctx, log, s); err != nil {
				return nil, err
			}
		}
	}
	for _, a := range in.audit.past.open {
		if covers(a) {
			ids = append(ids, a.id)
		}
	}
	return ids, nil
}

func (in *inspection) recordIfDeleted(ctx context.Context, log location, s *skippedRange) error {
	position := in.audit.position(log)
	if position == nil || position.Start <= s.From {
		return nil
	}
	// A rewind gives no entry to a duplicate, so after one it is not certain that any record was missed.
	loss := evidence.Loss{Span: s.Span, Certain: s.recovered.Load() == 0}
	loss.To = min(loss.To, position.Start)
	if slices.Contains(in.found.lost, loss.Span) {
		return nil
	}
	if err := kafka.OutlastElection(ctx, func() error { return evidence.StoreLoss(ctx, in.flow, loss) }); err != nil {
		return fmt.Errorf("record lost input: %w", err)
	}
	in.found.lost = append(in.found.lost, loss.Span)
	const detail = "replay %s found skipped input from here to offset %d, which has since been deleted; " +
		"it is now recorded as lost"
	fault := Fault{Topic: loss.Topic, Partition: loss.Partition, Offset: loss.From}
	audit := in.check(CheckInputAudit)
	in.found.fail(audit, fault, fmt.Sprintf(detail, s.foundBy.id, loss.To-1))
	if len(in.found.skipped) == 0 { // there is nothing left for a rewind to do
		in.found.results[audit].Runbook = lostRunbook
	}
	return nil
}
