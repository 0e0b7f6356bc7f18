package view

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
)

// rejectOrder is reject for an order with a line for each ledger key.
func (f *fixture) rejectOrder(offset int64, keys ...string) (rejection ledger.Rejection) {
	item := engine.Item{Kind: engine.Order, Order: &ledger.OrderRequest{OrderID: fmt.Sprint("o", offset)}}
	item.Source = ledger.Source{Offset: offset}
	for _, key := range keys {
		sellerID, sku := ledger.SplitKey(key)
		item.Order.Lines = append(item.Order.Lines, ledger.OrderLine{SellerID: sellerID, SKU: sku, Quantity: 1})
	}
	at := f.now.Add(time.Duration(offset) * time.Second)
	source := intake.RecordAt(f.flow, 0, engine.Place{Offset: offset})
	record := intake.Reject(f.flow, source, &item, &ledger.Fault{Reason: ledger.BelowMinimum}, at)
	f.pending = append(f.pending, record)
	require.NoError(f, json.Unmarshal(record.Value, &rejection))
	return rejection
}

func TestARejectedOrderIsListedOnceUnderEachOfItsSellersAndSKUs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.reject(1, mug, "a", ledger.Conflict)
	f.rejectOrder(2, mug, "acme:CUP", "bolt:MUG")
	f.rejectOrder(3, "acme:TEA", "bolt:MUG")
	var many []string
	for i := range ledger.MaxOrderLines {
		many = append(many, fmt.Sprint("bulk:K", i))
	}
	require.True(t, f.rejectOrder(4, many...).Truncated)
	f.reject(5, ":", "", ledger.Malformed)
	f.reject(6, ":PEN", "a", ledger.Invalid)
	v := f.open(Config{})

	for q, want := range map[RejectionQuery][][]int64{
		{SellerID: "acme"}:             {{3}, {2}, {1}},
		{SellerID: "bolt"}:             {{3}, {2}},
		{SKU: "MUG"}:                   {{3}, {2}, {1}},
		{SellerID: "acme", SKU: "MUG"}: {{2}, {1}},
		{SellerID: "bolt", SKU: "TEA"}: {nil},
		{SellerID: "bulk", SKU: "K50"}: {{4}},

		{SellerID: "acme", Reason: ledger.BelowMinimum}:                 {{3}, {2}},
		{SellerID: "acme", SKU: "MUG", EventID: "o2"}:                   {{2}},
		{SellerID: "acme", SKU: "MUG", EventID: "o2", ofOneEvent: true}: {nil},

		{EventID: "o3"}:                                {{3}},
		{EventID: "a"}:                                 {{6}, {1}},
		{Unattributed: true}:                           {{6}, {5}},
		{Unattributed: true, EventID: "a"}:             {{6}},
		{Unattributed: true, EventID: "o3"}:            {nil},
		{Unattributed: true, Reason: ledger.Malformed}: {{5}},
	} {
		list := func(paging Paging) ([]ledger.Rejection, string, error) {
			q.Paging = paging
			return v.Rejections(f.ctx, q)
		}
		require.Equal(t, want, pages(t, 1, list, func(r ledger.Rejection) int64 { return r.Source.Offset }), "%+v", q)
	}
}
