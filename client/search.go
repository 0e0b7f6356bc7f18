package client

import (
	"context"
	"iter"

	"github.com/stockledger/stockledger/ledger"
)

// A SearchQuery selects the stock whose SKU contains a text, ignoring case.
type SearchQuery struct {
	// Text is part of a SKU, or a whole "sellerId:sku". It must not be empty.
	Text string
	// SellerID, if set, is the only seller whose SKUs are searched.
	SellerID string
	Paging
}

// SearchStock returns a page of the stock that matches. Whole matches come first,
// and then the rest in the order of the keys.
func (c *Client) SearchStock(ctx context.Context, q SearchQuery) (Page[ledger.Stock], error) {
	query := q.parameters()
	query.Set("q", q.Text)
	query.Set("sellerId", q.SellerID)
	return get[Page[ledger.Stock]](ctx, c, query, "search")
}

// AllMatchingStock yields the stock of every page of SearchStock.
func (c *Client) AllMatchingStock(ctx context.Context, q SearchQuery) iter.Seq2[ledger.Stock, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.Stock], error) {
		next := q
		next.Paging = paging
		return c.SearchStock(ctx, next)
	})
}
