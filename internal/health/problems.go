// Package health decides whether a flow is healthy. It does no I/O and reads no
// clock: a server gives it facts, and shows what it concludes in its status, its
// console and its metrics, from which the alerts follow.
package health

// A Problem is the stable name of one way in which a flow can be unhealthy.
type Problem string

// The problems.
const (
	// Unchecked says that some other problem could not be looked for.
	Unchecked            Problem = "unchecked"
	NoProcessor          Problem = "no_processor"
	PartitionStalled     Problem = "partition_stalled"
	Lagging              Problem = "lagging"
	OrderStuck           Problem = "order_stuck"
	HoldOverdue          Problem = "hold_overdue"
	TopicMissing         Problem = "topic_missing"
	TopicDamaged         Problem = "topic_damaged"
	UnsafeSetting        Problem = "unsafe_setting"
	PartitionOffline     Problem = "partition_offline"
	TooFewCopies         Problem = "too_few_copies"
	CopiesOutOfSync      Problem = "copies_out_of_sync"
	ViewStale            Problem = "view_stale"
	ReconciliationFailed Problem = "reconciliation_failed"
	Drift                Problem = "drift"
	InputLost            Problem = "input_lost"
	NoRecentCleanReplay  Problem = "no_recent_clean_replay"
)

// Runbook has the entry to follow for each problem.
var Runbook = map[Problem]string{
	Unchecked:            "docs/runbook.md#health-unknown",
	NoProcessor:          "docs/runbook.md#no-processor",
	PartitionStalled:     "docs/runbook.md#stalled-partition",
	Lagging:              "docs/runbook.md#lag",
	OrderStuck:           "docs/runbook.md#stuck-order",
	HoldOverdue:          "docs/runbook.md#stuck-order",
	TopicMissing:         "docs/runbook.md#a-topic-is-missing",
	TopicDamaged:         "docs/runbook.md#a-process-will-not-start",
	UnsafeSetting:        "docs/runbook.md#unsafe-setting",
	PartitionOffline:     "docs/runbook.md#offline-partition",
	TooFewCopies:         "docs/runbook.md#too-few-copies",
	CopiesOutOfSync:      "docs/runbook.md#too-few-copies",
	ViewStale:            "docs/runbook.md#stale-view",
	ReconciliationFailed: "docs/runbook.md#reconciliation-failed",
	Drift:                "docs/runbook.md#drift",
	InputLost:            "docs/runbook.md#input-lost",
	NoRecentCleanReplay:  "docs/runbook.md#no-recent-clean-replay",
}

// A Subject is a problem, and where it is looked for.
type Subject struct {
	Problem Problem
	// Topic and Partition are empty for a problem that is not about one.
	Topic, Partition string
}

// A Check is the result of looking for a problem. A problem that could not be
// looked for has no Check, unless it was there when it last could be.
type Check struct {
	Subject
	// Alarm says what is wrong. It is empty if the problem was seen to be absent.
	Alarm string
}

// Failed reports whether the problem is present.
func (c Check) Failed() bool { return c.Alarm != "" }
