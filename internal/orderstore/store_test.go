package orderstore

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

var now = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)

// opener opens one store again and again.
func opener(t *testing.T) func() *Store {
	dir, err := store.OpenDir(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dir.Close()) })
	return func() *Store {
		s, err := Open(dir, "orders", store.Budget{Memory: store.MinMemory, Partitions: 64})
		require.NoError(t, err)
		return s
	}
}

// stage gives the store and its model an order's next record: its placing, its decision or its confirmation.
func stage(t *testing.T, s *Store, model *engine.MemoryOrders, n int) ledger.ID {
	order, err := s.Order(fmt.Sprint("o", n))
	require.NoError(t, err)
	request := ledger.OrderRequest{OrderID: order.OrderID, EventTime: now, Action: ledger.ConfirmOrder}
	if order.Seq == 0 {
		request.Action, request.HoldSeconds = ledger.PlaceOrder, int64(1+n%7)
		request.Lines = []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 1}}
	}
	record := ledger.DecideOrder(&order, &request, ledger.Source{Offset: int64(n)}, now)
	record.ArrivedAt = now.Add(time.Duration(n) * time.Microsecond)
	if order.State == ledger.OrderPending {
		record = order.Decided(nil, now)
	}
	change := engine.OrderChange{Record: record, Before: order, After: order}
	change.After.Apply(&record)
	s.Stage(&change)
	model.Put(&change)
	return request.ID()
}

func places(t *testing.T, memory engine.OrderMemory) (all []engine.OrderPlace) {
	add := func(place engine.OrderPlace) bool {
		all = append(all, place)
		return true
	}
	require.NoError(t, memory.PendingOrders(engine.OrderPlace{}, memory.LastArrivals().Latest(), add))
	from := engine.OrderPlace{Time: now.UnixMilli() + 2000, OrderID: "o5"}
	require.NoError(t, memory.HeldOrders(from, now.UnixMilli()+5000, add))
	return all
}

func TestTheStoreAgreesWithMapsAcrossCutsAndAReopening(t *testing.T) {
	open := opener(t)
	s, model := open(), engine.NewMemoryOrders()
	var requests []ledger.ID
	cuts := 0
	for _, orders := range []int{900, 600, 300} {
		for n := range orders {
			requests = append(requests, stage(t, s, model, n))
			var cut *store.Cut
			if s.Full() {
				var err error
				cut, err = s.Seal(t.Context())
				require.NoError(t, err)
				cuts++
			}
			s.Committed(1, changelog.Checkpoint{Position: int64(len(requests))}, cut)
		}
	}
	require.Greater(t, cuts, 3)
	s.Close()
	s = open()
	defer s.Close()

	require.EqualValues(t, len(requests), s.Checkpoint().Position)
	require.Equal(t, places(t, model), places(t, s))
	for id, want := range model.Orders {
		got, err := s.Order(id)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, request := range requests {
		want, isKnown, _ := model.Answer(request)
		got, found, err := s.Answer(request)
		require.NoError(t, err)
		require.Equal(t, isKnown, found)
		require.Equal(t, want, got)
	}
}

func TestInvariant2AnUncommittedOrderNeverReachesTheDisk(t *testing.T) {
	open := opener(t)
	s := open()
	stage(t, s, engine.NewMemoryOrders(), 1)
	s.Close()
	s = open()
	defer s.Close()
	order, err := s.Order("o1")
	require.NoError(t, err)
	require.Zero(t, order.Seq)
	require.Empty(t, places(t, s))
}
