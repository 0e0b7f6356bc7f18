// Package evidence writes and reads a flow's evidence topic.
package evidence

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/changelog"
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
	// TypeRevert is the report of a revert that has ended.
	TypeRevert = "revert"
	// TypeRevertBegun is stored before a revert sends anything.
	TypeRevertBegun = "revert_begun"
	// TypeHeartbeat says that a replay or a revert is still running. It proves nothing, so exports leave it out.
	TypeHeartbeat = "heartbeat"
	// TypeImport comes after all that an import has copied from an earlier flow's evidence.
	TypeImport     = "import"
	TypeCheckpoint = "checkpoint"
	TypeErasure    = "erasure"
)

// BegunKey returns the key of the record that says that a replay has begun.
func BegunKey(replayID string) string { return replayID + "/begun" }

// IsImport reports whether a record is of TypeImport.
func IsImport(value []byte) bool { return hasType(value, TypeImport) }

// IsHeartbeat reports whether a record is of TypeHeartbeat.
func IsHeartbeat(value []byte) bool { return hasType(value, TypeHeartbeat) }

func hasType(value []byte, recordType string) bool {
	var head struct {
		V    int    `json:"v"`
		Type string `json:"type"`
	}
	return json.Unmarshal(value, &head) == nil && head.V == Version && head.Type == recordType
}

// Store writes a record under its id.
func Store[Record any](ctx context.Context, f *flow.Flow, id string, record Record) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return f.Client.Publish(ctx, kafka.Record{Topic: f.Name.Evidence(), Key: []byte(id), Value: value})
}

// Read returns the first record of each id that starts with a prefix.
func Read[Record any](ctx context.Context, f *flow.Flow, prefix string) ([]Record, error) {
	return readSome[Record](ctx, f, prefix, func(*kafka.Record) bool { return true })
}

// isOwn reports whether a record is this flow's, so that its offsets are too.
func isOwn(r *kafka.Record) bool { return !changelog.IsImported(r) }

func readSome[Record any](
	ctx context.Context, f *flow.Flow, prefix string, isWanted func(*kafka.Record) bool,
) (records []Record, err error) {
	seen := map[string]bool{}
	err = f.Client.ReadAll(ctx, f.Name.Evidence(), kafka.Stable, func(r *kafka.Record) error {
		if !bytes.HasPrefix(r.Key, []byte(prefix)) || seen[string(r.Key)] || !isWanted(r) {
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

// ErrErasedSeller refuses a request whose evidence would bring an erased seller's name back.
var ErrErasedSeller = errors.New("that seller has been erased from the ledger")

// Open connects to a flow in whose evidence a command will write, perhaps about one seller.
// The caller closes its Client.
func Open(ctx context.Context, config cluster.Config, name, sellerID string) (*flow.Flow, error) {
	f, err := flow.Open(ctx, config, name)
	switch {
	case err != nil:
		return nil, err
	case f.IsImporting():
		err = flow.ErrImporting
	case f.Erased().Has(sellerID):
		err = ErrErasedSeller
	default:
		return f, nil
	}
	f.Client.Close()
	return nil, err
}
