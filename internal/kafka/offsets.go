package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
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

// Unknown stands for the offset of a partition that does not answer.
const Unknown int64 = math.MinInt64

// KnownOffsets is Offsets for callers that can do without some partitions. It asks
// each leader once, and gives Unknown where there is none or no answer comes.
func (c *Client) KnownOffsets(ctx context.Context, topic Topic, bound Bound) []int64 {
	led := map[int32][]int32{}
	for p, replicas := range topic.Replicas {
		if replicas.Leader >= 0 {
			led[replicas.Leader] = append(led[replicas.Leader], int32(p))
		}
	}
	answers := make(chan *kmsg.ListOffsetsResponse, len(led))
	for leader, partitions := range led {
		go func() {
			request := bound.request(topic.Name, partitions)
			response, _ := ask[*kmsg.ListOffsetsResponse](ctx, c.kgo.Broker(int(leader)), request)
			answers <- response
		}()
	}
	offsets := slices.Repeat([]int64{Unknown}, int(topic.Partitions))
	silence := time.After(dialTimeout)
	for range led {
		select {
		case response := <-answers:
			_ = readOffsets(response, 0, offsets) // a partition with an error stays Unknown
		case <-silence:
			return offsets
		}
	}
	return offsets
}

func (b Bound) request(topic string, partitions []int32) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = b.isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for _, partition := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = partition, b.timestamp
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	return request
}

// readOffsets puts each answered partition's offset in offsets, which begins at
// partition first. It returns the first error among the others.
func readOffsets(response *kmsg.ListOffsetsResponse, first int32, offsets []int64) (err error) {
	if response == nil {
		return nil
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 {
				offsets[p.Partition-first] = p.Offset
			} else if err == nil {
				err = fmt.Errorf("partition %d: %w", p.Partition, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	return err
}

func (c *Client) list(ctx context.Context, topic string, first, n int32, bound Bound) (offsets []int64, err error) {
	partitions := make([]int32, n)
	for i := range n {
		partitions[i] = first + i
	}
	err = retry(ctx, func() error {
		response, err := bound.request(topic, partitions).RequestWith(ctx, c.kgo)
		if err != nil {
			return err
		}
		offsets = slices.Repeat([]int64{Unknown}, int(n))
		if err := readOffsets(response, first, offsets); err != nil {
			return err
		}
		if slices.Contains(offsets, Unknown) {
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
