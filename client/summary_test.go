package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

func TestASummarysListsGoOnInTheirOwnRoutes(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	s.decide(s.event("loose", "MUG", 6))
	summary, err := s.Fresh().Summary(t.Context(), client.SummaryQuery{SellerID: s.id, SKU: "MUG", Limit: 1})
	require.NoError(t, err)
	assert.Equal(t, "MUG 92 3 89", figuresOf(summary.Stock))
	assert.Equal(t, summary.Stock.Seq, summary.Entries.Items[0].Seq)
	assert.Equal(t, ledger.Conflict, summary.Entries.Items[0].Reason)
	assert.Equal(t, "MUG@ 5 1 4", describeLocation(summary.Locations.Items[0]))
	assert.Equal(t, "cart-1", summary.Holds.Items[0].HoldID)

	mug := client.KeyQuery{SellerID: s.id, SKU: "MUG"}
	mug.Cursor = summary.Locations.NextCursor
	assert.Equal(t, []string{"MUG@LHR 80 2 78", "MUG@Zürich 7 0 7"},
		fieldOfEach(t, s.AllLocations(t.Context(), mug), describeLocation))
	mug.Cursor = summary.Holds.NextCursor
	holdID := func(h ledger.HeldStock) string { return h.HoldID }
	assert.Equal(t, []string{"cart-2"}, fieldOfEach(t, s.AllHolds(t.Context(), mug), holdID))
	query := client.HistoryQuery{SellerID: s.id, SKU: "MUG", Conflicts: true}
	query.Cursor = summary.Entries.NextCursor
	older, err := s.History(t.Context(), query)
	require.NoError(t, err)
	assert.Len(t, older.Items, int(summary.Stock.Seq)-1)

	_, err = s.Summary(t.Context(), client.SummaryQuery{SellerID: s.id, SKU: "NONE"})
	assert.ErrorIs(t, err, client.ErrNotFound)
}
