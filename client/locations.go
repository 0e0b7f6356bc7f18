package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/stockledger/stockledger/ledger"
)

// A KeyQuery asks for one SKU's locations or holds.
type KeyQuery struct {
	SellerID string
	SKU      string
	Paging
}

// Locations returns a page of a SKU's locations in the order of their ids, or ErrNotFound if the SKU has no entry.
func (c *Client) Locations(ctx context.Context, q KeyQuery) (Page[ledger.LocationStock], error) {
	return get[Page[ledger.LocationStock]](ctx, c, q.parameters(), "stock", q.SellerID, q.SKU, "locations")
}

// AllLocations yields the locations of every page of Locations.
func (c *Client) AllLocations(ctx context.Context, q KeyQuery) iter.Seq2[ledger.LocationStock, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.LocationStock], error) {
		return c.Locations(ctx, KeyQuery{SellerID: q.SellerID, SKU: q.SKU, Paging: paging})
	})
}

// ListLocations is Locations for all the SKUs that a query selects. The query may have no time: see Report for that.
func (c *Client) ListLocations(ctx context.Context, q StockQuery) (Page[ledger.LocationStock], error) {
	return get[Page[ledger.LocationStock]](ctx, c, q.parameters(), "locations")
}

// Holds returns a page of a SKU's open holds, or ErrNotFound if the SKU has no entry.
func (c *Client) Holds(ctx context.Context, q KeyQuery) (Page[ledger.HeldStock], error) {
	return get[Page[ledger.HeldStock]](ctx, c, q.parameters(), "stock", q.SellerID, q.SKU, "holds")
}

// AllHolds yields the holds of every page of Holds.
func (c *Client) AllHolds(ctx context.Context, q KeyQuery) iter.Seq2[ledger.HeldStock, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.HeldStock], error) {
		return c.Holds(ctx, KeyQuery{SellerID: q.SellerID, SKU: q.SKU, Paging: paging})
	})
}

// withLocation narrows a query to one location, unless that is nil.
func withLocation(query url.Values, locationID *string) url.Values {
	if locationID != nil {
		query.Set("locationId", *locationID)
	}
	return query
}
