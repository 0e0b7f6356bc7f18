package replay

import (
	"fmt"

	"github.com/stockledger/stockledger/ledger"
)

const (
	historyRunbook = "docs/runbook.md#history-damaged"
	strayRunbook   = "docs/runbook.md#stray-records"
	inputRunbook   = "docs/runbook.md#input-skipped"
	lostRunbook    = "docs/runbook.md#input-lost"
	ruleRunbook    = "docs/runbook.md#entry-breaks-a-rule"
	orderRunbook   = "docs/runbook.md#order-half-done"
	driftRunbook   = "docs/runbook.md#drift"
)

// A check is one question that a replay asks. It has a hook for each thing that
// it looks at. A hook that returns text has found a fault. What takes several entries
// to see is found by a join, which names the check that fails.
type check struct {
	name string
	// passes says what has been shown if it finds nothing.
	passes  string
	runbook string
	// needsAudit says that it is skipped without the input audit.
	needsAudit bool

	// view is set in the comparison with a view.
	view *comparedView

	// ofLog looks at a changelog partition as a whole.
	ofLog func(*logState) string
	// ofRecord looks at a changelog record that the fold has found a flaw in.
	ofRecord func(*foldedRecord) string
	// ofApplied looks at an applied entry beside what its key had before it.
	ofApplied func(*appliedEntry) string
	// ofEntry looks at an entry beside the other entries and the input records with its id.
	ofEntry func(*joiner, *joinedEntry) (string, error)
	// ofInput looks at a processed input record that has no outcome.
	ofInput func(isEvent bool) string
	// ofKey compares one copy of a key with its history.
	ofKey func(*keyState) *Change
}

// newChecks returns the checks of a replay, in the order of their reporting.
func newChecks(views []*comparedView) []*check {
	checks := []*check{
		{
			name: CheckLogStart, passes: "the changelog starts at its beginning, and has lost nothing since",
			runbook: historyRunbook, ofLog: checkLogWhole,
		},
		{name: CheckDecode, passes: "every entry can be read", runbook: strayRunbook, ofRecord: checkDecodes},
		{
			name: CheckPartition, passes: "every key is on its own partition",
			runbook: strayRunbook, ofRecord: checkOwner,
		},
		{name: CheckSeq, passes: "no key's entries have a gap or a repeat", runbook: strayRunbook, ofRecord: checkSeq},
		{name: CheckAppliedIDs, passes: "no id is applied twice", runbook: strayRunbook, ofEntry: checkAppliedOnce},
		{
			name: CheckEntrySource, passes: "every entry was written in a transaction, for the event that it names",
			runbook: strayRunbook, ofEntry: checkSource,
		},
		{
			name: CheckInputAudit, passes: "every processed input record that Kafka still holds has an outcome",
			runbook: inputRunbook, needsAudit: true, ofInput: describeMissingOutcome,
		},
		{
			name: CheckLocations, passes: "each location has its latest count, plus the movements dated after it",
			runbook: ruleRunbook, ofApplied: checkLocations,
		},
		{
			name: CheckHolds, passes: "held is the sum of the open holds; none ends twice, in part or too early",
			runbook: ruleRunbook, ofApplied: checkHoldEffect,
		},
		{name: CheckReversals, passes: "each reversal is the one opposite of an earlier entry", runbook: ruleRunbook},
		{
			name: CheckGuards, passes: "no guarded event, hold or order took more than was available",
			runbook: ruleRunbook, ofApplied: checkGuard,
		},
		{
			name: CheckOrders, passes: "every line agrees with its order, and no order is half done",
			runbook: orderRunbook,
		},
		{
			name: CopyTable, passes: "each entry's quantity and held are the sums so far",
			runbook: driftRunbook, ofKey: tableDrift,
		},
		{
			name: CopyStockTopic, passes: "the stock topic agrees with the history",
			runbook: driftRunbook, ofKey: copyDrift(stockTopicCopy),
		},
	}
	for _, view := range views {
		checks = append(checks, &check{
			name: viewCheckName(view.url), view: view, passes: "the view agrees with the history",
			runbook: driftRunbook, ofKey: copyDrift(view.copy),
		})
	}
	return checks
}

