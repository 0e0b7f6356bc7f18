package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Samples keep the evidence small, however much is wrong.
const (
	maxFaults    = 10
	maxChanges   = 100
	maxUnproven  = 100
	maxFalse     = 1000
	maxTextBytes = 1024
)

// shorten copies the text, so that a sample does not keep a large record in memory.
func shorten(text string) string { return strings.Clone(text[:min(len(text), maxTextBytes)]) }

// counts is what a part of an inspection has counted.
type counts struct {
	entries, applied, keys                 int64
	duplicates, rejected, ignored, pending int64
	// imported counts those of the entries that are an earlier flow's.
	imported int64
	// uncheckedSources counts the entries whose input record has been deleted.
	uncheckedSources int64
	// goneRejections counts the records that cannot count, and whose rejection Kafka no longer holds.
	goneRejections int64
	// ordersDelayed counts those in flight that have had no step for long, because the processors are behind.
	orders, ordersInFlight, ordersDelayed int64
}

// findings is what an inspection has found so far. Its methods may be called
// from any goroutine.
type findings struct {
	// unread says that the changelog was not there to be read.
	unread bool
	digest string
	lost   []kafka.Span

	mu          sync.Mutex
	results     map[*check]*Check
	counts      counts
	offsets     []kafka.Span
	changes     []Change
	changedRows int64
	setAside    []SetAside
	// skipped and moreUnproven are by log.
	skipped      map[location]SkippedInput
	unproven     []kafka.Span
	moreUnproven map[location]kafka.Span
	falseRecords map[location]bool
	// drifted holds the drifted partitions of each copy, by its check's name.
	drifted map[string]map[int32]bool
}

func newFindings(checks []*check) *findings {
	f := &findings{
		results: map[*check]*Check{}, drifted: map[string]map[int32]bool{},
		skipped: map[location]SkippedInput{}, moreUnproven: map[location]kafka.Span{},
		falseRecords: map[location]bool{},
	}
	for _, c := range checks {
		f.results[c] = &Check{Name: c.name, Runbook: c.runbook}
		f.drifted[c.name] = map[int32]bool{}
	}
	return f
}

// add takes in counts, and the spans that were read for them.
func (f *findings) add(c counts, read ...kafka.Span) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts.entries += c.entries
	f.counts.applied += c.applied
	f.counts.imported += c.imported
	f.counts.keys += c.keys
	f.counts.duplicates += c.duplicates
	f.counts.rejected += c.rejected
	f.counts.ignored += c.ignored
	f.counts.pending += c.pending
	f.counts.uncheckedSources += c.uncheckedSources
	f.counts.goneRejections += c.goneRejections
	f.counts.orders += c.orders
	f.counts.ordersInFlight += c.ordersInFlight
	f.counts.ordersDelayed += c.ordersDelayed
	f.offsets = append(f.offsets, read...)
}

// fail records a fault, unless its detail is empty.
func (f *findings) fail(c *check, fault Fault, detail string) {
	if detail == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	result := f.results[c]
	result.Result = CheckFailed
	result.Count++
	if len(result.Faults) < maxFaults {
		fault.Key, fault.Detail = shorten(fault.Key), shorten(detail)
		result.Faults = append(result.Faults, fault)
	}
}

func (f *findings) drift(c *check, change Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.results[c].Result = Drifted
	f.results[c].Count++
	f.drifted[c.name][change.Partition] = true
	f.changedRows++
	if len(f.changes) < maxChanges {
		f.changes = append(f.changes, change)
	}
}

// skip takes a record that has no outcome into its partition's SkippedInput.
func (f *findings) skip(topic string, source location) {
	f.mu.Lock()
	defer f.mu.Unlock()
	skipped := f.skipped[source.log()]
	skipped.Span = widen(skipped.Span, topic, source)
	skipped.Count++
	f.skipped[source.log()] = skipped
}

// doubt notes an entry that is not of its event. Beyond a number of them, it keeps one span for each partition.
func (f *findings) doubt(topic string, entry location) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unproven) < maxUnproven {
		f.unproven = append(f.unproven, widen(kafka.Span{}, topic, entry))
		return
	}
	f.moreUnproven[entry.log()] = widen(f.moreUnproven[entry.log()], topic, entry)
}

func (f *findings) noteFalse(record location) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.falseRecords) < maxFalse {
		f.falseRecords[record] = true
	}
}

// widen returns the least span that has a location and all of another span, which may be the zero Span.
func widen(span kafka.Span, topic string, at location) kafka.Span {
	if span.Topic == "" {
		span = kafka.Span{Topic: topic, Partition: at.partition(), From: at.offset()}
	}
	span.From, span.To = min(span.From, at.offset()), max(span.To, at.offset()+1)
	return span
}

func compareSpans(a, b kafka.Span) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.From, b.From))
}

