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
	*Table
}

func (t *Table) consumer([]string, string) (sarama.Consumer, error) { return consumer{Table: t}, nil }

func (consumer) HighWaterMarks() map[string]map[int32]int64 { return nil }
func (consumer) Close() error                               { return nil }
func (c consumer) Partitions(topic string) ([]int32, error) { return topics{c.Table}.Partitions(topic) }

// ConsumePartition is called once to recover a partition up to its target and,
// for a view or a standby, once more to follow it from there.
func (c consumer) ConsumePartition(_ string, n int32, offset int64) (sarama.PartitionConsumer, error) {
	p := &c.copies[n]
	ctx, stop := context.WithCancel(c.ctx)
	f := &feed{
		ctx: ctx, stop: stop, folded: make(chan struct{}, 1),
		messages: make(chan *sarama.ConsumerMessage, 1), errors: make(chan *sarama.ConsumerError),
	}
	p.feed.Store(f)
	if offset >= p.target {
		if err := c.follow(n, offset); err != nil {
			stop()
			c.fail(err)
			return nil, err
		}
	}
	c.running.Go(func() {
		if offset < p.target {
			c.recover(f, kafka.Span{Topic: c.Topic, Partition: n, From: offset, To: p.target})
		}
		<-ctx.Done()
		f.close()
	})
	return f, nil
}

func (t *Table) recover(f *feed, span kafka.Span) {
	select {
	case t.scans <- struct{}{}:
		defer func() { <-t.scans }()
	case <-f.ctx.Done():
		return
	}
	if err := t.Client.Scan(f.ctx, span, f.deliver); err != nil && f.ctx.Err() == nil {
		t.fail(err)
	}
}

func (t *Table) follow(n int32, offset int64) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.follower == nil {
		if t.follower, err = kafka.NewFollower(t.Client.Config); err != nil {
			return err
		}
		t.running.Go(func() {
			if err := t.follower.Run(t.ctx, t.dispatch); err != nil {
				t.fail(err)
			}
		})
	}
	t.follower.Add(t.Topic, n, offset)
	return nil
}

func (t *Table) dispatch(chunk kafka.Chunk) error {
	if err := t.copies[chunk.Partition].feed.Load().deliver(chunk); err != nil {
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

func (f *feed) Messages() <-chan *sarama.ConsumerMessage { return f.messages }
func (f *feed) Errors() <-chan *sarama.ConsumerError     { return f.errors }
func (f *feed) AsyncClose()                              { f.stop() }

func (f *feed) close() {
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
