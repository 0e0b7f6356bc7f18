// Package provision makes a new flow: its topics, its starting point and its record.
package provision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// A Spec describes a flow to create.
type Spec struct {
	Name  flow.Name
	Input string // empty for the default
	// InputPartitions, if not zero, creates a missing input topic.
	InputPartitions int32
	// ExactPartitions refuses an input topic that exists with another count.
	ExactPartitions bool
	Start           string // as StartOffsets reads it
	Mapping         codec.Mapping
	Opening         flow.Opening
	// RejectionRetention is zero if none was asked for, and negative to keep rejections for ever.
	RejectionRetention time.Duration
}

// DefaultRejectionRetention is how long a new flow keeps rejections.
const DefaultRejectionRetention = 30 * 24 * time.Hour

// recordedRetention returns the retention of rejections as a flow record has it.
func (s Spec) recordedRetention() time.Duration {
	return max(cmp.Or(s.RejectionRetention, DefaultRejectionRetention), 0)
}

// Create makes a flow's topics and record. If several processes do so at once,
// all of them get the one flow whose record came first.
func Create(ctx context.Context, cl *kafka.Client, spec Spec) (*flow.Flow, error) {
	f, err := Draft(ctx, cl, spec)
	if err == nil {
		err = publish(ctx, f)
	}
	return loadWinner(ctx, cl, spec.Name, err)
}

// loadWinner returns the flow whose record came first, given how this process's own proposal has ended.
func loadWinner(ctx context.Context, cl *kafka.Client, name flow.Name, err error) (*flow.Flow, error) {
	if err != nil && !refusal.Is(err) {
		return nil, err
	}
	// What looked like a stranger's group or history may be the winner's.
	f, loadErr := flow.Load(ctx, cl, name)
	if err != nil && errors.Is(loadErr, flow.ErrNoFlow) {
		return nil, err
	}
	return f, loadErr
}

// Draft returns the flow that Create would make, without its topics' ids. It creates nothing.
func Draft(ctx context.Context, cl *kafka.Client, spec Spec) (*flow.Flow, error) {
	if err := checkGroupUnused(ctx, cl, spec.Name); err != nil {
		return nil, err
	}
	f := &flow.Flow{Client: cl, Record: flow.Record{
		V:                  flow.RecordVersion,
		FirstFormat:        ledger.LatestFormat,
		ID:                 newFlowID(),
		Name:               spec.Name,
		CreatedAt:          time.Now().UTC().Truncate(time.Millisecond),
		Input:              cmp.Or(spec.Input, spec.Name.DefaultInput()),
		StartSpec:          spec.Start,
		Mapping:            spec.Mapping,
		Opening:            spec.Opening,
		RejectionRetention: spec.recordedRetention(),
	}}
	if err := chooseStart(ctx, f, spec); err != nil {
		return nil, err
	}
	f.KnowsEarlierIDs = slices.ContainsFunc(f.Start, func(offset int64) bool { return offset > 0 })
	return f, nil
}

func newFlowID() string { return strings.ToLower(rand.Text()) }

// publish makes a flow's topics, and proposes its record.
func publish(ctx context.Context, f *flow.Flow) error {
	if err := createTopics(ctx, f); err != nil {
		return err
	}
	if err := checkEmpty(ctx, f, f.Name.Table()); err != nil {
		return err
	}
	if f.Format().HasOrders() {
		if err := checkEmpty(ctx, f, f.Name.Orders()); err != nil {
			return err
		}
	}
	proposal, err := f.Proposal()
	if err != nil {
		return err
	}
	return f.Client.Publish(ctx, proposal...)
}

func checkGroupUnused(ctx context.Context, cl *kafka.Client, name flow.Name) error {
	members, err := cl.Members(ctx, name.Group())
	if err != nil {
		return err
	}
	hasOffsets, err := cl.HasOffsets(ctx, name.Group())
	if err != nil {
		return err
	}
	if len(members) == 0 && !hasOffsets {
		return nil
	}
	wayOut := "Use another Config.Flow; to carry on from that group, give init Setup.Start group:" + name.Group()
	return refusal.New(wayOut, "the consumer group %s is already in use, and a new flow needs its own", name.Group())
}

var topicSyntax = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkInputName(f *flow.Flow) error {
	isOwn := slices.ContainsFunc(f.Topics(), func(t flow.Topic) bool { return t.Name == f.Input })
	if isOwn || !topicSyntax.MatchString(f.Input) {
		return refusal.New("Name another with Config.InputTopic", "%q cannot be the input topic", f.Input)
	}
	return nil
}

// chooseStart puts the input's partition count and starting offsets in the flow's record. It creates nothing.
func chooseStart(ctx context.Context, f *flow.Flow, spec Spec) error {
	if err := checkInputName(f); err != nil {
		return err
	}
	hasOpening := spec.Opening != flow.Opening{}
	input, err := f.Client.Topic(ctx, f.Input)
	switch {
	case kafka.Missing(err) && spec.InputPartitions == 0:
		return refusal.New("Create it with `stockledger init`, or name yours with Config.InputTopic",
			"the input topic %s does not exist", f.Input)
	case kafka.Missing(err):
		f.Partitions = spec.InputPartitions
		f.Start, err = startWithin(ctx, f.Client, emptySpans(f.Input, f.Partitions), spec.Start, hasOpening)
	case err == nil:
		f.Partitions = input.Partitions
		if spec.ExactPartitions && input.Partitions != spec.InputPartitions {
			return otherPartitionCount(input, spec.InputPartitions)
		}
		f.Start, err = StartOffsets(ctx, f.Client, f.Input, spec.Start, hasOpening)
	}
	return err
}

func otherPartitionCount(input kafka.Topic, asked int32) error {
	return refusal.New("A flow has as many partitions as its input: drop Setup.Partitions",
		"the input topic %s already exists with %d partitions, not %d", input.Name, input.Partitions, asked)
}

// createTopics also puts the ids of the input, the loop and the histories in the flow's record.
func createTopics(ctx context.Context, f *flow.Flow) error {
	wanted := []kafka.NewTopic{{Name: f.Input, Partitions: f.Partitions, Needed: flow.InputSettings}}
	for _, topic := range f.Topics() {
		wanted = append(wanted, f.NewTopic(topic))
	}
	topics, err := f.Client.EnsureTopics(ctx, wanted...)
	if err != nil {
		return err
	}
	input := topics[f.Input]
	fits := input.Partitions == f.Partitions || input.Partitions > f.Partitions && f.Lineage != nil
	if !fits { // someone else has just made it
		return otherPartitionCount(input, f.Partitions)
	}
	f.InputID = flow.TopicID(topics[f.Input])
	f.TableID = flow.TopicID(topics[f.Name.Table()])
	f.LoopID = flow.TopicID(topics[f.Name.Loop()])
	f.OrdersID = flow.TopicID(topics[f.Name.Orders()])
	return f.Verify(ctx)
}

func checkEmpty(ctx context.Context, f *flow.Flow, history string) error {
	ends, err := f.Client.Offsets(ctx, history, f.Partitions, kafka.End)
	if err != nil || slices.Max(ends) == 0 {
		return err
	}
	return refusal.New("Restore that topic, or use another Config.Flow",
		"%s already holds records, but %s has no flow record", history, f.Name.FlowTopic())
}
