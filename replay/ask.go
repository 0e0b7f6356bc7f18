package replay

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// These are a replay's questions to Kafka. Each outlasts the loss of a broker, as a scan does.

// spans returns all that each of a topic's partitions holds.
func (r *run) spans(ctx context.Context, topic string) (spans []kafka.Span, err error) {
	err = kafka.OutlastElection(ctx, func() error {
		spans, err = r.flow.Client.Spans(ctx, topic, kafka.End)
		return err
	})
	return spans, err
}

// offset returns a bound of the span's partition.
func (r *run) offset(ctx context.Context, in kafka.Span, bound kafka.Bound) (offset int64, err error) {
	err = kafka.OutlastElection(ctx, func() error {
		offset, err = r.flow.Client.Offset(ctx, in.Topic, in.Partition, bound)
		return err
	})
	return offset, err
}

func (r *run) horizons(ctx context.Context) (horizons map[int32]int64, err error) {
	err = kafka.OutlastElection(ctx, func() error {
		horizons, err = r.flow.Horizons(ctx)
		return err
	})
	return horizons, err
}

func (r *run) allSetAside(ctx context.Context) (all []evidence.SetAside, err error) {
	err = kafka.OutlastElection(ctx, func() error {
		all, err = evidence.SetAsides(ctx, r.flow)
		return err
	})
	return all, err
}

// awaitTopics refuses a flow that lacks a topic or a partition, even one outside the scope.
func (r *run) awaitTopics(ctx context.Context) error {
	return kafka.OutlastElection(ctx, func() error {
		for _, want := range append(r.flow.Topics(), flow.Topic{Name: r.flow.Input}) {
			if err := r.checkTopic(ctx, want); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) checkTopic(ctx context.Context, want flow.Topic) error {
	topic, err := r.flow.Client.Topic(ctx, want.Name)
	if kafka.Missing(err) {
		return refusal.New("Follow docs/runbook.md#a-topic-is-missing", "the topic %s does not exist", want.Name)
	}
	if err != nil {
		return err
	}
	if want.Name != r.flow.Input && topic.Partitions != want.Partitions {
		return refusal.New("Follow docs/runbook.md#a-topic-is-missing",
			"%s has %d partitions, and the flow needs %d", want.Name, topic.Partitions, want.Partitions)
	}
	for p := range topic.Partitions {
		if topic.Offline(p) {
			return fmt.Errorf("%s partition %d is offline; see docs/runbook.md#offline-partition", want.Name, p)
		}
	}
	return nil
}
