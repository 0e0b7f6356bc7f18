package orderindex

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

var placedAt = time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC)

// ordersLog has two records for each order: it is placed, and then held.
func ordersLog(orders int) (log []ledger.LoggedOrder) {
	for n := range orders {
		order := ledger.Order{OrderID: fmt.Sprint("o", n)}
		lines := []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 1}}
		request := ledger.OrderRequest{OrderID: order.OrderID, EventTime: placedAt, HoldSeconds: 60, Lines: lines}
		add := func(record ledger.OrderRecord) {
			order.Apply(&record)
			log = append(log, ledger.LoggedOrder{OrderRecord: record, Offset: int64(len(log)), Transactional: true})
		}
		add(ledger.DecideOrder(&order, &request, ledger.Source{Offset: int64(n)}, placedAt))
		add(order.Decided(nil, placedAt))
	}
	return log
}

func foldRest(t *testing.T, s *Store, log []ledger.LoggedOrder) {
	t.Helper()
	for next := s.Position(0); next < int64(len(log)); next++ {
		require.NoError(t, s.Keep(0, kafka.Chunk{Next: next + 1}))
		strays, err := s.Fold(ledger.Fold{Partitions: 1}, log[next:next+1], next+1)
		require.NoError(t, err)
		require.Empty(t, strays)
	}
}

func TestAKilledStoreCarriesOnFromItsLastCut(t *testing.T) {
	const orders = 2000
	log := ordersLog(orders)
	dir, err := store.OpenDir(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer dir.Close()
	open := func() *Store {
		s, err := Open(dir, "orders", store.Budget{Memory: store.MinMemory, Partitions: 1})
		require.NoError(t, err)
		return s
	}
	killed := open()
	foldRest(t, killed, log)
	require.NoError(t, killed.staging.Unstage()) // this waits for a write that has begun
	require.NoError(t, killed.db.Close())

	restarted := open()
	require.Positive(t, restarted.Position(0))
	require.Less(t, restarted.Position(0), int64(len(log)))
	foldRest(t, restarted, log)
	restarted.Close()

	s := open()
	defer s.Close()
	require.EqualValues(t, len(log), s.Position(0))
	require.EqualValues(t, orders, s.Counts()[ledger.OrderHeld])
	require.Zero(t, s.Counts()[ledger.OrderPending])
	due := 0
	require.NoError(t, s.Due(t.Context(), placedAt.Add(time.Hour), func(string) bool {
		due++
		return true
	}))
	require.Equal(t, orders, due)
	answer, found, err := s.Answer(log[2].ID())
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, ledger.Source{Offset: 1}, answer.Source)
}
