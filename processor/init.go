package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// DefaultPartitions is the partition count of an input topic that Init creates.
const DefaultPartitions = 8

// Setup describes a flow for Init. The zero Setup is the default flow.
type Setup struct {
	Kafka      Kafka
	Flow       string
	InputTopic string
	// Partitions is used if the input topic has to be created.
	Partitions int32
	// Mapping says how every processor and replay decodes the input.
	Mapping codec.Mapping
	// Start is the first input that counts: "earliest" (the default), "latest",
	// a time, "group:NAME" or "PARTITION:OFFSET,…".
	Start string
	// Opening is the stock at that point, with each key once. It is read twice.
	Opening iter.Seq2[ledger.Stock, error]
}

// A Flow describes a flow that exists.
type Flow struct {
	V         int       `json:"v"`
	ID        string    `json:"id"`
	Name      string    `json:"flow"`
	CreatedAt time.Time `json:"createdAt"`
	// Format is the flow's present format; see Upgrade.
	Format ledger.Format `json:"format"`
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

func describe(f *flow.Flow) Flow {
	return Flow{
		V: f.V, ID: f.ID, Name: string(f.Name), CreatedAt: f.CreatedAt, Format: f.Format(),
		Partitions: f.Partitions, Input: f.Input, InputID: f.InputID, TableID: f.TableID,
		Start: f.Start, StartSpec: f.StartSpec, Mapping: f.Mapping, Opening: Opening(f.Opening),
	}
}

// Init creates a flow, and its input topic if that is missing. It can be run
// again with the same setup, and then finishes what was interrupted.
func Init(ctx context.Context, setup Setup) (Flow, error) {
	spec, err := setup.spec()
	if err != nil {
		return Flow{}, err
	}
	client, err := kafka.Connect(ctx, setup.Kafka)
	if err != nil {
		return Flow{}, err
	}
	defer client.Close()
	f, err := flow.Load(ctx, client, spec.Name)
	if errors.Is(err, flow.ErrNoFlow) {
		f, err = provision.Create(ctx, client, spec)
	}
	if err != nil {
		return Flow{}, err
	}
	if difference := difference(spec, f); difference != "" {
		return Flow{}, refusal.New("A flow's record never changes: repeat its init exactly, or use another Config.Flow",
			"flow %s already exists with %s", spec.Name, difference)
	}
	if err := f.Verify(ctx); err != nil || f.Opened {
		return describe(f), err
	}
	return describe(f), writeOpening(ctx, f, setup.Opening)
}

func (s Setup) spec() (provision.Spec, error) {
	name, err := flow.ParseName(s.Flow)
	spec := provision.Spec{
		Name:            name,
		Input:           s.InputTopic,
		InputPartitions: cmp.Or(s.Partitions, DefaultPartitions),
		Start:           s.Start,
		Mapping:         s.Mapping,
	}
	if err != nil {
		return spec, err
	}
	if s.Partitions < 0 {
		return spec, errors.New("a topic needs at least one partition")
	}
	if _, err := codec.NewDecoder(s.Mapping); err != nil || s.Opening == nil {
		return spec, err
	}
	opening, err := DescribeOpening(s.Opening)
	spec.Opening = flow.Opening(opening)
	return spec, err
}

// difference names what a flow has in place of what was asked for, if anything.
func difference(spec provision.Spec, f *flow.Flow) string {
	switch {
	case spec.Input != "" && spec.Input != f.Input:
		return "the input topic " + f.Input
	case !spec.Mapping.Equal(f.Mapping):
		return "another way of decoding events"
	case spec.Opening != f.Opening:
		return fmt.Sprintf("a different opening stock (%d keys)", f.Opening.Keys)
	case cmp.Or(spec.Start, "earliest") != cmp.Or(f.StartSpec, "earliest"):
		return fmt.Sprintf("the starting point %q", cmp.Or(f.StartSpec, "earliest"))
	}
	return ""
}
