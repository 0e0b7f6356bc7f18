package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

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
	// room bounds the records on their way. Unlike franz-go's own limit, waiting for it
	// can be cancelled without harm to other callers' records.
	room *semaphore.Weighted
}

const (
	maxBufferedRecords = 50_000
	recordsPerAcquire  = 1000
)

// NewProducer returns a producer, which does not connect yet.
func NewProducer(config cluster.Config) (*Producer, error) {
	return newProducer(config, 2*time.Millisecond)
}

// NewPromptProducer returns a producer that waits for no more records, because its caller has gathered them.
func NewPromptProducer(config cluster.Config) (*Producer, error) { return newProducer(config, 0) }

func newProducer(config cluster.Config, linger time.Duration) (*Producer, error) {
	limits := &batchLimits{largest: 1_000_000}
	cl, err := NewFranzClient(config,
		limits.option(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.AllowIdempotentProduceCancellation(),
	)
	return &Producer{kgo: cl, limits: limits, room: semaphore.NewWeighted(maxBufferedRecords)}, err
}

// Start produces records, and returns a function that waits until Kafka has all
// of them, or until ctx ends. Those that are on their way by then go on, so the
// records must never change. franz-go would fail the partition's other records with them.
func (p *Producer) Start(ctx context.Context, records []Record) (wait func() error) {
	p.limits.learn(ctx, p.kgo, records)
	var answers acks
	promise := func(r *kgo.Record, err error) {
		p.room.Release(1)
		answers.answer(r, err)
	}
	for some := range slices.Chunk(records, recordsPerAcquire) {
		if p.room.Acquire(ctx, int64(len(some))) != nil {
			return func() error { return context.Cause(ctx) }
		}
		answers.pending.Add(len(some))
		for i := range some {
			p.kgo.Produce(context.Background(), (*kgo.Record)(&some[i]), promise)
		}
	}
	return func() error {
		answered := make(chan error, 1)
		go func() { answered <- answers.wait() }()
		select {
		case err := <-answered:
			return err
		case <-ctx.Done():
			return fmt.Errorf("wait for Kafka to take the records: %w", context.Cause(ctx))
		}
	}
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
