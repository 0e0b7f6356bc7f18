package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/clock"
)

const (
	scanFetchBytes = 512 << 10
	// stallLimit outlasts the time-out of a processor's transaction, and the election of a new leader.
	stallLimit = time.Minute
	// missingLimit is time enough for every broker to hear of a new topic.
	missingLimit = 10 * time.Second

	shortestScanPause = 2 * time.Millisecond
	longestScanPause  = 200 * time.Millisecond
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

// A scanner reads one span.
type scanner struct {
	client        *Client
	rest          Span
	committedOnly bool
	// topic names the leader. It is described again after any failure.
	topic Topic
}

func (s *scanner) run(ctx context.Context, visit func(Chunk) error) error {
	lastProgress := time.Now()
	pause := shortestScanPause
	for s.rest.From < s.rest.To {
		answer, err := s.fetch(ctx)
		if err == nil {
			from := s.rest.From
			if err := s.unpack(answer, visit); err != nil {
				return err
			}
			if s.rest.From > from {
				lastProgress, pause = time.Now(), shortestScanPause
				continue
			}
			err = whyEmpty(answer, from)
		}
		limit := stallLimit
		if Missing(err) {
			limit = missingLimit
		}
		if !mayPass(err) || time.Since(lastProgress) > limit {
			return s.failed(err)
		}
		if !clock.Sleep(ctx, pause) {
			return s.failed(fmt.Errorf("%w: %w", err, ctx.Err()))
		}
		pause = min(pause*3/2, longestScanPause)
	}
	return nil
}

func whyEmpty(answer *kmsg.FetchResponseTopicPartition, offset int64) error {
	switch {
	case answer.HighWatermark <= offset:
		return fmt.Errorf("the log ends at offset %d", answer.HighWatermark)
	case answer.LastStableOffset <= offset:
		return errors.New("an open transaction holds it there")
	}
	return errors.New("the broker gives no records, although it has some")
}

// unpack returns an error of visit as it is.
func (s *scanner) unpack(answer *kmsg.FetchResponseTopicPartition, visit func(Chunk) error) (visitErr error) {
	u := newUnpacker(s.rest.Topic, CursorAt(s.rest.From), answer)
	u.until = s.rest.To
	err := u.each(func(chunk Chunk) error {
		visitErr = visit(chunk.before(s.rest.To))
		if visitErr == nil {
			Recycle(chunk.Records)
			s.rest.From = chunk.Next
		}
		return visitErr
	})
	if err != nil && visitErr == nil {
		return s.failed(err)
	}
	return visitErr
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

// fetch asks the partition's leader once. After a failure, the next call looks for the leader again.
func (s *scanner) fetch(ctx context.Context) (answer *kmsg.FetchResponseTopicPartition, err error) {
	topic, partition := s.topic, s.rest.Partition
	s.topic = Topic{}
	if topic.Name == "" {
		topic, err = s.client.Topic(ctx, s.rest.Topic)
	}
	switch {
	case err != nil:
		return nil, err
	case partition >= topic.Partitions:
		return nil, kerr.UnknownTopicOrPartition
	case topic.Offline(partition):
		return nil, errOffline
	}
	request := newFetch(scanFetchBytes, s.committedOnly)
	addToFetch(request, topic, partition, s.rest.From)
	leader := s.client.kgo.Broker(int(topic.Replicas[partition].Leader))
	response, err := ask[*kmsg.FetchResponse](ctx, leader, addressed(request))
	if err != nil {
		return nil, err
	}
	answer = answerFor(response, topic, partition)
	if answer == nil {
		return nil, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errOffline)
	}
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		return nil, err
	}
	s.topic = topic
	return answer, nil
}
