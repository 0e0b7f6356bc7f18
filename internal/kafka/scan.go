package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/clock"
)

const (
	scanFetchBytes = 512 << 10
	// stallLimit outlasts the time-out of a processor's transaction.
	stallLimit = time.Minute
)

// Scan passes a span's committed records to visit, a chunk at a time. It waits
// for a transaction that is open inside the span. The records' memory is used
// again once visit returns.
func (c *Client) Scan(ctx context.Context, span Span, visit func(Chunk) error) error {
	s := scanner{client: c, rest: span, committedOnly: true}
	return s.run(ctx, visit)
}

// Each is Scan, one record at a time.
func (c *Client) Each(ctx context.Context, span Span, visit func(*Record) error) error {
	return c.Scan(ctx, span, func(chunk Chunk) error {
		for _, r := range chunk.Records {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReadAll visits every committed record of a topic, up to a bound.
func (c *Client) ReadAll(ctx context.Context, topic string, end Bound, visit func(*Record) error) error {
	spans, err := c.Spans(ctx, topic, end)
	if err != nil {
		return err
	}
	for _, span := range spans {
		if err := c.Each(ctx, span, visit); err != nil {
			return err
		}
	}
	return nil
}

// CountTransactional counts the records in a span that were written in a
// transaction, whether that is committed, aborted or still open.
func (c *Client) CountTransactional(ctx context.Context, span Span) (count int, err error) {
	s := scanner{client: c, rest: span}
	err = s.run(ctx, func(chunk Chunk) error {
		for _, r := range chunk.Records {
			if r.Transactional() {
				count++
			}
		}
		return nil
	})
	return count, err
}

// A scanner reads one span. It sends its own fetches, because only the fetch
// position shows that a span which ends in aborted or compacted records has been read.
type scanner struct {
	client        *Client
	rest          Span
	committedOnly bool
	// topic names the leader. It is described again after any failure.
	topic Topic
}

func (s *scanner) run(ctx context.Context, visit func(Chunk) error) error {
	lastProgress := time.Now()
	for s.rest.From < s.rest.To {
		chunk, err := s.next(ctx)
		if err != nil {
			return s.failed(err)
		}
		if chunk.Next <= s.rest.From {
			if time.Since(lastProgress) > stallLimit {
				return s.failed(fmt.Errorf("an open transaction has held it there for %s", stallLimit))
			}
			clock.Sleep(ctx, 10*time.Millisecond)
			continue
		}
		if err := visit(chunk.before(s.rest.To)); err != nil {
			return err
		}
		Recycle(chunk.Records)
		s.rest.From = chunk.Next
		lastProgress = time.Now()
	}
	return nil
}

func (s *scanner) failed(err error) error {
	return fmt.Errorf("read %s partition %d at offset %d: %w", s.rest.Topic, s.rest.Partition, s.rest.From, err)
}

// before returns the part of the chunk below an offset.
func (c Chunk) before(offset int64) Chunk {
	for len(c.Records) > 0 && c.Records[len(c.Records)-1].Offset >= offset {
		c.Records = c.Records[:len(c.Records)-1]
	}
	c.Next = min(c.Next, offset)
	return c
}

func (s *scanner) next(ctx context.Context) (chunk Chunk, err error) {
	err = retry(ctx, func() (err error) {
		if s.rest.Partition >= s.topic.Partitions {
			s.topic, err = s.client.Topic(ctx, s.rest.Topic)
			if err != nil {
				return err
			}
		}
		chunk, err = s.fetch(ctx)
		if err != nil {
			s.topic = Topic{}
		}
		return err
	})
	return chunk, err
}

var decompressor = kgo.DefaultDecompressor(buffers)

func (s *scanner) fetch(ctx context.Context) (Chunk, error) {
	chunk := Chunk{Topic: s.rest.Topic, Partition: s.rest.Partition, Next: s.rest.From}
	if chunk.Partition >= s.topic.Partitions {
		return chunk, kerr.UnknownTopicOrPartition
	}
	leader := s.client.kgo.Broker(int(s.topic.Replicas[chunk.Partition].Leader))
	// Scans share connections, and a cancelled request would cut the others' too.
	response, err := s.request().RequestWith(context.WithoutCancel(ctx), leader)
	if err != nil {
		return chunk, err
	}
	if ctx.Err() != nil {
		return chunk, ctx.Err()
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return chunk, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return chunk, nil
	}
	answer := &response.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{
		Topic: chunk.Topic, Partition: chunk.Partition, Offset: s.rest.From, Pools: []kgo.Pool{buffers},
	}
	if s.committedOnly {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	chunk.Compacted = skipsOffsets(answer.RecordBatches, s.rest)
	fetched, next := kgo.ProcessFetchPartition(options, answer, decompressor, nil)
	chunk.Records = withoutMarkers(fetched.Records)
	chunk.Next = next
	return chunk, fetched.Err
}

func (s *scanner) request() *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = s.rest.Partition
	partition.FetchOffset = s.rest.From
	partition.PartitionMaxBytes = scanFetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = scanFetchBytes
	if s.committedOnly {
		request.IsolationLevel = 1
	}
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: s.topic.Name, TopicID: s.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}},
	}
	return request
}

// skipsOffsets reports whether fetched batches leave out any offset of a span.
// Markers and aborted records have offsets of their own, so only compaction does.
func skipsOffsets(batches []byte, span Span) bool {
	next := span.From
	const bytesBeforeLength = 12
	var batch kmsg.RecordBatch
	// The last batch may be cut short.
	for next < span.To && batch.ReadFrom(batches) == nil && batch.Magic == 2 {
		if batch.FirstOffset > next || batch.NumRecords != batch.LastOffsetDelta+1 {
			return true
		}
		next = batch.FirstOffset + int64(batch.NumRecords)
		batches = batches[bytesBeforeLength+int(batch.Length):]
	}
	return false
}
