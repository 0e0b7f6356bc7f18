package history

import (
	"flag"
	"fmt"
	"iter"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

var (
	benchmarkSKUs          = flag.Int("skus", 100_000, "the SKUs in BenchmarkReport")
	benchmarkEntriesPerSKU = flag.Int("entries-per-sku", 20, "the entries of each")
)

// BenchmarkReport is a view's part of a report on one seller: that without HTTP.
func BenchmarkReport(b *testing.B) {
	stores := filledStores(b)
	rowsOf := func(key string, movements iter.Seq[ledger.Movement]) ([]ledger.ReportRow, error) {
		return ledger.Report(key, movements, 0, ledger.EndOfTime)
	}
	for b.Loop() {
		var closing int64
		for summary, err := range Walk(b.Context(), stores, Keys{Prefix: "acme:"}, rowsOf) {
			require.NoError(b, err)
			closing += summary.Value[0].Closing
		}
		require.EqualValues(b, *benchmarkSKUs**benchmarkEntriesPerSKU, closing)
	}
}

// filledStores folds each SKU's entries far apart, as the worst case has them.
func filledStores(b *testing.B) (stores []*Store) {
	budget := store.Budget{Memory: store.DefaultMemory, Partitions: 12}
	dir, err := store.OpenDir(b.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, dir.Close()) })
	for n := range budget.Partitions {
		s, err := Open(dir, fmt.Sprint("partition-", n), budget)
		require.NoError(b, err)
		b.Cleanup(s.Close)
		stores = append(stores, s)
	}
	run := make([]changelog.Entry, 1)
	for i := range *benchmarkSKUs * *benchmarkEntriesPerSKU {
		seq := int64(1 + i / *benchmarkSKUs)
		e := ledger.Entry{Kind: ledger.Applied, Operation: ledger.Adjust.Name, Seq: seq, Quantity: seq}
		e.EventID, e.SellerID, e.SKU = fmt.Sprint("e", i), "acme", fmt.Sprint("SKU-", i%*benchmarkSKUs)
		e.DeltaQuantity, e.EventTime, e.AcceptedAt = 1, noon.Add(time.Duration(i)), noon
		key := e.Key()
		run[0].Logged = ledger.Logged{Entry: e, RecordKey: []byte(key), Offset: int64(i), Transactional: true}
		run[0].ID = e.ID(key)
		fold := ledger.Fold{Partition: ledger.Owner(run[0].RecordKey, budget.Partitions), Partitions: budget.Partitions}
		if err := stores[fold.Partition].Fold(fold, run, checkpointAt(i+1)); err != nil {
			b.Fatal(err)
		}
	}
	return stores
}
