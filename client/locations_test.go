package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// stockedShop has mugs in three locations from someDay on, and tea from two days later.
func stockedShop(t *testing.T) shop {
	s := newShop(t)
	event := func(id, sku, locationID string, day int, delta int64) ledger.Event {
		e := s.event(id, sku, delta)
		e.LocationID, e.EventTime = locationID, someDay.AddDate(0, 0, day)
		return e
	}
	count, transfer := event("count", "MUG", "LHR", 2, 0), event("move", "MUG", "LHR", 3, 0)
	count.CountedQuantity = new(int64(87))
	transfer.TransferQuantity, transfer.ToLocationID = new(int64(7)), "Zürich"
	cart, otherCart := event("cart-1", "MUG", "LHR", 3, 0), event("cart-2", "MUG", "", 3, 0)
	cart.HoldQuantity, otherCart.HoldQuantity = new(int64(2)), new(int64(1))
	s.record(
		event("loose", "MUG", "", 0, 5), event("in", "MUG", "LHR", 0, 100), count,
		event("late-sale", "MUG", "LHR", 1, -10), transfer, cart, otherCart, event("in", "TEA", "", 2, 9),
	)
	return s
}

func figuresOf(s ledger.Stock) string { return fmt.Sprint(s.SKU, " ", s.Quantity, s.Held, s.Available) }

func describeLocation(l ledger.LocationStock) string {
	return fmt.Sprint(l.SKU, "@", l.LocationID, " ", l.Quantity, l.Held, l.Available)
}

func TestStockIsReadByLocationNowAndInThePast(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	cases := []struct {
		location *string
		asOf     client.When
		want     string
	}{
		{want: "MUG 92 3 89"},
		{location: new("LHR"), want: "MUG 80 2 78"},
		{location: new(""), want: "MUG 5 1 4"},
		{location: new(" Zu\u0308rich"), want: "MUG 7 0 7"},
		{location: new("nowhere"), want: "MUG 0 0 0"},
		{location: new("LHR"), asOf: "2026-03-05", want: "MUG 90 0 90"},
		{location: new("LHR"), asOf: "2026-03-06", want: "MUG 87 0 87"},
		{asOf: "now", want: "MUG 92 3 89"},
	}
	for i, c := range cases {
		query := client.StockAtQuery{SellerID: s.id + " ", SKU: " MUG", LocationID: c.location, AsOf: c.asOf}
		answer, err := s.Fresh().StockAt(t.Context(), query)
		require.NoError(t, err, i)
		assert.Equal(t, c.want, figuresOf(answer.Stock), i)
		assert.Equal(t, c.location == nil, answer.LocationID == nil, i)
	}

	history := s.AllHistory(t.Context(), client.HistoryQuery{SellerID: s.id, SKU: "MUG", LocationID: new("Zürich")})
	assert.Equal(t, []string{"move"}, fieldOfEach(t, history, func(e ledger.Entry) string { return e.EventID }))
	timeline, err := s.Timeline(t.Context(), client.TimelineQuery{SellerID: s.id, SKU: "MUG", LocationID: new("")})
	require.NoError(t, err)
	assert.Equal(t, []ledger.Point{{Time: someDay, Quantity: 5}}, timeline.Items)
}

func TestAThinnedTimelineMarksItsCounts(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	timeline, err := s.Timeline(t.Context(), client.TimelineQuery{SellerID: s.id, SKU: "MUG", Points: 2})
	require.NoError(t, err)
	assert.True(t, timeline.Thinned)
	assert.EqualValues(t, 1, timeline.TotalCounts)
	count := ledger.ChartCount{Time: someDay.AddDate(0, 0, 2), LocationID: "LHR", CountedQuantity: 87, Quantity: 92}
	assert.Equal(t, []ledger.ChartCount{count}, timeline.Counts)
}

func TestATimelineCanEndAtAnEarlierEntry(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.decide(s.event("first", "MUG", 1), s.event("second", "MUG", 2), s.event("third", "MUG", 4))
	timeline, err := s.Timeline(t.Context(), client.TimelineQuery{SellerID: s.id, SKU: "MUG", UpToSeq: 2})
	require.NoError(t, err)
	assert.Equal(t, []ledger.Point{{Time: someDay, Quantity: 3}}, timeline.Items)
}

func TestPastStockTakesItsDayInItsTimezone(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	const zone = "Pacific/Honolulu" // where each event was on the day before
	query := client.StockAtQuery{SellerID: s.id, SKU: "MUG", AsOf: "2026-03-04 ", Timezone: zone}
	answer, err := s.StockAt(t.Context(), query)
	require.NoError(t, err)
	assert.Equal(t, "MUG 95 0 95", figuresOf(answer.Stock))
	assert.Equal(t, client.When("2026-03-05T09:59:59.999999999Z"), client.At(answer.AsOf))
	assert.Zero(t, answer.KnownAt)
	all := s.AllStock(t.Context(), client.StockQuery{SellerID: s.id, AsOf: query.AsOf, Timezone: zone})
	assert.Equal(t, []string{"MUG 95 0 95"}, fieldOfEach(t, all, figuresOf))

	query.Timezone = "Mars"
	_, err = s.StockAt(t.Context(), query)
	assert.ErrorIs(t, err, client.ErrBadRequest)
}

