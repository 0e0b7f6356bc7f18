package replay

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// The past is what the evidence topic says of records that Kafka may no longer
// hold. Without it, a fault would pass as soon as retention had deleted its proof.
type past struct {
	// losses are all that are recorded, and cuts those after which other records have the same offsets.
	losses []evidence.Loss
	cuts   map[location][]cut
	// rejectionsLost says that the rejected topic has been made anew.
	rejectionsLost bool
	// last is the latest complete audit of everything, or nil.
	last *pastAudit
	// open are the audits whose faults no later one has taken up.
	open []*pastAudit
	// skipped and unproven are those faults, by the log that they are in.
	skipped  map[location][]*skippedRange
	unproven map[location][]kafka.Span
}

// A cut says that a log lost every record from an offset on.
type cut struct {
	from    int64
	foundAt time.Time
}

// A pastAudit is what is kept of an earlier replay's evidence.
type pastAudit struct {
	id        string
	scope     string
	startedAt time.Time
	offsets   []kafka.Span
	skipped   []SkippedInput
	unproven  []kafka.Span
	// historyEnds, by log, and loopEnds, by partition, say how far it checked.
	historyEnds map[location]int64
	loopEnds    map[int32]int64
}

func (r *run) readPast(ctx context.Context) (p *past, err error) {
	err = kafka.OutlastElection(ctx, func() error {
		p = &past{}
		return r.flow.Client.ReadAll(ctx, r.flow.Name.Evidence(), kafka.End, func(record *kafka.Record) error {
			r.addToPast(p, record)
			return nil
		})
	})
	r.indexPast(p)
	return p, err
}

func (r *run) addToPast(p *past, record *kafka.Record) {
	if changelog.IsImported(record) { // it is about an earlier flow's logs, even if they had the same names
		return
	}
	var head struct{ Type, ID, Topic string }
	if json.Unmarshal(record.Value, &head) != nil || head.ID != string(record.Key) {
		return
	}
	switch head.Type {
	case evidence.TypeRemade:
		p.rejectionsLost = p.rejectionsLost || head.Topic == r.flow.Name.Rejected()
	case evidence.TypeLost:
		var loss evidence.Loss
		isKnown := slices.ContainsFunc(p.losses, func(known evidence.Loss) bool { return known.ID == head.ID })
		if json.Unmarshal(record.Value, &loss) == nil && !isKnown {
			p.losses = append(p.losses, loss)
		}
	case evidence.TypeReplay:
		if e, err := DecodeEvidence(record.Value); err == nil && e.FlowID == r.flow.ID {
			p.addAudit(e)
		}
	}
}

func (p *past) addAudit(e *Evidence) {
	p.open = slices.DeleteFunc(p.open, func(a *pastAudit) bool { return slices.Contains(e.TookUp, a.id) })
	a := &pastAudit{
		id: e.ID, scope: e.Request.String(), startedAt: e.StartedAt,
		offsets: e.Offsets, skipped: e.Skipped, unproven: e.Unproven,
	}
	if len(a.skipped) == 0 {
		a.skipped = skippedInSample(e)
	}
	if len(a.skipped)+len(a.unproven) > 0 {
		p.open = append(p.open, a)
	}
	isLater := p.last == nil || e.StartedAt.After(p.last.startedAt)
	// The first release called a replay complete without comparing entries with their sources.
	comparedSources := slices.ContainsFunc(e.Checks, func(c Check) bool { return c.Name == CheckEntrySource })
	if e.Complete() && e.Request.Everything() && comparedSources && !e.Abridged && isLater {
		p.last = a
	}
}

// skippedInSample returns the skipped input that a report names only among its faults.
func skippedInSample(e *Evidence) (skipped []SkippedInput) {
	for _, c := range e.Checks {
		if c.Name != CheckInputAudit || len(e.TookUp) > 0 {
			continue
		}
		for _, f := range c.Faults {
			span := kafka.Span{Topic: f.Topic, Partition: f.Partition, From: f.Offset, To: f.Offset + 1}
			skipped = append(skipped, SkippedInput{Span: span, Count: 1})
		}
	}
	return skipped
}

