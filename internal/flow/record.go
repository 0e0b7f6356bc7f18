package flow

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// RecordVersion is the format version of the flow record.
const RecordVersion = 1

// Keys in the flow topic.
const (
	// Each proposed flow record has its own key, so compaction never removes the
	// first, which is the one that counts.
	recordKeyPrefix  = "flow/"
	openedKey        = "opened"
	earlierKey       = "earlier"
	importKey        = "import"
	registryKey      = "registry"
	horizonKeyPrefix = "horizon/"
	upgradeKeyPrefix = "upgrade/"
	// barrierKey is among the horizons; see barrier.
	barrierKey = horizonKeyPrefix + "format"
)

const openedValue = `{"v":1}`

// A Record fixes what must never change in a flow.
type Record struct {
	V         int       `json:"v"`
	ID        string    `json:"id"`
	Name      Name      `json:"flow"`
	CreatedAt time.Time `json:"createdAt"`
	// FirstFormat is the format that the flow was made with. Format 1 left it out.
	FirstFormat ledger.Format `json:"format,omitempty"`
	// Partitions is the count that keys are hashed over.
	Partitions int32  `json:"partitions"`
	Input      string `json:"inputTopic"`
	InputID    string `json:"inputTopicId"`
	TableID    string `json:"changelogTopicId"`
	// LoopID is that of the flow's first loop topic. Format 1 left it out.
	LoopID string `json:"loopTopicId,omitempty"`
	// OrdersID is that of the orders topic, if the flow was made with one.
	OrdersID string `json:"ordersTopicId,omitempty"`
	// Start holds the first input offset that counts in each partition, and
	// StartSpec how it was asked for.
	Start     []int64       `json:"startOffsets"`
	StartSpec string        `json:"startSpec,omitempty"`
	Mapping   codec.Mapping `json:"decoding"`
	Opening   Opening       `json:"opening,omitzero"`
	// KnowsEarlierIDs says that the ids which the input held below Start are in the history.
	KnowsEarlierIDs bool `json:"knowsEarlierIds,omitempty"`
	// RejectionRetention is what the rejected topic is made with. Zero is for ever.
	RejectionRetention time.Duration `json:"rejectionRetentionNanos,omitempty"`
	// UsesRegistry says that the input is read with a schema registry. It is the one thing here that can
	// be set later, by a record of its own, and it is here so that an export has it.
	UsesRegistry bool `json:"usesSchemaRegistry,omitempty"`
	// Lineage is set in a flow that was made by an import. CreatedAt and Opening are then the first flow's.
	Lineage *Lineage `json:"lineage,omitempty"`
}

// TookOver reports whether the input topic was another program's before it was the
// flow's. That program may still read it, so nothing is ever written to it.
func (r *Record) TookOver() bool {
	return r.Input != r.Name.DefaultInput() || r.Lineage == nil && r.startsLate() ||
		strings.HasPrefix(r.StartSpec, "group:")
}

func (r *Record) startsLate() bool {
	return slices.ContainsFunc(r.Start, func(offset int64) bool { return offset > 0 })
}

// An Opening identifies a flow's opening stock.
type Opening struct {
	Keys   int64  `json:"keys"`
	Digest string `json:"digest"`
	// At is the time that init was given for it, in UTC, or zero. See Record.OpeningTime.
	At time.Time `json:"at,omitzero"`
}

// OpeningTime is the event time of the opening stock, or zero if the flow has none.
func (r *Record) OpeningTime() time.Time {
	if r.Opening.Keys > 0 && r.Opening.At.IsZero() {
		return r.CreatedAt
	}
	return r.Opening.At
}

// Floor returns the first offset that counts in an input partition.
func (r *Record) Floor(partition int32) int64 { return offsetIn(r.Start, partition) }

// offsetIn gives zero for an input partition that was added later.
func offsetIn(offsets []int64, partition int32) int64 {
	if partition < 0 || int(partition) >= len(offsets) {
		return 0
	}
	return offsets[partition]
}

func (r *Record) record(key string, value []byte) kafka.Record {
	return kafka.Record{Topic: r.Name.FlowTopic(), Key: []byte(key), Value: value}
}

// Proposal is the records that make the flow, unless another's came first.
func (r *Record) Proposal() ([]kafka.Record, error) {
	value, err := json.Marshal(r)
	return []kafka.Record{r.barrier(r.barrierFormat()), r.record(recordKeyPrefix+r.ID, value)}, err
}

// OpenedRecord says that the opening stock and the earlier ids are complete. It
// belongs in the transaction that writes that stock.
func (r *Record) OpenedRecord() kafka.Record { return r.record(openedKey, []byte(openedValue)) }

// TopicID writes a topic's id as Kafka's own tools do.
func TopicID(t kafka.Topic) string { return base64.RawURLEncoding.EncodeToString(t.ID[:]) }
