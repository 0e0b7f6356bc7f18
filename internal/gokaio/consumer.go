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
	if p.Copy == nil {
		return f, nil
	}
	p.feed.Store(f)
	span := kafka.Span{Topic: t.topic, Partition: partition, From: offset, To: p.recoverTo}
	t.start(func() {
		if err := t.read(f, p, span); err != nil && f.ctx.Err() == nil {
			t.fail(err)
		}
	})
	return f, nil
}

func (t *Table) read(f *feed, p *tablePartition, span kafka.Span) error {
	if span.From < span.To {
		return t.source.Scan(f.ctx, span, f.deliver)
	}
	if p.beforeFollowing != nil {
		if err := p.beforeFollowing(f.ctx); err != nil {
			return err
		}
	}
	return t.source.Follow(f.ctx, span, f.deliver)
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
