package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// VerifyEvery is how often a running process checks its flow again.
const VerifyEvery = 5 * time.Second

// Verify returns a refusal if the cluster disagrees with the flow record, or if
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
			return refusal.New(refusal.HistoryDamaged,
				"the changelog %s has lost its first %d records in partition %d", f.Name.Table(), start, p)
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
	for _, want := range f.Topics() {
		got, err := f.describe(ctx, want.Name)
		switch {
		case kafka.Missing(err):
			return refusal.New("Follow docs/runbook.md#a-topic-is-missing",
				"the topic %s of flow %s does not exist", want.Name, f.Name)
		case err != nil:
			return err
		case got.Partitions != want.Partitions:
			return refusal.New(refusal.NewFlow,
				"%s has %d partitions, and flow %s needs %d", want.Name, got.Partitions, f.Name, want.Partitions)
		}
	}
	return nil
}

// VerifyTable refuses a changelog that is not the flow's own.
func (f *Flow) VerifyTable(ctx context.Context) error {
	return f.verifyID(ctx, "changelog", f.Name.Table(), f.TableID, refusal.HistoryDamaged)
}

// VerifyInput refuses an input topic that is not the flow's own.
func (f *Flow) VerifyInput(ctx context.Context) error {
	return f.verifyID(ctx, "input topic", f.Input, f.InputID, refusal.NewFlow)
}

func (f *Flow) verifyID(ctx context.Context, role, topic, id, wayOut string) error {
	got, err := f.describe(ctx, topic)
	if kafka.Missing(err) || err == nil && TopicID(got) != id {
		return refusal.New(wayOut, "the %s %s was deleted or recreated after flow %s was made", role, topic, f.Name)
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
		if !clock.Sleep(ctx, 250*time.Millisecond) {
			return t, ctx.Err()
		}
	}
}

func (f *Flow) verifySettings(ctx context.Context) error {
	wanted := map[string]kafka.Settings{f.Input: InputSettings}
	for _, t := range f.Topics() {
		wanted[t.Name] = t.Settings
	}
	topics := slices.Sorted(maps.Keys(wanted))
	actual, err := f.Client.Settings(ctx, topics...)
	if err != nil {
		return fmt.Errorf("read the settings of flow %s's topics: %w", f.Name, err)
	}
	for _, topic := range topics {
		for _, setting := range slices.Sorted(maps.Keys(wanted[topic])) {
			want := wanted[topic][setting]
			got, reported := actual[topic][setting]
			if reported && !strings.EqualFold(got, want) {
				return f.unsafeSetting(topic, setting, got, want)
			}
		}
	}
	return nil
}

func (f *Flow) unsafeSetting(topic, setting, got, want string) error {
	const fix = "Fix it with: kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s"
	return refusal.New(fmt.Sprintf(fix, topic, setting, want),
		"%s has %s=%s, so it can lose records that flow %s needs", topic, setting, got, f.Name)
}
