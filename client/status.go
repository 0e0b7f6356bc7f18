package client

import (
	"context"
	"net/url"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

// Status returns the flow's owners, lag, traffic and health.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, url.Values{}, "status")
}

// Unknown stands for a figure that the server could not find out, where a number must be given.
const Unknown = -1

// Status is a flow's owners, lag and health, as one server sees them.
type Status struct {
	Flow       string        `json:"flow"`
	FlowID     string        `json:"flowId"`
	InputTopic string        `json:"inputTopic"`
	Format     ledger.Format `json:"format"`
	// Upgraded says that the flow was made with an older format, and so keeps the spelling of names.
	Upgraded bool `json:"upgraded"`
	// Import is nil unless the flow was made by an import.
	Import *Import `json:"import,omitempty"`
	// Version is the server's release.
	Version string `json:"version"`
	// Healthy says that every check was made, and passed.
	Healthy bool `json:"healthy"`
	// Problems say, in words, why the flow is not healthy. Alarms are the same, for programs.
	Problems []string `json:"problems"`
	Alarms   []Alarm  `json:"alarms"`
	// Processors is nil, and Partitions empty, if Kafka could not be asked.
	Processors []string          `json:"processors" doc:"Null if unknown."`
	Partitions []PartitionStatus `json:"partitions"`
	// Lag is the records that still have to be processed, in the input and the loop topic, or Unknown.
	Lag     int64   `json:"lag" doc:"-1 if unknown."`
	Traffic Traffic `json:"traffic"`
	// OpenHolds counts the lines of orders too. It may be Unknown.
	OpenHolds int64 `json:"openHolds" doc:"-1 if unknown."`
	// Orders counts the orders in each state. It is nil if that is not known, and in format 1.
	Orders map[ledger.OrderState]int64 `json:"orders,omitempty"`
	// Copies is nil if Kafka could not be asked.
	Copies     *Copies        `json:"copies,omitempty"`
	LastReplay *ReplaySummary `json:"lastReplay,omitempty"`
	// LastCheckpoint is nil if none has been signed.
	LastCheckpoint *CheckpointSummary `json:"lastCheckpoint,omitempty"`
	// LostInput is the latest losses, newest first. Until the server has read the
	// evidence it is nil, and so are LastReplay and LastCheckpoint.
	LostInput []Loss `json:"lostInput" doc:"Null if unknown."`
	ViewReady bool   `json:"viewReady"`
	// ViewBehind is the changelog offsets that this server's view lacks, or Unknown.
	ViewBehind int64     `json:"viewBehind" doc:"-1 if unknown."`
	Freshness  Freshness `json:"freshness"`
}

// An Import says where a flow's history has come from.
type Import struct {
	FromFlow   string `json:"fromFlow"`
	FromFlowID string `json:"fromFlowId"`
	// Records counts the entries and the orders' records that have been imported.
	Records int64 `json:"records"`
	// FinishedAt is zero while the flow is being imported.
	FinishedAt time.Time `json:"finishedAt,omitzero" doc:"Absent while the flow is being imported."`
}

// An Alarm is one problem that is present.
type Alarm struct {
	// Name is stable, such as "partition_stalled". It and the next two are the labels of the problem's metric.
	Name      string `json:"name"`
	Topic     string `json:"topic,omitempty"`
	Partition string `json:"partition,omitempty"`
	Message   string `json:"message"`
	// Runbook is the entry to follow, as a path in the project's repository.
	Runbook string `json:"runbook"`
}

// Copies is the fewest copies that any partition of the flow's topics has.
type Copies struct {
	Replicas int `json:"replicas"`
	InSync   int `json:"inSync"`
	// MinInSyncReplicas is the lowest min.insync.replicas, or Unknown.
	MinInSyncReplicas int `json:"minInSyncReplicas" doc:"-1 if unknown."`
	// Brokers counts those that are up.
	Brokers int `json:"brokers"`
}

// PartitionStatus is one input partition and its loop partition. Either lag may be Unknown.
type PartitionStatus struct {
	Partition int32 `json:"partition"`
	// Owner is the name of a processor, or empty if none has the partition.
	Owner   string `json:"owner"`
	Offset  int64  `json:"offset"`
	Lag     int64  `json:"lag" doc:"-1 if unknown."`
	LoopLag int64  `json:"loopLag" doc:"-1 if unknown."`
}

// Traffic is what the processors have seen lately.
type Traffic struct {
	At time.Time `json:"at"`
	// The rates are events a second, over the last few seconds, or Unknown.
	Accepted   float64 `json:"accepted"`
	Duplicates float64 `json:"duplicates"`
	Rejected   float64 `json:"rejected"`
	// Storm describes the duplicates of the last minute or two.
	Storm Storm `json:"storm,omitzero"`
}

// A Storm says where duplicates come from.
type Storm struct {
	// Redelivered counts records that were read again after a rewind or a crash.
	Redelivered int64 `json:"redelivered"`
	// Resent counts copies that a producer wrote again.
	Resent int64 `json:"resent"`
	// Sellers are the few with the most duplicates. Their counts are lower bounds.
	Sellers []SellerCount `json:"sellers,omitempty"`
}

// A SellerCount is one seller's share of a Storm.
type SellerCount struct {
	SellerID   string `json:"sellerId"`
	Duplicates int64  `json:"duplicates"`
}

// ReplaySummary is the head of a replay's evidence.
type ReplaySummary struct {
	ID        string    `json:"id"`
	Verdict   string    `json:"verdict"`
	Scope     string    `json:"scope"`
	StartedAt time.Time `json:"startedAt"`
}

// CheckpointSummary is the head of a signed checkpoint, as the evidence topic has it.
// A server does not check its signature: `stockledger verify` does.
type CheckpointSummary struct {
	ID       string    `json:"id"`
	SignedAt time.Time `json:"signedAt"`
	// Entries counts the entries that it covers.
	Entries int64 `json:"entries"`
}

// A Loss is a range of input that was deleted before it was processed.
type Loss struct {
	// V, Type and ID identify the loss's record in the evidence topic.
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	cluster.Span
	// Cause is "truncated", "recreated", or empty for records that retention deleted.
	Cause string `json:"cause,omitempty"`
	// Certain is false if the group had no offset there, so the range may have
	// been processed before that offset was deleted.
	Certain bool      `json:"certain"`
	FoundAt time.Time `json:"foundAt"`
}
