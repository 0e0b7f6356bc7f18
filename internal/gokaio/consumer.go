package gokaio

import (
	"context"
	"sync"

	"github.com/IBM/sarama"

	"github.com/stockledger/stockledger/internal/kafka"
)

// consumer is Goka's consumer of the table topic. The embedded interfaces here
// stand for the methods that Goka never calls.
type consumer struct {
	sarama.Consumer
	table *Table
}

func (t *Table) newConsumer([]string, string) (sarama.Consumer, error) {
	return consumer{table: t}, nil
}

func (consumer) HighWaterMarks() map[string]map[int32]int64 { return nil }
func (consumer) Close() error                               { return nil }

func (c consumer) Partitions(topic string) ([]int32, error) {
	return topicManager{c.table}.Partitions(topic)
}

// ConsumePartition is called once to recover a partition and, for a view or a
// standby, once more to follow it from there.
func (c consumer) ConsumePartition(_ string, partition int32, offset int64) (sarama.PartitionConsumer, error) {
	t := c.table
	p := &t.partitions[partition]
	f := newFeed(t.ctx)
	p.feed.Store(f)
	span := kafka.Span{Topic: t.topic, Partition: partition, From: offset, To: p.recoverTo}
	t.start(func() {
		read := t.scan
		if offset >= p.recoverTo {
			read = t.follow
		}
		if err := read(f, span); err != nil && f.ctx.Err() == nil {
			t.fail(err)
		}
	})
	return f, nil
}

func (t *Table) scan(f *feed, span kafka.Span) error {
	if span.From >= span.To {
		return nil
	}
	select {
	case t.scans <- struct{}{}:
		defer func() { <-t.scans }()
	case <-f.ctx.Done():
		return nil
	}
	return t.client.Scan(f.ctx, span, f.deliver)
}

// follow first scans what is there already: only a scan can see that compaction
// has removed records.
func (t *Table) follow(f *feed, span kafka.Span) (err error) {
	span.To, err = t.client.Offset(f.ctx, span.Topic, span.Partition, kafka.Stable)
	if err != nil {
		return err
	}
	if err := t.scan(f, span); err != nil {
		return err
	}
	follower, err := t.follower()
	if err != nil {
		return err
	}
	follower.Add(span.Topic, span.Partition, max(span.From, span.To))
	return nil
}

// startFollower is called by one of the table's own goroutines, so Wait waits for it too.
func (t *Table) startFollower() (*kafka.Follower, error) {
	follower, err := kafka.NewFollower(t.client.Config)
	if err != nil {
		return nil, err
	}
	t.running.Go(func() {
		if err := follower.Run(t.ctx, t.dispatch); err != nil && t.ctx.Err() == nil {
			t.fail(err)
		}
	})
	return follower, nil
}

func (t *Table) dispatch(chunk kafka.Chunk) error {
	if err := t.partitions[chunk.Partition].feed.Load().deliver(chunk); err != nil {
		return err
	}
	kafka.Recycle(chunk.Records)
	return nil
}

// A feed is one partition's records on their way to Goka.
//
// Each chunk goes as one message, at the chunk's last offset. Goka waits for a
// message at the end offset minus one, where Kafka may have a transaction marker
// or an aborted record, and no consumer ever delivers those.
type feed struct {
	sarama.PartitionConsumer
	ctx      context.Context
	stop     context.CancelFunc
	errors   chan *sarama.ConsumerError
	sending  sync.Mutex
	messages chan *sarama.ConsumerMessage

	// chunk is what the latest message stands for, until folded gets a signal.
	chunk  kafka.Chunk
	folded chan struct{}
}

func newFeed(ctx context.Context) *feed {
	f := &feed{
		errors:   make(chan *sarama.ConsumerError),
		messages: make(chan *sarama.ConsumerMessage, 1),
		folded:   make(chan struct{}, 1),
	}
	f.ctx, f.stop = context.WithCancel(ctx)
	return f
}

func (f *feed) Messages() <-chan *sarama.ConsumerMessage { return f.messages }
func (f *feed) Errors() <-chan *sarama.ConsumerError     { return f.errors }

// AsyncClose is the only thing that closes the channels: Goka would take that for
// the end of a recovery, or of the view.
func (f *feed) AsyncClose() {
	f.stop()
	f.sending.Lock()
	defer f.sending.Unlock()
	close(f.messages)
	close(f.errors)
}

// deliver returns once Goka has folded the chunk, whose memory is then free.
func (f *feed) deliver(chunk kafka.Chunk) error {
	f.sending.Lock()
	defer f.sending.Unlock()
	if err := f.ctx.Err(); err != nil {
		return err
	}
	f.chunk = chunk
	f.messages <- &sarama.ConsumerMessage{Offset: chunk.Next - 1}
	select {
	case <-f.folded:
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

// fold applies the chunk that the latest message stands for.
func (f *feed) fold(apply func(kafka.Chunk) error) error {
	if err := apply(f.chunk); err != nil {
		return err
	}
	f.chunk = kafka.Chunk{}
	f.folded <- struct{}{}
	return nil
}
