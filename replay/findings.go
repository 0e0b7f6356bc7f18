package replay

import (
	"cmp"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Samples keep the evidence small, however much is wrong.
const (
	maxFaults  = 10
	maxChanges = 100
)

const (
	historyRunbook = "docs/runbook.md#history-damaged"
	inputRunbook   = "docs/runbook.md#input-skipped"
	driftRunbook   = "docs/runbook.md#drift"
)

var checks = []Check{
	{Name: CheckLogStart, Detail: "the changelog starts at its beginning", Runbook: historyRunbook},
	{Name: CheckDecode, Detail: "every entry can be read", Runbook: historyRunbook},
	{Name: CheckPartition, Detail: "every key is on its own partition", Runbook: historyRunbook},
	{Name: CheckSeq, Detail: "no key's entries have a gap or a repeat", Runbook: historyRunbook},
	{Name: CheckAppliedIDs, Detail: "no id is applied twice", Runbook: historyRunbook},
	{Name: CheckInputAudit, Detail: "every processed input record has an outcome", Runbook: inputRunbook},
	{Name: CopyTable, Detail: "each entry's quantity is the sum so far", Runbook: driftRunbook},
	{Name: CopyStockTopic, Detail: "the stock topic agrees with the history", Runbook: driftRunbook},
}

func viewCopy(url string) string { return "view " + url }

// findings is what an inspection has found so far.
type findings struct {
	mu     sync.Mutex
	checks []Check
	// unread says that the changelog was not there to be read.
	unread bool
	counts Evidence
	digest string
	// repairs go to the owners; stale holds each view's drifted partitions.
	repairs []intake.Command
	stale   []map[int32]bool
}

func newFindings(views []string) *findings {
	f := &findings{checks: slices.Clone(checks)}
	for _, url := range views {
		f.checks = append(f.checks, Check{Name: viewCopy(url), Detail: "the view agrees with the history", Runbook: driftRunbook})
		f.stale = append(f.stale, map[int32]bool{})
	}
	return f
}

func (f *findings) check(name string) *Check {
	return &f.checks[slices.IndexFunc(f.checks, func(c Check) bool { return c.Name == name })]
}

// update changes the findings from any goroutine.
func (f *findings) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *findings) fail(name string, fault Fault) {
	f.update(func() {
		c := f.check(name)
		c.Result = CheckFailed
		if c.Count++; len(c.Faults) < maxFaults {
			fault.Key = fault.Key[:min(len(fault.Key), 1024)]
			c.Faults = append(c.Faults, fault)
		}
	})
}

func (f *findings) drift(change Change) {
	f.update(func() {
		c := f.check(change.Copy)
		c.Result = Drifted
		c.Count++
		if f.counts.ChangedRows++; len(f.counts.Changes) < maxChanges {
			f.counts.Changes = append(f.counts.Changes, change)
		}
	})
}

func (f *findings) read(span kafka.Span) {
	f.update(func() { f.counts.Offsets = append(f.counts.Offsets, span) })
}

func (f *findings) failed() bool {
	return slices.ContainsFunc(f.checks, func(c Check) bool { return c.Result == CheckFailed })
}

// report puts the findings in the evidence. A check that found nothing has
// passed only if the inspection was complete.
func (f *findings) report(e *Evidence, r *run, complete bool) {
	c := &f.counts
	e.EventsRead, e.Accepted, e.KeysChecked = c.EventsRead, c.Accepted, c.KeysChecked
	e.Duplicates, e.Rejected, e.Pending, e.Lost = c.Duplicates, c.Rejected, c.Pending, c.Lost
	e.ChangedRows, e.ProjectionChanged, e.HistorySHA256 = c.ChangedRows, c.ChangedRows > 0, f.digest
	e.Changes, e.Offsets, e.FailedChecks = append([]Change{}, c.Changes...), append([]kafka.Span{}, c.Offsets...), []string{}
	slices.SortStableFunc(e.Changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.SellerID, b.SellerID), cmp.Compare(a.SKU, b.SKU)) })
	slices.SortFunc(e.Offsets, func(a, b kafka.Span) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	for _, check := range f.checks {
		switch {
		case check.Result == CheckFailed:
			e.FailedChecks = append(e.FailedChecks, check.Name)
		case check.Result == Drifted:
		case !complete || f.unread:
			check = Check{Name: check.Name, Result: Skipped, Detail: "the replay did not get that far"}
		case check.Name == CheckInputAudit && r.request.NoAudit:
			check = Check{Name: check.Name, Result: Skipped, Detail: "not asked for"}
		default:
			check.Result, check.Runbook = Passed, ""
		}
		e.Checks = append(e.Checks, check)
	}
	e.ReconciliationPassed = complete && len(e.FailedChecks) == 0
}
