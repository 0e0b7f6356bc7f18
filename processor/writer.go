package processor

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// transactionTimeout is how long a frozen owner can hold up readers if no other
// processor takes over.
const transactionTimeout = 30 * time.Second

// A writer is the transactional producer of one owner. After any failure it is
// closed and never used again: an abort could let a fenced writer back in.
type writer struct {
	kgo  *kgo.Client
	acks *kafka.Acks
}

// fence returns a writer once every earlier one with this id is shut out, and
// its open transaction, if any, has ended.
func fence(ctx context.Context, config kafka.Config, id string, timeout time.Duration) (*writer, error) {
	cl, err := config.NewClient(
		kgo.TransactionalID(id), kgo.TransactionTimeout(timeout), kgo.StopProducerOnDataLossDetected(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerBatchMaxBytesFn(batchBytes),
		kgo.ConcurrentTransactionsBackoff(5*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := cl.ProducerID(ctx); err != nil {
		cl.Close()
		return nil, fmt.Errorf("take over transactional id %s: %w", id, err)
	}
	return &writer{kgo: cl}, nil
}

// batchBytes keeps batches small enough to stay in a CPU's cache, here and for
// readers. Only a rejection or a forwarded event can need more.
func batchBytes(topic string) int32 {
	if strings.HasSuffix(topic, flow.Name("").Table()) || strings.HasSuffix(topic, flow.Name("").Stock()) {
		return 480 << 10
	}
	return 1_000_000
}

func (w *writer) begin() error {
	w.acks = new(kafka.Acks)
	return w.kgo.BeginTransaction()
}

// add puts records in the transaction. They must not change until it ends.
func (w *writer) add(records []kgo.Record) {
	promise := w.acks.Expect(len(records))
	for i := range records {
		w.kgo.Produce(context.Background(), &records[i], promise)
	}
}

// flush returns once the broker has every record added so far.
func (w *writer) flush(ctx context.Context) error {
	if err := w.kgo.Flush(ctx); err != nil {
		return err
	}
	return w.acks.Wait()
}

// commit ends the transaction. The client would commit one in which a write has
// failed, so the writes are checked first.
func (w *writer) commit(ctx context.Context) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	return w.kgo.EndTransaction(ctx, kgo.TryCommit)
}

func (w *writer) close() { w.kgo.Close() }
