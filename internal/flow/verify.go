package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// VerifyEvery is how often a running process checks its flow again.
const VerifyEvery = 5 * time.Second

// A Defect is one way in which the cluster disagrees with a flow.
type Defect struct {
	Topic string
	Kind  DefectKind
	// Err is a refusal that names the cause and the way out.
	Err error
}

// A DefectKind says what is wrong with a topic.
type DefectKind string

// The kinds of defect.
const (
	Missing DefectKind = "missing"
	// Recreated is known only of the changelog, the input and the orders topic, whose ids are in the flow record.
	Recreated     DefectKind = "recreated"
	Repartitioned DefectKind = "repartitioned"
	UnsafeSetting DefectKind = "unsafe_setting"
	// HeadDeleted is a defect only in the changelog and the orders topic.
	HeadDeleted DefectKind = "head_deleted"
)

// Defects returns all that is wrong with the flow's topics, the gravest first. A
// partition that is offline is no defect, and does not hold the answer up.
func (f *Flow) Defects(ctx context.Context) ([]Defect, error) {
	found, defects, err := f.describeTopics(ctx, f.allTopics())
	if err != nil {
		return nil, err
	}
	unsafe, err := f.unsafeSettings(ctx, found, f.allTopics())
	if err != nil {
		return nil, err
	}
	defects = append(defects, unsafe...)
	if changelog, ok := found[f.Name.Table()]; ok {
		defects = append(defects, f.deletedHead(ctx, "changelog", changelog)...)
	}
	if orders, ok := found[f.Name.Orders()]; ok {
		defects = append(defects, f.deletedHead(ctx, "orders topic", orders)...)
	}
	return defects, ctx.Err()
}

// Verify refuses a flow that has any defect.
func (f *Flow) Verify(ctx context.Context) error { return first(f.Defects(ctx)) }

// VerifyTopics is the part of Verify that asks whether the topics are still
// the ones that the flow was made with.
func (f *Flow) VerifyTopics(ctx context.Context) error { return f.verify(ctx, f.allTopics()...) }

// VerifyTable refuses a changelog that is not the flow's own.
func (f *Flow) VerifyTable(ctx context.Context) error {
	return f.verify(ctx, Topic{Name: f.Name.Table(), Partitions: f.Partitions})
}

// VerifyOrders refuses an orders topic that is not the flow's own.
func (f *Flow) VerifyOrders(ctx context.Context) error { return f.verify(ctx, f.OrdersTopic()) }

// VerifySettings refuses a topic that lacks the settings that it must keep.
func (f *Flow) VerifySettings(ctx context.Context, got kafka.Topic, want Topic) error {
	return first(f.unsafeSettings(ctx, map[string]kafka.Topic{want.Name: got}, []Topic{want}))
}

// VerifyInput refuses an input topic that is not the flow's own.
func (f *Flow) VerifyInput(ctx context.Context) error { return f.verify(ctx, Topic{Name: f.Input}) }

func (f *Flow) verify(ctx context.Context, wanted ...Topic) error {
	_, defects, err := f.describeTopics(ctx, wanted)
	return first(defects, err)
}

func first(defects []Defect, err error) error {
	if len(defects) > 0 {
		return defects[0].Err
	}
	return err
}

// allTopics returns the changelog, the input, and then the flow's other topics.
func (f *Flow) allTopics() []Topic {
	return slices.Insert(f.Topics(), 1, Topic{Name: f.Input, Settings: InputSettings})
}

