package processor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func changeTo(key string, quantity, seq int64) stockChange {
	return stockChange{key: key, level: ledger.Level{Quantity: quantity, Seq: seq}}
}

// stockWritten returns what a transaction of these batches writes for each key.
func stockWritten(t *testing.T, batches ...*batch) map[string]string {
	t.Helper()
	stock := newStockRecords("stock", batches)
	defer stock.recycle()
	written := map[string]string{}
	for _, r := range stock.records {
		require.NotContains(t, written, string(r.Key))
		require.Equal(t, "stock", r.Topic)
		require.Equal(t, batches[0].Partition, r.Partition)
		if r.Value == nil {
			written[string(r.Key)] = "deleted"
			continue
		}
		decoded, err := codec.DecodeStock(r.Value)
		require.NoError(t, err)
		require.Equal(t, string(r.Key), ledger.Key(decoded.SellerID, decoded.SKU))
		written[string(r.Key)] = fmt.Sprintf("%d at seq %d", decoded.Quantity, decoded.Seq)
	}
	return written
}

func TestATransactionWritesOnlyTheLastStockOfEachKey(t *testing.T) {
	// This key outgrows the room that is reserved for the records.
	long := ledger.Key(strings.Repeat(":", ledger.MaxTextBytes), strings.Repeat("\x01", ledger.MaxTextBytes))
	first := &batch{Chunk: kafka.Chunk{Partition: 3}, stock: []stockChange{
		changeTo("acme:MUG", 1, 1), changeTo("acme:CUP", 5, 1), changeTo(long, 2, 1), changeTo("acme:CUP", 0, 2),
		{key: "acme:POT"},
	}}
	second := &batch{Chunk: kafka.Chunk{Partition: 3}, stock: []stockChange{
		changeTo("acme:MUG", 9, 2), changeTo("acme:POT", 4, 1), {key: "acme:PHANTOM"},
	}}
	require.Equal(t, map[string]string{
		"acme:MUG": "9 at seq 2", "acme:CUP": "0 at seq 2", "acme:POT": "4 at seq 1", "acme:PHANTOM": "deleted",
		long: "2 at seq 1",
	}, stockWritten(t, first, second))

	next := &batch{stock: []stockChange{changeTo("acme:MUG", 8, 3)}}
	require.Equal(t, map[string]string{"acme:MUG": "8 at seq 3"}, stockWritten(t, next))
}

func TestABatchCopiesItsEntries(t *testing.T) {
	b := &batch{now: time.Now(), history: new(history)}
	var value []byte
	for i := range 100 {
		value = fmt.Append(value[:0], "entry ", i)
		b.addEntry("table", fmt.Sprint("key ", i), value)
	}
	require.Len(t, b.entries, 100)
	for i, entry := range b.entries {
		require.Equal(t, fmt.Sprint("key ", i), string(entry.Key))
		require.Equal(t, fmt.Sprint("entry ", i), string(entry.Value))
	}
}

func TestATransactionIsEmptyOnlyIfNoBatchWrites(t *testing.T) {
	duplicates := &batch{Chunk: kafka.Chunk{Records: []*kafka.Record{{}}}, history: new(history)}
	require.True(t, (&transaction{batches: []*batch{duplicates}}).Empty())
	for _, b := range []*batch{{stock: []stockChange{{}}}, {others: []kafka.Record{{}}}} {
		b.history = new(history)
		require.False(t, (&transaction{batches: []*batch{duplicates, b}}).Empty())
	}
}
