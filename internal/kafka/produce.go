package kafka

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// deliveryTimeout bounds a write outside a transaction.
const deliveryTimeout = 20 * time.Second

// A Producer writes records outside any transaction, each to the partition that
// it names. After a failure a record may or may not have arrived, so it is only
// for records that are safe to write twice.
type Producer struct {
	kgo    *kgo.Client
	limits *batchLimits
}

// NewProducer returns a producer, which does not connect yet.
func NewProducer(config cluster.Config) (*Producer, error) {
	limits := &batchLimits{largest: 1_000_000}
	cl, err := NewFranzClient(config,
		limits.option(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(2*time.Millisecond),
		kgo.MaxBufferedRecords(50_000),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.AllowIdempotentProduceCancellation(),
	)
	return &Producer{kgo: cl, limits: limits}, err
}

// Start produces records, and returns a function that waits until Kafka has all
// of them. They must not change until then.
func (p *Producer) Start(ctx context.Context, records []Record) (wait func() error) {
	p.limits.learn(ctx, p.kgo, records)
	var answers acks
	answers.produce(ctx, p.kgo, records)
	return answers.wait
}

// Close ends the producer's connections.
func (p *Producer) Close() { p.kgo.Close() }

// Publish writes a few records, as a Producer does, and waits for them.
func (c *Client) Publish(ctx context.Context, records ...Record) error {
	producer, err := NewProducer(c.Config)
	if err != nil {
		return err
	}
	defer producer.Close()
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	return producer.Start(ctx, records)()
}

// acks collects the broker's answers to produced records.
type acks struct {
	pending sync.WaitGroup
	once    sync.Once
	err     error
}

func (a *acks) produce(ctx context.Context, cl *kgo.Client, records []Record) {
	a.pending.Add(len(records))
	promise := a.answer
	for i := range records {
		cl.Produce(ctx, (*kgo.Record)(&records[i]), promise)
	}
}

func (a *acks) answer(r *kgo.Record, err error) {
	if err != nil {
		a.once.Do(func() { a.err = fmt.Errorf("write to %s partition %d: %w", r.Topic, r.Partition, err) })
	}
	a.pending.Done()
}

// wait returns once every record is answered, with the first failure.
func (a *acks) wait() error {
	a.pending.Wait()
	return a.err
}