// describeTopics returns the topics that are as the flow made them, and the defects of the rest.
func (f *Flow) describeTopics(ctx context.Context, wanted []Topic) (map[string]kafka.Topic, []Defect, error) {
	described := make([]kafka.Topic, len(wanted))
	var group errgroup.Group
	for i, want := range wanted {
		group.Go(func() (err error) {
			described[i], err = f.describe(ctx, want.Name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	found := map[string]kafka.Topic{}
	var defects []Defect
	for i, want := range wanted {
		if kind, err := f.compare(want, described[i]); err != nil {
			defects = append(defects, Defect{Topic: want.Name, Kind: kind, Err: err})
		} else {
			found[want.Name] = described[i]
		}
	}
	return found, defects, nil
}

// describe returns the zero Topic for a missing one. It believes that only if it
// stays so, because the brokers may all be a moment behind the controller that made it.
func (f *Flow) describe(ctx context.Context, topic string) (kafka.Topic, error) {
	for range 8 {
		t, err := f.Client.Topic(ctx, topic)
		if !kafka.Missing(err) {
			return t, err
		}
		if !clock.Sleep(ctx, 250*time.Millisecond) {
			return t, ctx.Err()
		}
	}
	return kafka.Topic{}, nil
}

func (f *Flow) compare(want Topic, got kafka.Topic) (DefectKind, error) {
	const replaced = "the %s %s was deleted or recreated after flow %s was made"
	missing := got.Name == ""
	kind := Recreated
	if missing {
		kind = Missing
	}
	switch {
	case want.Name == f.Name.Table() && (missing || IsAnotherTopic(got, f.TableID)):
		return kind, refusal.New(refusal.HistoryDamaged, replaced, "changelog", want.Name, f.Name)
	case want.Name == f.Input && (missing || IsAnotherTopic(got, f.InputID)):
		return kind, refusal.New(refusal.NewFlow, replaced, "input topic", want.Name, f.Name)
	case want.Name == f.Name.Orders() && (missing || IsAnotherTopic(got, f.ordersID())):
		return kind, refusal.New(refusal.HistoryDamaged, replaced, "orders topic", want.Name, f.Name)
	case missing:
		return Missing, refusal.New("Follow docs/runbook.md#a-topic-is-missing",
			"the topic %s of flow %s does not exist", want.Name, f.Name)
	case want.Name != f.Input && got.Partitions != want.Partitions:
		return Repartitioned, refusal.New(f.repartitionedWayOut(want.Name),
			"%s has %d partitions, and flow %s needs %d", want.Name, got.Partitions, f.Name, want.Partitions)
	}
	return "", nil
}

func (f *Flow) repartitionedWayOut(topic string) string {
	if topic == f.Name.Table() || topic == f.Name.Orders() || topic == f.Name.FlowTopic() {
		return refusal.NewFlow
	}
	return "Delete that topic, and follow docs/runbook.md#a-topic-is-missing"
}

// IsAnotherTopic reports whether a topic is known not to be the one with a recorded
// id. Brokers before Kafka 2.8 have no ids, and give each topic one when they are upgraded.
func IsAnotherTopic(t kafka.Topic, recordedID string) bool {
	hadID := recordedID != TopicID(kafka.Topic{})
	return hadID && t.HasID() && TopicID(t) != recordedID
}

func (f *Flow) unsafeSettings(
	ctx context.Context, found map[string]kafka.Topic, wanted []Topic,
) (defects []Defect, err error) {
	if len(found) == 0 {
		return nil, nil
	}
	actual, err := f.Client.Settings(ctx, slices.Collect(maps.Keys(found))...)
	if err != nil {
		return nil, fmt.Errorf("read the settings of flow %s's topics: %w", f.Name, err)
	}
	const fix = "Fix it with: kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s"
	for _, topic := range wanted {
		for _, setting := range slices.Sorted(maps.Keys(topic.Settings)) {
			want := topic.Settings[setting]
			got, reported := actual[topic.Name][setting]
			if !reported || isSafe(setting, got, want) {
				continue
			}
			err := refusal.New(fmt.Sprintf(fix, topic.Name, setting, want),
				"%s has %s=%s, so it can lose records that flow %s needs", topic.Name, setting, got, f.Name)
			defects = append(defects, Defect{Topic: topic.Name, Kind: UnsafeSetting, Err: err})
		}
	}
	return defects, nil
}

func isSafe(setting, got, want string) bool {
	keepsEverything := setting == "cleanup.policy" && got == ""
	return keepsEverything || strings.EqualFold(got, want)
}

func (f *Flow) deletedHead(ctx context.Context, what string, history kafka.Topic) []Defect {
	for p, start := range f.Client.KnownOffsets(ctx, history, kafka.Start) {
		if start > 0 {
			err := refusal.New(refusal.HistoryDamaged,
				"the %s %s has lost its first %d records in partition %d", what, history.Name, start, p)
			return []Defect{{Topic: history.Name, Kind: HeadDeleted, Err: err}}
		}
	}
	return nil
}