const viewCheckPrefix = "view "

func viewCheckName(url string) string { return viewCheckPrefix + url }

// logState is what is known of a changelog partition as a whole.
type logState struct {
	start     int64
	compacted bool
}

func checkLogWhole(log *logState) string {
	switch {
	case log.start > 0:
		return fmt.Sprintf("the first %d offsets have been deleted", log.start)
	case log.compacted:
		return "compaction has removed records"
	}
	return ""
}

// A foldedRecord is a changelog record, and what the fold made of it.
type foldedRecord struct {
	decodeErr error
	entry     ledger.Logged
	fold      ledger.Fold
	ledger.Folded
	// wasFoundFalse says that an earlier flow's audit found this imported entry false.
	isImported, wasFoundFalse bool
	// applied is set if the record is an applied entry that counts.
	applied appliedEntry
}

func checkDecodes(r *foldedRecord) string {
	if r.decodeErr == nil {
		return ""
	}
	return r.decodeErr.Error()
}

func checkOwner(r *foldedRecord) string {
	if !r.Flaws.Has(ledger.WrongPartition) {
		return ""
	}
	return fmt.Sprintf("the key belongs on partition %d", ledger.Owner(r.entry.RecordKey, r.fold.Partitions))
}

func checkSeq(r *foldedRecord) string {
	if !r.Flaws.Has(ledger.OutOfSequence) {
		return ""
	}
	return describeSeq(r.entry.Seq, r.Before.Seq)
}

func describeSeq(seq, last int64) string {
	return fmt.Sprintf("seq %d comes where %d should", seq, last+1)
}

// checkAppliedOnce lets an id come back once it could be forgotten, but never as the same event.
func checkAppliedOnce(j *joiner, e *joinedEntry) (string, error) {
	if !e.is(takesID) {
		return "", nil
	}
	for earlier := range j.holders.overlapping(&e.mark, e.earlier) {
		allowed := false
		if !earlier.isRepeatedBy(&e.mark) {
			forgettable, err := j.isForgettable(earlier)
			if err != nil {
				return "", err
			}
			allowed = forgettable
		}
		if !allowed && e.at.inOrders() {
			return fmt.Sprintf("its request already has the record at offset %d", earlier.at.offset()), nil
		}
		if !allowed {
			return fmt.Sprintf("its event id already has the entry at offset %d", earlier.at.offset()), nil
		}
	}
	return "", nil
}

const notInATransaction = "it was not written in a transaction, so no processor wrote it"

// checkSource names the records that no processor wrote, unless an earlier check has.
func checkSource(j *joiner, e *joinedEntry) (string, error) {
	source := e.source
	switch {
	case e.is(faulted):
	case e.is(outsideTransaction):
		return notInATransaction, nil
	case !e.is(counted):
		return "it would take the stock outside 64 bits", nil
	case e.is(noSource):
		return "it names no input record, and is not opening stock", nil
	case e.is(foundFalse):
		return "it was imported, and a replay of the earlier flow had found that no event caused it", nil
	case j.audit == nil || !e.is(needsSource) || e.is(sourceFound):
	case j.audit.sourceIsGone(&e.mark):
		j.counts.uncheckedSources++
	case j.audit.wasDeleted(&e.mark):
		return "an earlier replay found that its source, which has since been deleted, was not that event", nil
	case source.inLoop():
		return "it says that its event was sent through the loop topic, and that is not so", nil
	default:
		const detail = "its source, input partition %d offset %d, is not that event"
		return fmt.Sprintf(detail, source.partition(), source.offset()), nil
	}
	return "", nil
}

func describeMissingOutcome(isEvent bool) string {
	if isEvent {
		return "the group has passed this event, but it has no entry and no rejection"
	}
	return "the record is not an event and has no rejection"
}
