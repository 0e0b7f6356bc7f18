package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Span is the offsets From up to, but not including, To in one partition.
type Span struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// A Chunk is committed records from one partition, in order.
type Chunk struct {
	Topic     string
	Partition int32
	Records   []*kgo.Record
	// Next is the reader's position after the chunk. It passes transaction
	// markers and aborted records, which are never in Records.
	Next int64
}

const (
	scanFetchBytes = 512 << 10
	// stallLimit outlasts the time-out of a processor's transaction.
	stallLimit = time.Minute
)

// Scan passes a span's committed records to visit, a chunk at a time. It waits
// for a transaction that is open inside the span. The records' memory is used
// again once visit returns.
//
// It fetches by itself because only the fetch position shows that a span which
// ends in aborted or compacted records has been read.
func (c *Client) Scan(ctx context.Context, s Span, visit func(Chunk) error) error {
	var topic Topic
	progressed := time.Now()
	for s.From < s.To {
		var chunk Chunk
		err := Retry(ctx, func() (err error) {
			if s.Partition >= topic.Partitions {
				if topic, err = c.Topic(ctx, s.Topic); err != nil {
					return err
				}
			}
			if chunk, err = c.fetch(ctx, topic, s); err != nil {
				topic = Topic{}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("read %s partition %d at offset %d: %w", s.Topic, s.Partition, s.From, err)
		}
		if chunk.Next <= s.From {
			if time.Since(progressed) > stallLimit {
				return fmt.Errorf("read %s partition %d: an open transaction has held it at offset %d for %s", s.Topic, s.Partition, s.From, stallLimit)
			}
			Sleep(ctx, 10*time.Millisecond)
			continue
		}
		fetched := chunk.Records
		for len(chunk.Records) > 0 && chunk.Records[len(chunk.Records)-1].Offset >= s.To {
			chunk.Records = chunk.Records[:len(chunk.Records)-1]
		}
		chunk.Next = min(chunk.Next, s.To)
		if err := visit(chunk); err != nil {
			return err
		}
		Recycle(fetched)
		s.From, progressed = chunk.Next, time.Now()
	}
	return nil
}

// Each is Scan, one record at a time.
func (c *Client) Each(ctx context.Context, s Span, visit func(*kgo.Record) error) error {
	return c.Scan(ctx, s, func(chunk Chunk) error {
		for _, r := range chunk.Records {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// Spans returns all that each of a topic's partitions holds, up to the end mark.
func (c *Client) Spans(ctx context.Context, topic string, end Mark) ([]Span, error) {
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
		spans[p] = Span{topic, p, starts[p], ends[p]}
	}
	return spans, nil
}

// ReadAll visits every committed record of a topic, up to the end mark.
func (c *Client) ReadAll(ctx context.Context, topic string, end Mark, visit func(*kgo.Record) error) error {
	spans, err := c.Spans(ctx, topic, end)
	for i := 0; err == nil && i < len(spans); i++ {
		err = c.Each(ctx, spans[i], visit)
	}
	return err
}

var decompressor = kgo.DefaultDecompressor(buffers)

func (c *Client) fetch(ctx context.Context, topic Topic, s Span) (Chunk, error) {
	if s.Partition >= topic.Partitions {
		return Chunk{}, kerr.UnknownTopicOrPartition
	}
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = s.Partition, s.From, scanFetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.MaxBytes, req.IsolationLevel = scanFetchBytes, 1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Name, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	// Scans share connections, and a cancelled request would cut the others' too.
	resp, err := req.RequestWith(context.WithoutCancel(ctx), c.kgo.Broker(int(topic.leaders[s.Partition])))
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return Chunk{}, err
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return Chunk{Next: s.From}, nil
	}
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Offset: s.From, IsolationLevel: kgo.ReadCommitted(), Topic: s.Topic, Partition: s.Partition, Pools: []kgo.Pool{buffers},
	}, &resp.Topics[0].Partitions[0], decompressor, nil)
	return Chunk{s.Topic, s.Partition, fetched.Records, next}, fetched.Err
}
