package client

import (
	"context"

	"github.com/stockledger/stockledger/ledger"
)

// A Summary is one SKU at one moment, whatever the traffic: its newest entry is the one
// that made Stock, and its locations and holds add up to Stock.
type Summary struct {
	Stock     ledger.Stock                     `json:"stock"`
	Locations *FirstPage[ledger.LocationStock] `json:"locations,omitempty" doc:"Absent in a flow of format 1."`
	Holds     *FirstPage[ledger.HeldStock]     `json:"holds,omitempty" doc:"Absent in a flow of format 1."`
	Entries   FirstPage[ledger.Entry]          `json:"entries" doc:"Newest first, with conflicts."`
	Freshness Freshness                        `json:"freshness"`
}

// A FirstPage is the start of a list. [Client.Locations], [Client.Holds] or, with
// Conflicts, [Client.History] goes on from its NextCursor.
type FirstPage[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"nextCursor,omitempty" doc:"For the list's own route. Absent if this is all of it."`
}

// A SummaryQuery asks for one SKU's summary.
type SummaryQuery struct {
	SellerID string
	SKU      string
	// Limit is the most items in each list, up to MaxPage. The default is 50.
	Limit int
}

// Summary returns a SKU's stock, locations, holds and newest entries, or ErrNotFound if the SKU has no entry.
func (c *Client) Summary(ctx context.Context, q SummaryQuery) (Summary, error) {
	return get[Summary](ctx, c, Paging{Limit: q.Limit}.parameters(), "stock", q.SellerID, q.SKU, "summary")
}
