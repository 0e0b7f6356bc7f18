package flow

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// A Record fixes what must never change in a flow.
type Record struct {
	V         int       `json:"v"`
	ID        string    `json:"id"`
	Name      Name      `json:"flow"`
	CreatedAt time.Time `json:"createdAt"`
	// Partitions is the count that keys are hashed over.
	Partitions int32  `json:"partitions"`
	Input      string `json:"inputTopic"`
	InputID    string `json:"inputTopicId"`
	TableID    string `json:"changelogTopicId"`
	// Start holds the first input offset that counts in each partition, and
	// StartSpec how it was asked for.
	Start     []int64       `json:"startOffsets"`
	StartSpec string        `json:"startSpec,omitempty"`
	Mapping   codec.Mapping `json:"decoding"`
	Opening   Opening       `json:"opening,omitzero"`
}

// An Opening identifies a flow's opening stock.
type Opening struct {
	Keys   int64  `json:"keys"`
	Digest string `json:"digest"`
}

// Floor returns the first offset that counts in an input partition.
func (r *Record) Floor(partition int32) int64 {
	if int(partition) < len(r.Start) {
		return r.Start[partition]
	}
	return 0
}

// A Flow is a flow record with a connection to its cluster.
type Flow struct {
	Record
	Client  *kafka.Client
	Decoder *codec.Decoder
	// Opened says that the opening stock, if there is one, is in the history.
	Opened bool
}

// ErrNoFlow says that the cluster has no record of the flow.
var ErrNoFlow = errors.New("the flow does not exist yet")

// Keys in the flow topic. Each candidate record has its own key, so compaction
// never removes the first, which is the one that counts.
const (
	recordKey  = "flow/"
	openedKey  = "opened"
	horizonKey = "horizon/"
)

// Load reads a flow's record.
func Load(ctx context.Context, cl *kafka.Client, name Name) (*Flow, error) {
	f := &Flow{Client: cl}
	err := cl.ReadAll(ctx, name.FlowTopic(), kafka.Stable, func(r *kafka.Record) error {
		f.Opened = f.Opened || string(r.Key) == openedKey
		if f.ID != "" || !strings.HasPrefix(string(r.Key), recordKey) {
			return nil
		}
		err := json.Unmarshal(r.Value, &f.Record)
		if err != nil || f.V != ledger.Version || f.ID == "" || f.Partitions < 1 || f.Name != name {
			return refusal.New("Upgrade stockledger, or use another --flow", "%s holds a flow record that this release cannot read", name.FlowTopic())
		}
		return nil
	})
	if kafka.Missing(err) || err == nil && f.ID == "" {
		return nil, fmt.Errorf("%s: %w; `stockledger init` or the first `stockledger process` creates it", name, ErrNoFlow)
	}
	if err != nil {
		return nil, err
	}
	f.Opened = f.Opened || f.Opening == Opening{}
	if f.Decoder, err = codec.NewDecoder(f.Mapping); err != nil {
		return nil, refusal.New("Upgrade stockledger", "the flow record's way of decoding is not understood: %v", err)
	}
	return f, nil
}

// Open connects to a cluster and loads a flow. The caller closes its Client.
func Open(ctx context.Context, config cluster.Config, name string) (*Flow, error) {
	parsed, err := ParseName(name)
	if err != nil {
		return nil, err
	}
	cl, err := kafka.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	f, err := Load(ctx, cl, parsed)
	if err != nil {
		cl.Close()
	}
	return f, err
}

// Proposal is the record that makes the flow, unless another came first.
func (f *Flow) Proposal() (kafka.Record, error) {
	value, err := json.Marshal(f.Record)
	return kafka.Record{Topic: f.Name.FlowTopic(), Key: []byte(recordKey + f.ID), Value: value}, err
}

// OpenedRecord says that the opening stock is complete. It belongs in the
// transaction that writes that stock.
func (f *Flow) OpenedRecord() kafka.Record {
	return kafka.Record{Topic: f.Name.FlowTopic(), Key: []byte(openedKey), Value: []byte(`{"v":1}`)}
}

type horizon struct {
	V         int       `json:"v"`
	Partition int32     `json:"partition"`
	Horizon   time.Time `json:"horizon"`
}

// HorizonRecord raises a partition's dedupe horizon. It belongs in the owner's
// transaction, so that a fenced owner cannot lower it.
func (f *Flow) HorizonRecord(partition int32, millis int64) kafka.Record {
	value, _ := json.Marshal(horizon{ledger.Version, partition, time.UnixMilli(millis).UTC()})
	return kafka.Record{Topic: f.Name.FlowTopic(), Key: []byte(horizonKey + strconv.Itoa(int(partition))), Value: value}
}

// Horizons returns each partition's dedupe horizon in Unix milliseconds, or
// zero where no id was ever forgotten.
func (f *Flow) Horizons(ctx context.Context) (map[int32]int64, error) {
	horizons := map[int32]int64{}
	err := f.Client.ReadAll(ctx, f.Name.FlowTopic(), kafka.End, func(r *kafka.Record) error {
		if !strings.HasPrefix(string(r.Key), horizonKey) {
			return nil
		}
		var h horizon
		if err := json.Unmarshal(r.Value, &h); err != nil || h.V != ledger.Version {
			return refusal.New("Upgrade stockledger", "%s holds a horizon that this release cannot read", f.Name.FlowTopic())
		}
		horizons[h.Partition] = max(horizons[h.Partition], h.Horizon.UnixMilli())
		return nil
	})
	return horizons, err
}

// TopicID writes an id as Kafka's own tools do.
func TopicID(t kafka.Topic) string { return base64.RawURLEncoding.EncodeToString(t.ID[:]) }
