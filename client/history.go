package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"

	"github.com/stockledger/stockledger/ledger"
)

// A HistoryQuery selects one SKU's entries.
type HistoryQuery struct {
	SellerID string
	SKU      string
	// From and To are event times. Both ends are included.
	From When
	To   When
	// LocationID, if set, selects the entries in that location, and the transfers to it.
	LocationID *string
	// Conflicts also selects the entries of events whose id another had first.
	Conflicts bool
	Paging
}

// History returns a page of a SKU's entries, newest first, or ErrNotFound if the SKU has none at all.
func (c *Client) History(ctx context.Context, q HistoryQuery) (Page[ledger.Entry], error) {
	query := withLocation(q.parameters(), q.LocationID)
	query.Set("from", string(q.From))
	query.Set("to", string(q.To))
	if q.Conflicts {
		query.Set("conflicts", "true")
	}
	return get[Page[ledger.Entry]](ctx, c, query, "stock", q.SellerID, q.SKU, "history")
}

// AllHistory yields the entries of every page of History.
func (c *Client) AllHistory(ctx context.Context, q HistoryQuery) iter.Seq2[ledger.Entry, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.Entry], error) {
		next := q
		next.Paging = paging
		return c.History(ctx, next)
	})
}

// A TimelineQuery asks for one SKU's stock over event time.
type TimelineQuery struct {
	SellerID string
	SKU      string
	// LocationID, if set, asks for one location.
	LocationID *string
	// Points is the most points to return, from 2 to 2,000. The default is 300.
	Points int
	// UpToSeq, if not zero, leaves out later entries. With the Seq of a stock, the timeline ends at its quantity.
	UpToSeq int64
}

// A Timeline is a SKU's stock over event time. Each point is what [Client.StockAt] gives as of its time.
type Timeline struct {
	Items       []ledger.Point      `json:"items" doc:"Oldest first."`
	Thinned     bool                `json:"thinned" doc:"The stock also moved between the items."`
	Counts      []ledger.ChartCount `json:"counts" doc:"The latest 200 counts at most, oldest first."`
	TotalCounts int64               `json:"totalCounts"`
	Freshness   Freshness           `json:"freshness"`
}

// Timeline returns a SKU's stock over event time, or ErrNotFound if the SKU has no entry.
func (c *Client) Timeline(ctx context.Context, q TimelineQuery) (Timeline, error) {
	query := withLocation(url.Values{}, q.LocationID)
	if q.Points != 0 {
		query.Set("points", strconv.Itoa(q.Points))
	}
	if q.UpToSeq != 0 {
		query.Set("upToSeq", strconv.FormatInt(q.UpToSeq, 10))
	}
	return get[Timeline](ctx, c, query, "stock", q.SellerID, q.SKU, "timeline")
}
