package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// StockAnswer is one SKU's stock: in all its locations, or in the one that was asked for.
type StockAnswer struct {
	ledger.Stock
	LocationID *string   `json:"locationId,omitempty"`
	AsOf       time.Time `json:"asOf,omitzero" doc:"The instant that the parameter asOf meant."`
	KnownAt    time.Time `json:"knownAt,omitzero" doc:"The instant that the parameter knownAt meant."`
	Freshness  Freshness `json:"freshness"`
}

// Stock returns a SKU's stock now, or ErrNotFound if the SKU has no entry.
func (c *Client) Stock(ctx context.Context, sellerID, sku string) (StockAnswer, error) {
	return c.StockAt(ctx, StockAtQuery{SellerID: sellerID, SKU: sku})
}

// A StockAtQuery asks for a SKU's stock in one location, or in the past.
// With both times, an event must meet both to count.
type StockAtQuery struct {
	SellerID string
	SKU      string
	// LocationID, if set, asks for one location. The empty text is the location with no name.
	LocationID *string
	// AsOf counts the events that are dated up to and including this time.
	AsOf When
	// KnownAt counts the events that were accepted up to and including this time.
	KnownAt When
	// Timezone is an IANA name, such as "Europe/London", for a time that has no offset. The default is UTC.
	Timezone string
}

// StockAt returns a SKU's stock at a time, or ErrNotFound if the SKU has no entry at all.
// A time before the flow's opening stock gives ErrBadRequest.
func (c *Client) StockAt(ctx context.Context, q StockAtQuery) (StockAnswer, error) {
	query := url.Values{"asOf": {string(q.AsOf)}, "knownAt": {string(q.KnownAt)}, "timezone": {q.Timezone}}
	return get[StockAnswer](ctx, c, withLocation(query, q.LocationID), "stock", q.SellerID, q.SKU)
}

// A StockQuery selects stock. The zero query selects all.
type StockQuery struct {
	SellerID string
	// Prefix is the start of the SKU or, with no SellerID, of the key "sellerId:sku".
	Prefix string
	// AsOf, KnownAt and Timezone are as in a StockAtQuery. The SKUs that had no entry by then are left out.
	AsOf     When
	KnownAt  When
	Timezone string
	Paging
}

func (q StockQuery) parameters() url.Values {
	query := q.Paging.parameters()
	query.Set("sellerId", q.SellerID)
	query.Set("prefix", q.Prefix)
	query.Set("asOf", string(q.AsOf))
	query.Set("knownAt", string(q.KnownAt))
	query.Set("timezone", q.Timezone)
	return query
}

// ListStock returns a page of stock, in the order of the keys.
func (c *Client) ListStock(ctx context.Context, q StockQuery) (Page[ledger.Stock], error) {
	return get[Page[ledger.Stock]](ctx, c, q.parameters(), "stock")
}

// AllStock yields the stock of every page of ListStock.
func (c *Client) AllStock(ctx context.Context, q StockQuery) iter.Seq2[ledger.Stock, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.Stock], error) {
		next := q
		next.Paging = paging
		return c.ListStock(ctx, next)
	})
}

// A Key names one SKU of one seller.
type Key struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
}

// BatchRequest is the body of a batch read.
type BatchRequest struct {
	Keys []Key `json:"keys" minItems:"1" maxItems:"1000"`
}

// BatchAnswer is the stock of many keys. Each key that was asked for is in Items or in Unknown.
type BatchAnswer struct {
	Items     []ledger.Stock `json:"items"`
	Unknown   []Key          `json:"unknown"`
	Freshness Freshness      `json:"freshness"`
}

// BatchStock returns the stock of 1 to MaxPage keys. A read token is enough.
func (c *Client) BatchStock(ctx context.Context, keys ...Key) (BatchAnswer, error) {
	for _, key := range keys {
		if err := checkUTF8(key.SellerID, key.SKU); err != nil {
			return BatchAnswer{}, err
		}
	}
	if keys == nil {
		keys = []Key{} // so that the server's error speaks of an empty list
	}
	body, err := json.Marshal(BatchRequest{Keys: keys})
	if err != nil {
		return BatchAnswer{}, err
	}
	return post[BatchAnswer](ctx, c, c.withFresh(url.Values{}), body, "stock", "batch")
}
