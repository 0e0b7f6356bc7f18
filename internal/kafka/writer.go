package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// A Writer is the one transactional producer of its id. After any failure it must
// be closed and never used again: an abort could let a fenced writer back in.
type Writer struct {
	kgo  *kgo.Client
	acks *acks
}

// WriterOptions describe a Writer.
type WriterOptions struct {
	TransactionalID string
	// Timeout is how long a frozen writer's transaction can hold up readers.
	Timeout time.Duration
	// SmallRecordTopics are those that get small batches, which stay in a CPU's
	// cache here and for readers. The others' records may be as large as an event.
	SmallRecordTopics []string
}

func (o WriterOptions) batchBytes(topic string) int32 {
	if slices.Contains(o.SmallRecordTopics, topic) {
		return 480 << 10
	}
	return 1_000_000
}

// Fence returns a writer once every earlier one with its id is shut out, and
// that one's open transaction, if any, has ended.
func Fence(ctx context.Context, config cluster.Config, options WriterOptions) (*Writer, error) {
	cl, err := NewFranzClient(config,
		kgo.TransactionalID(options.TransactionalID),
		kgo.TransactionTimeout(options.Timeout),
		kgo.StopProducerOnDataLossDetected(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerBatchMaxBytesFn(options.batchBytes),
		kgo.ConcurrentTransactionsBackoff(5*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := cl.ProducerID(ctx); err != nil {
		cl.Close()
		return nil, fmt.Errorf("take over transactional id %s: %w", options.TransactionalID, err)
	}
	return &Writer{kgo: cl}, nil
}

// Begin starts a transaction.
func (w *Writer) Begin() error {
	w.acks = new(acks)
	return w.kgo.BeginTransaction()
}

// Add puts records in the transaction. They must not change until the next Flush.
func (w *Writer) Add(records []Record) {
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

// Commit ends the transaction. franz-go would commit one in which a write has
// failed, so the writes are checked first.
func (w *Writer) Commit(ctx context.Context) error {
	if err := w.Flush(ctx); err != nil {
		return err
	}
	return w.kgo.EndTransaction(ctx, kgo.TryCommit)
}

// Close ends the writer's connections. The next Fence aborts what it left open.
func (w *Writer) Close() { w.kgo.Close() }