// passOver notes that a fault was not reported because it has been set aside.
func (f *findings) passOver(aside evidence.SetAside) {
	f.mu.Lock()
	defer f.mu.Unlock()
	noted := slices.ContainsFunc(f.setAside, func(s SetAside) bool { return s.ID == aside.ID })
	if !noted && len(f.setAside) < maxChanges {
		aside.Records, aside.StrayRecords = nil, nil
		f.setAside = append(f.setAside, SetAside(aside))
	}
}

func (f *findings) failed() bool {
	for _, result := range f.results {
		if result.Result == CheckFailed {
			return true
		}
	}
	return false
}

// report puts the findings in the evidence.
func (in *inspection) report(e *Evidence, complete bool) {
	f := in.found
	e.EventsRead, e.Accepted, e.KeysChecked = f.counts.entries, f.counts.applied, f.counts.keys
	e.Ignored = f.counts.ignored
	e.Duplicates, e.Rejected, e.Pending = f.counts.duplicates, f.counts.rejected, f.counts.pending
	e.ChangedRows, e.ProjectionChanged = f.changedRows, f.changedRows > 0
	e.UncheckedEntries, e.ImportedEntries = f.counts.uncheckedSources, f.counts.imported
	e.OrdersChecked, e.OrdersInFlight = f.counts.orders, f.counts.ordersInFlight
	e.HistorySHA256 = f.digest
	e.Lost = f.lost[max(0, len(f.lost)-maxChanges):]
	e.SetAside = f.setAside
	e.Changes = append([]Change{}, f.changes...)
	slices.SortStableFunc(e.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.SellerID, b.SellerID), cmp.Compare(a.SKU, b.SKU))
	})
	e.Offsets = append([]kafka.Span{}, f.offsets...)
	slices.SortFunc(e.Offsets, compareSpans)
	e.Skipped = slices.Collect(maps.Values(f.skipped))
	slices.SortFunc(e.Skipped, func(a, b SkippedInput) int { return compareSpans(a.Span, b.Span) })
	e.Unproven = slices.AppendSeq(slices.Clone(f.unproven), maps.Values(f.moreUnproven))
	e.FailedChecks = []string{}
	for _, c := range in.checks {
		result := in.result(c, complete)
		if c.view != nil {
			result.ViewID = c.view.knownID()
		}
		if result.Result == CheckFailed {
			e.FailedChecks = append(e.FailedChecks, c.name)
		}
		e.Checks = append(e.Checks, result)
	}
	e.ReconciliationPassed = complete && len(e.FailedChecks) == 0
}

// result says that a check which found nothing has passed only if the inspection was complete.
func (in *inspection) result(c *check, complete bool) Check {
	switch found := in.found.results[c]; {
	case found.Result == CheckFailed:
		failed := *found
		failed.Detail = "it is not true that " + c.passes
		return failed
	case found.Result == Drifted:
		return *found // Evidence.putInWords gives it its detail
	case !complete || in.found.unread:
		return Check{Name: c.name, Result: Skipped, Detail: "the replay did not get that far"}
	case c.needsAudit && in.audit == nil:
		return Check{Name: c.name, Result: Skipped, Detail: "not asked for"}
	case c.name == CheckEntrySource:
		return in.sourceResult(c)
	case c.name == CheckOrders:
		return in.ordersResult(c)
	case c.name == CheckInputAudit && in.found.counts.goneRejections > 0:
		const gone = "%s, except that it no longer holds the rejections of %d which cannot count"
		return Check{Name: c.name, Result: Passed, Detail: fmt.Sprintf(gone, c.passes, in.found.counts.goneRejections)}
	}
	return Check{Name: c.name, Result: Passed, Detail: c.passes}
}

// sourceResult claims only as much as the input that was read could show.
func (in *inspection) sourceResult(c *check) Check {
	if in.audit == nil {
		const detail = "every entry was written in a transaction; without the audit, none was compared with its event"
		return Check{Name: c.name, Result: Skipped, Detail: detail}
	}
	detail := c.passes
	if !in.request.wholeHistory() {
		detail += "; only those in the scope were compared"
	}
	if imported := in.found.counts.imported; imported > 0 {
		detail += fmt.Sprintf("; the events of %d that were imported are in an earlier flow's input", imported)
	}
	if unchecked := in.found.counts.uncheckedSources; unchecked > 0 {
		detail += fmt.Sprintf("; the input no longer holds the events of %d", unchecked)
	}
	return Check{Name: c.name, Result: Passed, Detail: detail}
}

// ordersResult does not pass while an order waits for processors that are behind, since it may also be stuck.
func (in *inspection) ordersResult(c *check) Check {
	if delayed := in.found.counts.ordersDelayed; delayed > 0 {
		const detail = "the processors are too far behind to show whether %d in flight will end whole"
		return Check{Name: c.name, Result: Skipped, Detail: fmt.Sprintf(detail, delayed)}
	}
	detail := c.passes
	if !in.hasEveryKey() {
		detail = "each line in the scope agrees with its order; other lines were not compared"
	}
	if inFlight := in.found.counts.ordersInFlight; inFlight > 0 {
		detail += fmt.Sprintf("; %d still in flight", inFlight)
	}
	return Check{Name: c.name, Result: Passed, Detail: detail}
}
