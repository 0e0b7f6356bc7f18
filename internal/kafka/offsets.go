package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Bound names an offset in every partition of a log.
type Bound struct {
	timestamp int64
	isolation int8
}

// The ends of a log.
var (
	// Start is the first record that the log still holds.
	Start = Bound{timestamp: -2}
	// End is the high watermark.
	End = Bound{timestamp: -1}
	// Stable is the end, or the start of the first open transaction.
	Stable = Bound{timestamp: -1, isolation: 1}
)

// At is the first record stamped t or later. Its offset is -1 if there is none.
func At(t time.Time) Bound { return Bound{timestamp: max(t.UnixMilli(), 0)} }

// Offsets returns the bound's offset in each of a topic's first n partitions.
func (c *Client) Offsets(ctx context.Context, topic string, n int32, bound Bound) ([]int64, error) {
	return c.list(ctx, topic, 0, n, bound)
}

// Offset returns the bound's offset in one partition.
func (c *Client) Offset(ctx context.Context, topic string, partition int32, bound Bound) (int64, error) {
	offsets, err := c.list(ctx, topic, partition, 1, bound)
	if err != nil {
		return 0, err
	}
	return offsets[0], nil
}

func (c *Client) list(ctx context.Context, topic string, first, n int32, bound Bound) ([]int64, error) {
	offsets := make([]int64, n)
	err := retry(ctx, func() error {
		req := kmsg.NewPtrListOffsetsRequest()
		req.IsolationLevel = bound.isolation
		req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
		for i := range n {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = first+i, bound.timestamp
			req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
		}
		resp, err := req.RequestWith(ctx, c.kgo)
		if err != nil {
			return err
		}
		answered := int32(0)
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
				offsets[p.Partition-first] = p.Offset
				answered++
			}
		}
		if answered != n {
			return kerr.LeaderNotAvailable
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list offsets of %s: %w", topic, err)
	}
	return offsets, nil
}

// Spans returns all that each of a topic's partitions holds, up to a bound.
func (c *Client) Spans(ctx context.Context, topic string, end Bound) ([]Span, error) {
	t, err := c.Topic(ctx, topic)
	if err != nil {
		return nil, err
	}
	starts, err := c.Offsets(ctx, topic, t.Partitions, Start)
	if err != nil {
		return nil, err
	}
	ends, err := c.Offsets(ctx, topic, t.Partitions, end)
	if err != nil {
		return nil, err
	}
	spans := make([]Span, t.Partitions)
	for p := range t.Partitions {
		spans[p] = Span{Topic: topic, Partition: p, From: starts[p], To: ends[p]}
	}
	return spans, nil
}
