package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A Spec describes a flow to create.
type Spec struct {
	Name  Name
	Input string // empty for the default
	// InputPartitions, if not zero, creates a missing input topic.
	InputPartitions int32
	Start           string // as StartOffsets reads it
	Mapping         codec.Mapping
	Opening         Opening
}

// Create makes a flow's topics and record. If several processes do so at once,
// all of them get the one flow whose record came first.
func Create(ctx context.Context, cl *kafka.Client, spec Spec) (*Flow, error) {
	err := propose(ctx, cl, spec)
	if err != nil && !Refused(err) {
		return nil, err
	}
	// What looked like a stranger's group or history may be the winner's.
	f, loadErr := Load(ctx, cl, spec.Name)
	if err != nil && errors.Is(loadErr, ErrNoFlow) {
		return nil, err
	}
	return f, loadErr
}

func propose(ctx context.Context, cl *kafka.Client, spec Spec) error {
	name := spec.Name
	if err := checkGroupUnused(ctx, cl, name); err != nil {
		return err
	}
	input, err := inputTopic(ctx, cl, spec)
	if err != nil {
		return err
	}
	f := &Flow{Client: cl, Record: Record{
		V: ledger.Version, ID: strings.ToLower(rand.Text()), Name: name, CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
		Partitions: input.Partitions, Input: input.Name, InputID: topicID(input),
		StartSpec: spec.Start, Mapping: spec.Mapping, Opening: spec.Opening,
	}}
	if f.Start, err = StartOffsets(ctx, cl, input.Name, spec.Start, spec.Opening != Opening{}); err != nil {
		return err
	}
	for _, t := range f.topics() {
		made, err := createTopic(ctx, cl, t)
		if err != nil {
			return err
		}
		if t.name == name.Table() {
			f.TableID = topicID(made)
		}
	}
	if err := f.Verify(ctx); err != nil {
		return err
	}
	ends, err := cl.Offsets(ctx, name.Table(), f.Partitions, kafka.End)
	if err != nil {
		return err
	}
	if slices.Max(ends) > 0 {
		return Refuse("Restore that topic, or use another --flow", "%s already holds records, but %s has no flow record", name.Table(), name.FlowTopic())
	}
	value, err := json.Marshal(f.Record)
	if err != nil {
		return err
	}
	return f.publish(ctx, &kgo.Record{Topic: name.FlowTopic(), Key: []byte(recordKey + f.ID), Value: value})
}

var topicSyntax = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func inputTopic(ctx context.Context, cl *kafka.Client, spec Spec) (kafka.Topic, error) {
	name := cmp.Or(spec.Input, spec.Name.DefaultInput())
	own := (&Flow{Record: Record{Name: spec.Name}}).topics()
	if !topicSyntax.MatchString(name) || slices.ContainsFunc(own, func(t topicSpec) bool { return t.name == name }) {
		return kafka.Topic{}, Refuse("Name another with --input-topic", "%q cannot be the input topic", name)
	}
	input, err := cl.Topic(ctx, name)
	switch {
	case !kafka.Missing(err):
		return input, err
	case spec.InputPartitions == 0:
		return input, Refuse("Create it with `stockledger init`, or name yours with --input-topic", "the input topic %s does not exist", name)
	}
	return createTopic(ctx, cl, topicSpec{name, spec.InputPartitions, map[string]string{"cleanup.policy": "delete"}})
}

func checkGroupUnused(ctx context.Context, cl *kafka.Client, name Name) error {
	members, err := Members(ctx, cl, name)
	if err != nil {
		return err
	}
	offsets, err := cl.GroupOffsets(ctx, name.Group())
	if err != nil {
		return err
	}
	if len(members) > 0 || len(offsets) > 0 {
		return Refuse("Use another --flow; to carry on from that group, give init --start-offsets group:"+name.Group(),
			"the consumer group %s is already in use, and a new flow needs its own", name.Group())
	}
	return nil
}

// A topicSpec is a topic and the settings that it must keep.
type topicSpec struct {
	name       string
	partitions int32
	settings   map[string]string
}

const uncleanElection = "unclean.leader.election.enable"

func (f *Flow) topics() []topicSpec {
	forever := map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", uncleanElection: "false"}
	compacted := map[string]string{"cleanup.policy": "compact"}
	return []topicSpec{
		{f.Name.Table(), f.Partitions, forever},
		{f.Name.Loop(), f.Partitions, forever},
		{f.Name.Stock(), f.Partitions, compacted},
		{f.Name.Rejected(), f.Partitions, compacted},
		{f.Name.Evidence(), 1, forever},
		{f.Name.FlowTopic(), 1, compacted},
	}
}

func createTopic(ctx context.Context, cl *kafka.Client, t topicSpec) (made kafka.Topic, err error) {
	if made, err = cl.Topic(ctx, t.name); !kafka.Missing(err) {
		return made, err
	}
	// Only the controller knows how many replicas there can be: the list of
	// brokers leaves out one that is restarting.
	for replicas := int16(3); replicas > 0; replicas-- {
		if _, err = cl.Admin.CreateTopic(ctx, t.partitions, replicas, t.configs(replicas), t.name); !errors.Is(err, kerr.InvalidReplicationFactor) {
			break
		}
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return made, fmt.Errorf("create topic %s: %w", t.name, err)
	}
	err = kafka.Retry(ctx, func() (err error) {
		made, err = cl.Topic(ctx, t.name)
		return err
	})
	return made, err
}

func (t topicSpec) configs(replicas int16) map[string]*string {
	configs := map[string]*string{uncleanElection: new("false"), "max.message.bytes": new("1048588"), "min.insync.replicas": new("1")}
	if replicas == 3 {
		configs["min.insync.replicas"] = new("2")
	}
	for key, value := range t.settings {
		configs[key] = &value
	}
	return configs
}