func TestLocationsAndHoldsComeInPages(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	mug := client.KeyQuery{SellerID: s.id, SKU: "MUG", Paging: client.Paging{Limit: 1}}
	assert.Equal(t, []string{"MUG@ 5 1 4", "MUG@LHR 80 2 78", "MUG@Zürich 7 0 7"},
		fieldOfEach(t, s.AllLocations(t.Context(), mug), describeLocation))
	describeHold := func(h ledger.HeldStock) string {
		return fmt.Sprint(h.HoldID, "@", h.LocationID, " ", h.Quantity, h.ExpiresAt.Sub(h.AcceptedAt))
	}
	assert.Equal(t, []string{"cart-1@LHR 2 15m0s", "cart-2@ 1 15m0s"},
		fieldOfEach(t, s.AllHolds(t.Context(), mug), describeHold))

	query := client.StockQuery{SellerID: s.id, Paging: client.Paging{Limit: 2}}
	first, err := s.ListLocations(t.Context(), query)
	require.NoError(t, err)
	query.Cursor = first.NextCursor
	last, err := s.ListLocations(t.Context(), query)
	require.NoError(t, err)
	require.Len(t, last.Items, 2)
	assert.Equal(t, "MUG@Zürich 7 0 7", describeLocation(last.Items[0]))
	assert.Equal(t, "TEA@ 9 0 9", describeLocation(last.Items[1]))
	assert.Empty(t, last.NextCursor)

	mug.Cursor = first.NextCursor
	_, err = s.Holds(t.Context(), mug)
	assert.ErrorIs(t, err, client.ErrBadRequest)
	_, err = s.Locations(t.Context(), client.KeyQuery{SellerID: s.id, SKU: "NONE"})
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestAWholeSellerIsReadAsOfADay(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	for asOf, want := range map[client.When][]string{
		"2026-03-03": nil,
		"2026-03-05": {"MUG 95 0 95"},
		"2026-03-06": {"MUG 92 0 92", "TEA 9 0 9"},
	} {
		query := client.StockQuery{SellerID: s.id, AsOf: asOf, Paging: client.Paging{Limit: 1}}
		assert.Equal(t, want, fieldOfEach(t, s.AllStock(t.Context(), query), figuresOf), asOf)
	}
}

func TestAReportTakesItsDaysInItsTimezone(t *testing.T) {
	t.Parallel()
	s := stockedShop(t)
	describe := func(r ledger.ReportRow) string {
		return fmt.Sprint(r.SKU, "@", r.LocationID, " ", r.Opening, r.In, r.Out, r.Variance, r.Closing)
	}
	query := client.ReportQuery{SellerID: s.id, From: "2026-03-05", To: "2026-03-07", Paging: client.Paging{Limit: 2}}
	assert.Equal(t, []string{"MUG@ 5 0 0 0 5", "MUG@LHR 100 0 17 -3 80", "MUG@Zürich 0 7 0 0 7", "TEA@ 0 9 0 0 9"},
		fieldOfEach(t, s.WholeReport(t.Context(), query), describe))

	query.Timezone = "Pacific/Honolulu" // where each event was on the day before
	assert.Equal(t, "MUG@LHR 90 0 7 -3 80", fieldOfEach(t, s.WholeReport(t.Context(), query), describe)[1])
	page, err := s.Report(t.Context(), query)
	require.NoError(t, err)
	assert.Equal(t, time.Date(2026, 3, 5, 10, 0, 0, 0, time.UTC), page.From)

	for _, wrong := range []client.ReportQuery{{From: "2026-03-05", To: "2026-03-04"}, {Timezone: "Mars"}} {
		_, err := s.Report(t.Context(), wrong)
		assert.ErrorIs(t, err, client.ErrBadRequest)
	}
}

func TestAReportWithNoEndClosesAtTheStock(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	today, nextYear := s.event("today", "TEA", 5), s.event("next year", "TEA", 7)
	nextYear.EventTime = time.Now().AddDate(1, 0, 0)
	s.decide(s.event("first page", "MUG", 1), today, nextYear)
	closing := func(r ledger.ReportRow) string { return fmt.Sprint(r.SKU, " ", r.Closing) }

	query := client.ReportQuery{SellerID: s.id, From: "2026-01-01", Paging: client.Paging{Limit: 1}}
	assert.Equal(t, []string{"MUG 1", "TEA 12"}, fieldOfEach(t, s.WholeReport(t.Context(), query), closing))
	query.To = "now"
	assert.Equal(t, []string{"MUG 1", "TEA 5"}, fieldOfEach(t, s.WholeReport(t.Context(), query), closing))
}
