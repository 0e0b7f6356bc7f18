package flow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/stockledger/stockledger/internal/kafka"
)

// VerifyEvery is how often a running process checks its flow again.
const VerifyEvery = 5 * time.Second

// RebuildHistory is the way out when the changelog has lost records.
const RebuildHistory = "Keep every data folder, and follow docs/runbook.md#history-damaged"

const newFlow = "Follow docs/runbook.md#move-to-a-new-flow"

// Verify returns a Refusal if the cluster disagrees with the flow record, or if
// a topic can lose, or has lost, what the flow needs.
func (f *Flow) Verify(ctx context.Context) error {
	if err := f.VerifyTopics(ctx); err != nil {
		return err
	}
	if err := f.verifySettings(ctx); err != nil {
		return err
	}
	starts, err := f.Client.Offsets(ctx, f.Name.Table(), f.Partitions, kafka.Start)
	for p, start := range starts {
		if start > 0 {
			return Refuse(RebuildHistory, "the changelog %s has lost its first %d records in partition %d", f.Name.Table(), start, p)
		}
	}
	return err
}

// VerifyTopics is the part of Verify that asks whether the topics are still
// the ones that the flow was made with.
func (f *Flow) VerifyTopics(ctx context.Context) error {
	if err := f.VerifyTable(ctx); err != nil {
		return err
	}
	if err := f.VerifyInput(ctx); err != nil {
		return err
	}
	for _, want := range f.topics() {
		got, err := f.describe(ctx, want.name)
		switch {
		case kafka.Missing(err):
			return Refuse("Follow docs/runbook.md#a-topic-is-missing", "the topic %s of flow %s does not exist", want.name, f.Name)
		case err != nil:
			return err
		case got.Partitions != want.partitions:
			return Refuse(newFlow, "%s has %d partitions, and flow %s needs %d", want.name, got.Partitions, f.Name, want.partitions)
		}
	}
	return nil
}

// VerifyTable refuses a changelog that is not the flow's own.
func (f *Flow) VerifyTable(ctx context.Context) error {
	return f.verifyID(ctx, "changelog", f.Name.Table(), f.TableID, RebuildHistory)
}

// VerifyInput refuses an input topic that is not the flow's own.
func (f *Flow) VerifyInput(ctx context.Context) error {
	return f.verifyID(ctx, "input topic", f.Input, f.InputID, newFlow)
}

func (f *Flow) verifyID(ctx context.Context, role, topic, id, wayOut string) error {
	got, err := f.describe(ctx, topic)
	if kafka.Missing(err) || err == nil && topicID(got) != id {
		return Refuse(wayOut, "the %s %s was deleted or recreated after flow %s was made", role, topic, f.Name)
	}
	return err
}

// describe believes that a topic is missing only if it stays so, because the
// brokers may all be a moment behind the controller that made it.
func (f *Flow) describe(ctx context.Context, topic string) (kafka.Topic, error) {
	for tries := 1; ; tries++ {
		t, err := f.Client.Topic(ctx, topic)
		if !kafka.Missing(err) || tries == 8 {
			return t, err
		}
		if !kafka.Sleep(ctx, 250*time.Millisecond) {
			return t, ctx.Err()
		}
	}
}

func (f *Flow) verifySettings(ctx context.Context) error {
	wanted := map[string]map[string]string{f.Input: {"cleanup.policy": "delete"}}
	for _, t := range f.topics() {
		wanted[t.name] = t.settings
	}
	var described kadm.ResourceConfigs
	err := kafka.Retry(ctx, func() (err error) {
		described, err = f.Client.Admin.DescribeTopicConfigs(ctx, slices.Sorted(maps.Keys(wanted))...)
		for _, topic := range described {
			err = cmp.Or(err, topic.Err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("read the settings of flow %s's topics: %w", f.Name, err)
	}
	for _, topic := range described {
		for _, setting := range topic.Configs {
			want, matters := wanted[topic.Name][setting.Key]
			if got := strings.ToLower(setting.MaybeValue()); matters && got != want {
				return Refuse(
					fmt.Sprintf("Fix it with: kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s", topic.Name, setting.Key, want),
					"%s has %s=%s, so it can lose records that flow %s needs", topic.Name, setting.Key, got, f.Name)
			}
		}
	}
	return nil
}
