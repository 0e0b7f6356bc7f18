// Package evidence writes and reads a flow's evidence topic.
package evidence

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Version is the format version of the evidence topic's records.
const Version = 1

// The types of record in the evidence topic.
const (
	TypeReplay     = "replay"
	TypeLost       = "lost_input"
	TypeSettlement = "losses_settled"
	TypeSetAside   = "set_aside"
	TypeRemade     = "topic_remade"
	// TypeBegun is stored as a replay starts, so that one which is killed leaves a trace.
	TypeBegun = "replay_begun"
)

// BegunKey returns the key of the record that says that a replay has begun.
func BegunKey(replayID string) string { return replayID + "/begun" }

// Store writes a record under its id.
func Store[Record any](ctx context.Context, f *flow.Flow, id string, record Record) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return f.Client.Publish(ctx, kafka.Record{Topic: f.Name.Evidence(), Key: []byte(id), Value: value})
}

// Read returns the first record of each id that starts with a prefix.
func Read[Record any](ctx context.Context, f *flow.Flow, prefix string) (records []Record, err error) {
	seen := map[string]bool{}
	err = f.Client.ReadAll(ctx, f.Name.Evidence(), kafka.Stable, func(r *kafka.Record) error {
		if !bytes.HasPrefix(r.Key, []byte(prefix)) || seen[string(r.Key)] {
			return nil
		}
		var record Record
		if json.Unmarshal(r.Value, &record) == nil {
			records = append(records, record)
			seen[string(r.Key)] = true
		}
		return nil
	})
	return records, err
}

// A SetAside is an operator's word that the faults in a span of the changelog, or of
// the orders topic, have been looked into, so that replays no longer fail on them.
type SetAside struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	kafka.Span
	// Counted says that it also covers entries that count in the stock. Each was
	// undone by the event UndoneBy, or was kept if that is empty.
	Counted  bool   `json:"counted,omitempty"`
	UndoneBy string `json:"undoneBy,omitempty"`

	Reason string    `json:"reason"`
	RunBy  string    `json:"runBy"`
	At     time.Time `json:"setAsideAt"`
}

const setAsidePrefix = "set-aside-"

// SetAsideID returns the id of a span's SetAside, if it covers only strays.
func SetAsideID(f *flow.Flow, span kafka.Span) string {
	prefix := setAsidePrefix
	if span.Topic == f.Name.Orders() {
		prefix += "orders-"
	}
	return fmt.Sprintf("%s%d-%d-%d", prefix, span.Partition, span.From, span.To-1)
}

// These end the id of a SetAside that covers an entry which counts.
const (
	KeptSuffix   = "-kept"
	UndoneSuffix = "-undone"
)

// SetAsides returns all that has been set aside.
func SetAsides(ctx context.Context, f *flow.Flow) ([]SetAside, error) {
	all, err := Read[SetAside](ctx, f, setAsidePrefix)
	isJunk := func(s SetAside) bool { return s.V != Version || s.Type != TypeSetAside }
	return slices.DeleteFunc(all, isJunk), err
}
