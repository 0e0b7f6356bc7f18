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
	Start           string // as StartOffsets reads it
	Mapping         codec.Mapping
	Opening         flow.Opening
}

// Create makes a flow's topics and record. If several processes do so at once,
// all of them get the one flow whose record came first.
func Create(ctx context.Context, cl *kafka.Client, spec Spec) (*flow.Flow, error) {
	err := propose(ctx, cl, spec)
	if err != nil && !refusal.Is(err) {
		return nil, err
	}
	// What looked like a stranger's group or history may be the winner's.
	f, loadErr := flow.Load(ctx, cl, spec.Name)
	if err != nil && errors.Is(loadErr, flow.ErrNoFlow) {
		return nil, err
	}
	return f, loadErr
}

func propose(ctx context.Context, cl *kafka.Client, spec Spec) error {
	if err := checkGroupUnused(ctx, cl, spec.Name); err != nil {
		return err
	}
	input, err := inputTopic(ctx, cl, spec)
	if err != nil {
		return err
	}
	start, err := StartOffsets(ctx, cl, input.Name, spec.Start, spec.Opening != flow.Opening{})
	if err != nil {
		return err
	}
	f := &flow.Flow{Client: cl, Record: flow.Record{
		V:           flow.RecordVersion,
		FirstFormat: ledger.LatestFormat,
		ID:          strings.ToLower(rand.Text()),
		Name:        spec.Name,
		CreatedAt:   time.Now().UTC().Truncate(time.Millisecond),
		Partitions:  input.Partitions,
		Input:       input.Name,
		InputID:     flow.TopicID(input),
		Start:       start,
		StartSpec:   spec.Start,
		Mapping:     spec.Mapping,
		Opening:     spec.Opening,
	}}
	f.KnowsEarlierIDs = slices.Max(start) > 0
	if err := createTopics(ctx, f); err != nil {
		return err
	}
	if err := checkChangelogEmpty(ctx, f); err != nil {
		return err
	}
	proposal, err := f.Proposal()
	if err != nil {
		return err
	}
	return cl.Publish(ctx, proposal...)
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

func inputTopic(ctx context.Context, cl *kafka.Client, spec Spec) (kafka.Topic, error) {
	name := cmp.Or(spec.Input, spec.Name.DefaultInput())
	record := flow.Record{Name: spec.Name}
	isOwn := slices.ContainsFunc(record.Topics(), func(t flow.Topic) bool { return t.Name == name })
	if isOwn || !topicSyntax.MatchString(name) {
		return kafka.Topic{}, refusal.New("Name another with Config.InputTopic", "%q cannot be the input topic", name)
	}
	if spec.InputPartitions > 0 {
		return cl.EnsureTopic(ctx, name, spec.InputPartitions, flow.InputSettings)
	}
	input, err := cl.Topic(ctx, name)
	if kafka.Missing(err) {
		return input, refusal.New("Create it with `stockledger init`, or name yours with Config.InputTopic",
			"the input topic %s does not exist", name)
	}
	return input, err
}

// createTopics also puts the changelog's id in the flow's record.
func createTopics(ctx context.Context, f *flow.Flow) error {
	for _, want := range f.Topics() {
		topic, err := f.Client.EnsureTopic(ctx, want.Name, want.Partitions, want.Settings)
		if err != nil {
			return err
		}
		if want.Name == f.Name.Table() {
			f.TableID = flow.TopicID(topic)
		}
	}
	return f.Verify(ctx)
}

func checkChangelogEmpty(ctx context.Context, f *flow.Flow) error {
	ends, err := f.Client.Offsets(ctx, f.Name.Table(), f.Partitions, kafka.End)
	if err != nil || slices.Max(ends) == 0 {
		return err
	}
	return refusal.New("Restore that topic, or use another Config.Flow",
		"%s already holds records, but %s has no flow record", f.Name.Table(), f.Name.FlowTopic())
}