func (r *run) indexPast(p *past) {
	p.cuts, p.skipped = map[location][]cut{}, map[location][]*skippedRange{}
	p.unproven = map[location][]kafka.Span{}
	for _, loss := range p.losses {
		log := r.locateSource(loss.Topic, loss.Partition, 0)
		switch loss.Cause {
		case evidence.Truncated:
			p.cuts[log] = append(p.cuts[log], cut{from: loss.From, foundAt: loss.FoundAt})
		case evidence.Recreated:
			p.cuts[log] = append(p.cuts[log], cut{foundAt: loss.FoundAt})
		}
	}
	for _, a := range p.open {
		r.indexEnds(a)
		for _, skipped := range a.skipped {
			log := r.locateSource(skipped.Topic, skipped.Partition, 0)
			p.skipped[log] = append(p.skipped[log], &skippedRange{SkippedInput: skipped, foundBy: a})
		}
		for _, span := range a.unproven {
			log := r.historyLog(span)
			p.unproven[log] = append(p.unproven[log], span)
		}
	}
	if p.last != nil {
		r.indexEnds(p.last)
	}
}

func (r *run) indexEnds(a *pastAudit) {
	a.historyEnds, a.loopEnds = map[location]int64{}, map[int32]int64{}
	for _, span := range a.offsets {
		switch span.Topic {
		case r.flow.Name.Table(), r.flow.Name.Orders():
			a.historyEnds[r.historyLog(span)] = span.To
		case r.flow.Name.Loop():
			a.loopEnds[span.Partition] = span.To
		}
	}
}

// precedes reports whether an entry is known to have been written after the audit fixed its ends.
func (a *pastAudit) precedes(entry location) bool {
	end, isKnown := a.historyEnds[entry.log()]
	return isKnown && entry.offset() >= end
}

// unprovenSpan returns the span in which an earlier audit found that an entry is not of its event.
func (p *past) unprovenSpan(entry location) (span kafka.Span, found bool) {
	spans := p.unproven[entry.log()]
	i := slices.IndexFunc(spans, func(s kafka.Span) bool { return s.Has(entry.offset()) })
	if i < 0 {
		return span, false
	}
	return spans[i], true
}

// isInCut reports whether a source's offset has been given to more than one record.
func (p *past) isInCut(source location) bool {
	return len(p.cuts) > 0 &&
		slices.ContainsFunc(p.cuts[source.log()], func(c cut) bool { return source.offset() >= c.from })
}

// wasCut reports whether an entry was written for a record that has since been cut off its log.
func (p *past) wasCut(entry *mark, acceptedAt time.Time) bool {
	if !p.isInCut(entry.source) {
		return false
	}
	for _, c := range p.cuts[entry.source.log()] {
		isOlder := !acceptedAt.After(c.foundAt)
		// A false entry can claim any time, but not that an audit after the cut has passed it.
		if p.last != nil && p.last.startedAt.After(c.foundAt) {
			_, isUnproven := p.unprovenSpan(entry.at)
			isOlder = !p.last.precedes(entry.at) && !isUnproven
		}
		if isOlder && entry.source.offset() >= c.from {
			return true
		}
	}
	return false
}

// firstUndecidedSent returns the least loop offset that a sent event's entry can name.
// The events before it had their outcomes at the last audit, so none can have a later entry.
func (p *past) firstUndecidedSent(entry location) int64 {
	if p.last == nil || !p.last.precedes(entry) || len(p.last.skipped) > 0 {
		return 0
	}
	first := p.last.loopEnds[entry.partition()]
	for _, c := range p.cuts[locateInLoop(entry.partition(), 0)] {
		if c.foundAt.After(p.last.startedAt) {
			first = min(first, c.from)
		}
	}
	return first
}
