package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestInvariant9TheFoldOfOrdersPassesOverStrays(t *testing.T) {
	now := time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)
	fold := ledger.Fold{Partition: ledger.OrderOwner("o1", 2), Partitions: 2}
	request := ledger.OrderRequest{OrderID: "o1", EventTime: now, HoldSeconds: 60}
	request.Lines = []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", LocationID: "LHR", Quantity: 1}}
	var order ledger.Order
	placed := ledger.LoggedOrder{OrderRecord: ledger.DecideOrder(&order, &request, ledger.SentAt(4), now)}
	require.Equal(t, ledger.OutsideTransaction, fold.NextOrder(&order, &placed))
	placed.Transactional = true
	other := ledger.Fold{Partition: 1 - fold.Partition, Partitions: 2}
	require.Equal(t, ledger.WrongPartition, other.NextOrder(&order, &placed))
	require.Zero(t, order)
	require.Zero(t, fold.NextOrder(&order, &placed))
	require.True(t, fold.NextOrder(&order, &placed).Has(ledger.OutOfSequence))

	pending := order
	faults := []ledger.LineFault{{OrderLine: request.Lines[0], Reason: ledger.BelowMinimum, Available: -2}}
	refused := ledger.LoggedOrder{OrderRecord: order.Decided(faults, now), Transactional: true}
	require.Zero(t, fold.NextOrder(&order, &refused))
	require.Equal(t, order, ledger.ReadOrder("o1", string(ledger.AppendOrder(nil, &order))))

	decidedAgain := ledger.LoggedOrder{OrderRecord: pending.Decided(nil, now), Transactional: true}
	decidedAgain.Seq = order.Seq + 1
	require.Equal(t, ledger.Misstated, fold.NextOrder(&order, &decidedAgain))
	require.Equal(t, ledger.OrderRefused, order.State)
}

func TestARecordComesBackFromItsCompactForm(t *testing.T) {
	line := ledger.OrderLine{SellerID: "acme", SKU: "MUG", LocationID: "LHR", Quantity: 2}
	record := ledger.OrderRecord{
		V: 1, Seq: 2, State: ledger.OrderRefused, Reason: ledger.Conflict,
		OrderRequest: ledger.OrderRequest{
			OrderID: "o1", EventTime: minute(1), Action: ledger.ExtendOrder, HoldSeconds: 3,
			Lines: []ledger.OrderLine{line},
		},
		Faults:    []ledger.LineFault{{OrderLine: line, Reason: ledger.BelowMinimum, Available: -4}},
		ExpiresAt: minute(2), ArrivedAt: minute(3), AcceptedAt: minute(4),
		Source: ledger.Source{Partition: 5, Offset: 6},
	}
	require.Equal(t, record, ledger.ReadOrderRecord(string(ledger.AppendOrderRecord(nil, &record))))
}
