// Package replay rebuilds stock from a flow's changelog, beside live traffic. It
// checks that the history can be trusted, compares every derived copy with it,
// repairs those that differ if asked to, and stores the evidence in Kafka.
package replay

import (
	"cmp"
	"strings"
	"time"

	"github.com/stockledger/stockledger/cluster"
)

// A Request says what to replay and what to do about drift.
type Request struct {
	Scope
	// NoAudit skips the input audit, which reads the whole input topic.
	NoAudit bool `json:"noAudit,omitempty"`
	// Views are the URLs of servers whose copies are compared too.
	Views []string `json:"views,omitempty"`
	// Publish repairs drift, if reconciliation passed.
	Publish bool `json:"publish,omitempty"`
	// Reset makes Publish rebuild every view partition in scope, drifted or not.
	Reset bool `json:"reset,omitempty"`
	// RetireViews are the ids of views that are gone for good. Their drift stops being an alarm.
	RetireViews []string `json:"retireViews,omitempty"`
}

// A Verdict is a replay's result in one word.
type Verdict string

// The verdicts.
const (
	Clean      Verdict = "clean"      // the history is sound and every copy that was compared agrees
	Repaired   Verdict = "repaired"   // drift was found, repaired and read back
	Drift      Verdict = "drift"      // drift was found and is not repaired
	Failed     Verdict = "failed"     // a reconciliation check failed
	Empty      Verdict = "empty"      // no entry is in the scope, so nothing was proved
	Incomplete Verdict = "incomplete" // an error or an interruption ended the run
	Unfinished Verdict = "unfinished" // it began and has stored no result; a server says so once it is silent
	Running    Verdict = "running"    // only from a server, and never stored
)

// Verdicts lists those that a replay can end with.
var Verdicts = []Verdict{Clean, Repaired, Drift, Failed, Empty, Incomplete}

// Evidence is the record of one replay.
type Evidence struct {
	V       int     `json:"v"`
	Type    string  `json:"type"`
	ID      string  `json:"id"`
	Flow    string  `json:"flow"`
	FlowID  string  `json:"flowId"`
	Request Request `json:"request"`
	DryRun  bool    `json:"dryRun"`
	Verdict Verdict `json:"verdict"`
	// Meaning says in words what the verdict shows, and what it leaves out.
	Meaning string `json:"meaning,omitempty"`
	// Advice says what to do next, with any command between backticks. It is empty if there is nothing to do.
	Advice string `json:"advice,omitempty"`

	// EventsRead counts the entries in scope, and Accepted the applied ones.
	EventsRead int64 `json:"eventsRead"`
	Accepted   int64 `json:"accepted"`
	// Duplicates, Rejected, Ignored and Pending count input records, so they need the audit.
	Duplicates  int64 `json:"duplicates"`
	Rejected    int64 `json:"rejected"`
	Ignored     int64 `json:"ignored,omitempty"`
	Pending     int64 `json:"pending"`
	KeysChecked int64 `json:"keysChecked"`
	// OrdersChecked counts the orders with a line in the scope, and OrdersInFlight those
	// of them that the processors had not finished with.
	OrdersChecked  int64 `json:"ordersChecked"`
	OrdersInFlight int64 `json:"ordersInFlight"`
	// UncheckedEntries counts the entries whose event Kafka no longer holds.
	UncheckedEntries int64 `json:"uncheckedEntries,omitempty"`
	// ImportedEntries counts the entries from an earlier flow. They get every check but that of their source.
	ImportedEntries int64 `json:"importedEntries,omitempty"`

	ReconciliationPassed bool     `json:"reconciliationPassed"`
	FailedChecks         []string `json:"failedChecks"`
	Checks               []Check  `json:"checks"`

	ProjectionChanged bool  `json:"projectionChanged"`
	ChangedRows       int64 `json:"changedRows"`
	// Changes is a sample of the changed rows.
	Changes []Change `json:"changes"`
	// Published says that the repairs were read back; PublishNote, why not.
	Published   bool   `json:"published"`
	PublishNote string `json:"publishNote,omitempty"`
	// NoProcessor says that nothing was published because no processor was running.
	NoProcessor bool `json:"noProcessor,omitempty"`
	// UncomparedViews had drift that this replay could neither see nor repair.
	UncomparedViews []UncomparedView `json:"uncomparedViews,omitempty"`

	// Offsets are the spans that were read, and Lost the input that never was.
	Offsets       []cluster.Span `json:"offsets"`
	Lost          []cluster.Span `json:"lostInput,omitempty"`
	HistorySHA256 string         `json:"historySha256,omitempty"`
	// SetAside lists what kept faults in the scope from failing the replay.
	SetAside []SetAside `json:"setAside,omitempty"`

	// Skipped and Unproven are faults whose proof retention can delete, so later replays
	// take them up: input that has no outcome, and entries that are not of their event.
	Skipped  []SkippedInput `json:"skippedInput,omitempty"`
	Unproven []cluster.Span `json:"unprovenEntries,omitempty"`
	// FalseRecords has a hash of each record that counts, and that no event or request caused. A flow
	// that imports them has no input to find that out from.
	FalseRecords []string `json:"falseRecordsSha256,omitempty"`
	// TookUp has the ids of the earlier replays whose faults this one has looked at again.
	TookUp []string `json:"tookUp,omitempty"`

	RunBy           string    `json:"runBy"`
	StartedAt       time.Time `json:"startedAt"`
	DurationSeconds float64   `json:"durationSeconds"`
	Error           string    `json:"error,omitempty"`
	// Abridged says that lists were cut, for the stored record to fit.
	Abridged bool `json:"abridged,omitempty"`
	// NotStored says that this evidence did not reach Kafka.
	NotStored bool `json:"notStored,omitempty"`
	// Progress is set only while the verdict is Running.
	Progress *Progress `json:"progress,omitempty"`
}

