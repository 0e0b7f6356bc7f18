package replay

import (
	"context"

	"github.com/stockledger/stockledger/internal/kafka"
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
