package processor

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

// DefaultPartitions is the partition count of an input topic that Init creates.
const DefaultPartitions = 8

// DefaultRejectionRetention is how long a new flow keeps rejections.
const DefaultRejectionRetention = provision.DefaultRejectionRetention

// ForEver is the Setup.RejectionRetention that deletes nothing.
const ForEver time.Duration = -1

// Setup describes a flow for Init. The zero Setup is the default flow.
type Setup struct {
	Kafka      Kafka
	Flow       string
	InputTopic string
	// Partitions, if set, is an error for a flow or an input topic that exists with
	// another count. Without it, a new input topic gets DefaultPartitions.
	Partitions int32
	// Mapping says how every processor and replay decodes the input.
	Mapping codec.Mapping
	// Start is the first input that counts: "earliest" (the default), "latest",
	// a time, "group:NAME" or "PARTITION:OFFSET,…".
	Start string
	// Opening is the stock at that point, with each key once. It is read twice.
	Opening iter.Seq2[ledger.Stock, error]
	// OpeningByLocation takes the place of Opening for stock that has locations. It has each
	// location of a key once.
	OpeningByLocation iter.Seq2[ledger.Opening, error]
	// OpeningAt is the event time of the opening stock. The default is when the flow is made.
	OpeningAt time.Time
	// RejectionRetention is how long rejections are kept: at least a minute, or
	// ForEver. The default is DefaultRejectionRetention.
	RejectionRetention time.Duration
	// Progress, if set, is told how many of the input's offsets before Start have been read for their ids.
	Progress func(done, total int64)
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
	// RemadeTopics were missing from a flow that existed, and this Init made them anew.
	RemadeTopics []string `json:"remadeTopics,omitempty"`
	Copies       Copies   `json:"copies"`
}

// Copies says how many copies Kafka keeps of the flow's weakest partition.
type Copies struct {
	Brokers  int `json:"brokers"`
	Replicas int `json:"replicas"`
	InSync   int `json:"inSync"`
	// MinInSync is min.insync.replicas, or -1 if the brokers do not report it.
	MinInSync int `json:"minInSync"`
	// Shortfalls name the topics that are less safe than the cluster allows.
	Shortfalls []string `json:"shortfalls,omitempty"`
}

// String puts the counts into words.
func (c Copies) String() string {
	return flow.CopyCount{Replicas: c.Replicas, InSync: c.InSync, MinInSync: c.MinInSync}.Describe(c.Brokers)
}

func countCopies(ctx context.Context, f *flow.Flow) (Copies, error) {
	all, err := f.Copies(ctx)
	if err != nil {
		return Copies{}, err
	}
	fewest := all.Fewest()
	return Copies{
		Brokers: all.Brokers, Replicas: fewest.Replicas, InSync: fewest.InSync, MinInSync: fewest.MinInSync,
		Shortfalls: all.Shortfalls(),
	}, nil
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
//
// On a flow that exists, it makes a missing stock, rejected, evidence or loop
// topic anew. For that, Mapping, Start and Opening can be left out together.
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
	f, _, err := setup.loadOrMake(ctx, client, &spec, provision.Create)
	if err != nil {
		return Flow{}, err
	}
	if err := checkSameFlow(spec, f); err != nil {
		return Flow{}, err
	}
	if err := f.NoteRegistry(ctx); err != nil {
		return Flow{}, err
	}
	described := describe(f)
	described.RemadeTopics, err = provision.Restore(ctx, f, spec)
	if err != nil {
		return described, err
	}
	described.Copies, err = countCopies(ctx, f)
	if err != nil || f.Lineage != nil { // an import has brought the opening stock and the earlier ids
		return described, err
	}
	loop, err := client.Topic(ctx, f.Name.Loop())
	if err != nil || f.Opened && !f.EarlierIDsAreLost(loop) {
		return described, err
	}
	return described, writeOpening(ctx, f, setup)
}

// A flowMaker is provision.Create or provision.Draft.
type flowMaker func(context.Context, *kafka.Client, provision.Spec) (*flow.Flow, error)

// loadOrMake returns the flow, and whether it was there already. It also puts the opening stock
// in spec, because only the flow can say how its keys are spelled.
func (s Setup) loadOrMake(
	ctx context.Context, client *kafka.Client, spec *provision.Spec, makeFlow flowMaker,
) (f *flow.Flow, existed bool, err error) {
	f, err = flow.Load(ctx, client, spec.Name)
	if err == nil {
		spec.Opening, err = s.describeOpening(f.Rules())
		return f, true, err
	}
	if !errors.Is(err, flow.ErrNoFlow) {
		return nil, false, err
	}
	spec.Opening, err = s.describeOpening(codec.LatestRules)
	if err != nil {
		return nil, false, err
	}
	f, err = makeFlow(ctx, client, *spec)
	return f, false, err
}

// createFlow is what a first processor does in place of Init.
func (p *Processor) createFlow(ctx context.Context, client *kafka.Client) (*flow.Flow, error) {
	f, err := provision.Create(ctx, client, provision.Spec{Name: p.name, Input: p.config.InputTopic})
	if err != nil {
		return nil, err
	}
	copies, err := countCopies(ctx, f)
	if err != nil {
		return nil, err
	}
	p.log.Info("created the flow", "copies", copies.String())
	for _, shortfall := range copies.Shortfalls {
		p.log.Warn("too few copies", "problem", shortfall)
	}
	return f, nil
}

func (s Setup) spec() (provision.Spec, error) {
	name, err := flow.ParseName(s.Flow)
	spec := provision.Spec{
		Name:               name,
		Input:              s.InputTopic,
		InputPartitions:    cmp.Or(s.Partitions, DefaultPartitions),
		Start:              s.Start,
		Mapping:            s.Mapping,
		ExactPartitions:    s.Partitions != 0,
		RejectionRetention: s.RejectionRetention,
	}
	if err != nil {
		return spec, err
	}
	if s.Partitions < 0 {
		return spec, errors.New("a topic needs at least one partition")
	}
	if keep := s.RejectionRetention; keep != 0 && keep != ForEver && keep < time.Minute {
		return spec, errors.New("rejections are kept for at least a minute")
	}
	if _, err := codec.NewDecoder(s.Mapping); err != nil {
		return spec, err
	}
	return spec, s.checkOpening()
}