// SkippedInput is Count records of one partition that have no outcome. The span
// runs from the first of them to the last.
type SkippedInput struct {
	cluster.Span
	Count int64 `json:"count"`
}

// Progress says how far a replay is, in offsets.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// A Result is how one check ended.
type Result string

// The results.
const (
	Passed      Result = "passed"
	CheckFailed Result = "failed"
	Drifted     Result = "drift" // of a comparison with a copy
	Skipped     Result = "skipped"
)

// The reconciliation checks, and the comparisons with copies. A view's
// comparison is named "view" and its URL.
const (
	CheckLogStart    = "log_start"
	CheckDecode      = "entries_decode"
	CheckPartition   = "key_partition"
	CheckSeq         = "seq"
	CheckAppliedIDs  = "applied_once"
	CheckEntrySource = "entry_source"
	CheckInputAudit  = "input_audit"
	CheckLocations   = "locations"
	CheckHolds       = "holds"
	CheckReversals   = "reversals"
	CheckGuards      = "guards"
	CheckOrders      = "orders"
	CopyTable        = "table"
	CopyStockTopic   = "stock_topic"
)

// A Check is one question that a replay asks, and its answer.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// ViewID says which server's copy a view's check read, whatever URL led to it.
	ViewID string `json:"viewId,omitempty"`
	// Detail says what was shown or found, or why the check was skipped.
	Detail string `json:"detail"`
	// Count is how many faults there are, and Faults a sample of them.
	Count   int64   `json:"count,omitempty"`
	Faults  []Fault `json:"faults,omitempty"`
	Runbook string  `json:"runbook,omitempty"`
}

// View returns what identifies the view that a check compared, or "" for any other
// check. That is its id, or its URL if the server is too old to have one.
func (c Check) View() string {
	url, isView := strings.CutPrefix(c.Name, viewCheckPrefix)
	if !isView {
		return ""
	}
	return cmp.Or(c.ViewID, url)
}

// A Fault is one record at which a check failed.
type Fault struct {
	Key       string `json:"key,omitempty"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Detail    string `json:"detail"`
}

// A Change is one row of a copy that differs from what the history gives.
type Change struct {
	Copy      string `json:"copy"`
	SellerID  string `json:"sellerId"`
	SKU       string `json:"sku"`
	Partition int32  `json:"partition"`
	// Problem is wrong, missing, behind, phantom or unreadable. It is wrong_details in a
	// view whose totals are right, and whose locations or open holds are not.
	Problem string `json:"problem"`
	// Before is the copy's row and After the history's; each is absent if there is none.
	Before *Row `json:"before,omitempty"`
	After  *Row `json:"after,omitempty"`
}

// A Row is a key's stock after one entry.
type Row struct {
	Quantity int64 `json:"quantity"`
	Held     int64 `json:"held,omitempty"`
	Seq      int64 `json:"seq"`
}
