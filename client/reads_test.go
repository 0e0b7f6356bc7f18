package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

func skuOf(stock ledger.Stock) string { return stock.SKU }

func eventIDOf(entry ledger.Entry) string { return entry.EventID }

func TestOneSKUOverTime(t *testing.T) {
	s := newShop(t)
	ctx := t.Context()
	delivery := s.event("delivery", "MUG", 10)
	sale := s.event("sale", "MUG", -3)
	sale.EventTime = someDay.AddDate(0, 0, 2)
	s.record(delivery, sale)

	now, err := s.Stock(ctx, s.id, "MUG")
	require.NoError(t, err)
	assert.EqualValues(t, 7, now.Quantity)

	quantityAt := func(asOf, knownAt client.When) int64 {
		answer, err := s.StockAt(ctx, client.StockAtQuery{SellerID: s.id, SKU: "MUG", AsOf: asOf, KnownAt: knownAt})
		require.NoError(t, err)
		return answer.Quantity
	}
	assert.EqualValues(t, 0, quantityAt(client.At(someDay.Add(-time.Nanosecond)), ""))
	assert.EqualValues(t, 10, quantityAt(client.At(someDay.In(time.FixedZone("", 3600))), ""))
	assert.EqualValues(t, 7, quantityAt("2026-03-06", client.At(time.Time{})))
	assert.EqualValues(t, 0, quantityAt("", "1h"))

	history := func(from, to client.When) []string {
		query := client.HistoryQuery{SellerID: s.id, SKU: "MUG", From: from, To: to, Paging: client.Paging{Limit: 1}}
		return fieldOfEach(t, s.AllHistory(ctx, query), eventIDOf)
	}
	assert.Equal(t, []string{"sale", "delivery"}, history("", ""))
	assert.Equal(t, []string{"sale"}, history("2026-03-05", ""))
	assert.Equal(t, []string{"delivery"}, history("", "2026-03-05"))

	timeline, err := s.Timeline(ctx, client.TimelineQuery{SellerID: s.id, SKU: "MUG", Points: 10})
	require.NoError(t, err)
	assert.Equal(t, []ledger.Point{{Time: someDay, Quantity: 10}, {Time: sale.EventTime, Quantity: 7}}, timeline.Items)
}

func TestListsComeInPages(t *testing.T) {
	s := newShop(t)
	ctx := t.Context()
	s.record(s.event("e", "A1", 1), s.event("e", "A2", 1), s.event("e", "A3", 1), s.event("e", "B1", 1))
	query := client.StockQuery{SellerID: s.id, Prefix: "A", Paging: client.Paging{Limit: 2}}

	all := s.AllStock(ctx, query)
	for stock, err := range all {
		require.NoError(t, err)
		assert.Equal(t, "A1", stock.SKU)
		break
	}
	assert.Equal(t, []string{"A1", "A2", "A3"}, fieldOfEach(t, all, skuOf), "each loop starts again")

	first, err := s.ListStock(ctx, query)
	require.NoError(t, err)
	assert.Len(t, first.Items, 2)
	query.Cursor = first.NextCursor
	assert.Equal(t, []string{"A3"}, fieldOfEach(t, s.AllStock(ctx, query), skuOf))
}

func TestAnyTextCanBeASKU(t *testing.T) {
	s := newShop(t)
	for i, sku := range []string{"a/b", "/", "..", "50%", "?#", "é \"x\"", "history"} {
		s.record(s.event(sku, sku, int64(i)))
		stock, err := s.Stock(t.Context(), s.id, sku)
		require.NoError(t, err, sku)
		assert.EqualValues(t, i, stock.Quantity, sku)
	}

	// Sent as they are, these would read the SKUs "/" and "history".
	_, err := s.Stock(t.Context(), s.id, "\xff")
	assert.ErrorIs(t, err, client.ErrNotFound)
	_, err = s.History(t.Context(), client.HistoryQuery{SellerID: s.id})
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestABatchNeedsOnlyTheReadToken(t *testing.T) {
	s := newShop(t)
	s.record(s.event("e", "MUG", 4))
	reader := connect(t, client.Config{Server: serverURL, Token: readToken})
	known := client.Key{SellerID: s.id, SKU: "MUG"}
	unknown := client.Key{SellerID: s.id, SKU: "mug"}

	asked := time.Now().Truncate(time.Millisecond) // as the server does
	answer, err := reader.Fresh().BatchStock(t.Context(), known, unknown)
	require.NoError(t, err)
	require.Len(t, answer.Items, 1)
	assert.EqualValues(t, 4, answer.Items[0].Quantity)
	assert.Equal(t, []client.Key{unknown}, answer.Unknown)
	assert.False(t, answer.Freshness.CurrentAsOf.Before(asked))

	_, err = reader.BatchStock(t.Context())
	assert.ErrorIs(t, err, client.ErrBadRequest)
	_, err = reader.BatchStock(t.Context(), client.Key{SellerID: s.id, SKU: "\xff"})
	assert.ErrorIs(t, err, client.ErrBadRequest)
}

func TestAConflictIsFoundByItsEventAndByItsReason(t *testing.T) {
	s := newShop(t)
	conflict := s.event("e1", "MUG", 5)
	s.record(s.event("e1", "MUG", 4), conflict, s.event("e2", "MUG", 1))
	rejected := func(sku string, reason ledger.Reason) []string {
		all := s.Fresh().AllRejections(t.Context(), client.RejectionQuery{SellerID: s.id, SKU: sku, Reason: reason})
		return fieldOfEach(t, all, func(rejection ledger.Rejection) string { return rejection.EventID })
	}
	assert.Equal(t, []string{"e1"}, rejected("MUG", ledger.Conflict))
	assert.Empty(t, rejected("MUG", ledger.TooOld))
	assert.Empty(t, rejected("JUG", ""))

	outcome := s.outcome(conflict)
	assert.EqualValues(t, 4, outcome.Entry.DeltaQuantity)
	require.Len(t, outcome.Rejections, 1)
	assert.Equal(t, ledger.Conflict, outcome.Rejections[0].Reason)
}

func TestAReplayShowsInTheListAndInTheStatus(t *testing.T) {
	s := newShop(t)
	ctx := t.Context()
	s.record(s.event("e1", "MUG", 4))

	started, err := s.StartReplay(ctx, client.ReplayRequest{SellerID: s.id, From: client.At(someDay)})
	require.NoError(t, err)
	assert.Equal(t, replay.Running, started.Verdict)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		evidence, err := s.Replay(ctx, started.ID)
		require.NoError(t, err)
		assert.Equal(t, replay.Clean, evidence.Verdict)
		assert.EqualValues(t, 1, evidence.KeysChecked)
	}, time.Minute, pollInterval)

	ids := fieldOfEach(t, s.AllReplays(ctx, client.Paging{}), func(e replay.Evidence) string { return e.ID })
	assert.Contains(t, ids, started.ID)

	status, err := s.Fresh().Status(ctx)
	require.NoError(t, err)
	assert.True(t, status.Healthy, status.Problems)
	assert.Len(t, status.Partitions, partitions)
	assert.Equal(t, started.ID, status.LastReplay.ID)
}
