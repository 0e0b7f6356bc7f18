package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// A Writer is the one transactional producer of its id. After any failure it must
// be closed and never used again: an abort could let a fenced writer back in.
type Writer struct {
	kgo     *kgo.Client
	acks    *acks
	limits  *batchLimits
	timeout time.Duration

	config          cluster.Config
	transactionalID string
	// first is the writer's identity when it began.
	first producer
	// checksMarkers is false on brokers that cannot say whether a transaction has ended in a partition.
	checksMarkers bool
	// unmarked are the places in which the transaction is not known to have ended.
	unmarked map[Place]bool
	// unreadable are the topics that the writer has no right to ask that about.
	unreadable map[string]bool
}

// WriterOptions describe a Writer.
type WriterOptions struct {
	TransactionalID string
	// Timeout is how long a frozen writer's transaction can hold up readers. The
	// writer gets a shorter one if the brokers do not allow it.
	Timeout time.Duration
}

// writerBatchBytes keeps a batch in a CPU's cache, here and for readers.
const writerBatchBytes = 480 << 10

// shorterTimeouts are tried in turn, because only a client with rights over the whole
// cluster may read transaction.max.timeout.ms. They are the values that people choose.
var shorterTimeouts = []time.Duration{
	10 * time.Minute, 5 * time.Minute, 3 * time.Minute, 2 * time.Minute, time.Minute,
	30 * time.Second, 20 * time.Second, 10 * time.Second, 5 * time.Second, 2 * time.Second, time.Second,
}

// Fence returns a writer once every earlier one with its id is shut out, and
// that one's open transaction, if any, has ended.
func Fence(ctx context.Context, config cluster.Config, options WriterOptions) (*Writer, error) {
	for {
		w, err := fence(ctx, config, options)
		shorter := slices.IndexFunc(shorterTimeouts, func(d time.Duration) bool { return d < options.Timeout })
		if !errors.Is(err, kerr.InvalidTransactionTimeout) || shorter < 0 {
			return w, err
		}
		options.Timeout = shorterTimeouts[shorter]
	}
}

func fence(ctx context.Context, config cluster.Config, options WriterOptions) (*Writer, error) {
	limits := &batchLimits{largest: writerBatchBytes}
	cl, err := NewFranzClient(config,
		kgo.TransactionalID(options.TransactionalID),
		kgo.TransactionTimeout(options.Timeout),
		kgo.StopProducerOnDataLossDetected(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(math.MaxInt32),
		limits.option(),
		kgo.ConcurrentTransactionsBackoff(5*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		kgo: cl, limits: limits, timeout: options.Timeout, config: config, transactionalID: options.TransactionalID,
		unmarked: map[Place]bool{}, unreadable: map[string]bool{},
	}
	w.first, err = w.producer(ctx)
	if err == nil {
		w.checksMarkers, err = canDescribeProducers(ctx, cl)
	}
	if err != nil {
		cl.Close()
		return nil, fmt.Errorf("take over transactional id %s: %w", options.TransactionalID, err)
	}
	return w, nil
}

// Timeout is how long a transaction may last before the broker aborts it.
func (w *Writer) Timeout() time.Duration { return w.timeout }

// Limit is the size of the largest batch that the writer can put in a topic.
func (w *Writer) Limit(ctx context.Context, topic string) int {
	w.limits.learn(ctx, w.kgo, []Record{{Topic: topic}})
	return int(w.limits.of(topic))
}

// Begin starts a transaction.
func (w *Writer) Begin() error {
	w.acks = new(acks)
	return w.kgo.BeginTransaction()
}

// Add puts records in the transaction. They must not change until the next Flush.
func (w *Writer) Add(records []Record) {
	w.limits.learn(context.Background(), w.kgo, records)
	w.expectMarkers(records)
	// A context that ended would also fail the partition's other records.
	w.acks.produce(context.Background(), w.kgo, records)
}

// Flush returns once the broker has every record added so far. Each then has its offset.
func (w *Writer) Flush(ctx context.Context) error {
	if err := w.kgo.Flush(ctx); err != nil {
		return err
	}
	return w.acks.wait()
}

// Commit returns once the transaction has ended in each of its partitions. franz-go
// would commit one in which a write has failed, so the writes are checked first.
func (w *Writer) Commit(ctx context.Context) error {
	if err := w.Flush(ctx); err != nil {
		return err
	}
	wroteAs, err := w.producer(ctx)
	if err != nil {
		return err
	}
	if err := w.kgo.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return err
	}
	return w.awaitMarkers(ctx, wroteAs)
}

// Transact writes records in a transaction of their own.
func (w *Writer) Transact(ctx context.Context, records []Record) error {
	if err := w.Begin(); err != nil {
		return err
	}
	w.Add(records)
	return w.Commit(ctx)
}

// Close ends the writer's connections. The next Fence aborts what it left open.
func (w *Writer) Close() { w.kgo.Close() }
