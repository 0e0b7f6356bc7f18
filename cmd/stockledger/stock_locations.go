package main

import (
	"context"
	"iter"
	"time"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// A locationFlag tells an empty value, which is the location with no name, from none.
type locationFlag struct{ id *string }

func (f *locationFlag) Set(id string) error {
	f.id = &id
	return nil
}

func (f *locationFlag) String() string {
	if f.id == nil {
		return ""
	}
	return *f.id
}

func (f *locationFlag) Type() string { return "string" }

var locationColumns = []column[ledger.LocationStock]{
	textColumn("sellerId", func(l ledger.LocationStock) string { return l.SellerID }),
	textColumn("sku", func(l ledger.LocationStock) string { return l.SKU }),
	textColumn("locationId", func(l ledger.LocationStock) string { return l.LocationID }),
	numberColumn("quantity", func(l ledger.LocationStock) int64 { return l.Quantity }),
	numberColumn("held", func(l ledger.LocationStock) int64 { return l.Held }),
	numberColumn("available", func(l ledger.LocationStock) int64 { return l.Available }),
	optionalTimeColumn("countedAt", func(l ledger.LocationStock) time.Time { return l.CountedAt }),
}

var holdColumns = []column[ledger.HeldStock]{
	textColumn("holdId", func(h ledger.HeldStock) string { return h.HoldID }),
	textColumn("locationId", func(h ledger.HeldStock) string { return h.LocationID }),
	numberColumn("quantity", func(h ledger.HeldStock) int64 { return h.Quantity }),
	timeColumn("acceptedAt", func(h ledger.HeldStock) time.Time { return h.AcceptedAt }),
	optionalTimeColumn("expiresAt", func(h ledger.HeldStock) time.Time { return h.ExpiresAt }),
	textColumn("orderId", func(h ledger.HeldStock) string { return h.OrderID }),
	textColumn("origin", func(h ledger.HeldStock) string { return h.Origin }),
}

// showLocations shows those of the one SKU that is named, or else of all that the flags select.
func (s *stockOptions) showLocations(ctx context.Context, seller string, skus []string) error {
	const ifEmpty = "There is no such stock yet."
	if len(skus) == 0 {
		return show(s.format, locationColumns, s.listLocations(ctx, seller), ifEmpty)
	}
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.LocationStock], error) {
		return s.client.Locations(ctx, client.KeyQuery{SellerID: seller, SKU: skus[0], Paging: paging})
	}
	err := show(s.format, locationColumns, listItems(ctx, &s.remote, fetch), ifEmpty)
	return explainUnknownSKU(err, seller, skus[0])
}

func (s *stockOptions) listLocations(ctx context.Context, seller string) iter.Seq2[ledger.LocationStock, error] {
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.LocationStock], error) {
		return s.client.ListLocations(ctx, client.StockQuery{SellerID: seller, Prefix: s.prefix, Paging: paging})
	}
	return listItems(ctx, &s.remote, fetch)
}

func (s *stockOptions) showHolds(ctx context.Context, seller, sku string) error {
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.HeldStock], error) {
		return s.client.Holds(ctx, client.KeyQuery{SellerID: seller, SKU: sku, Paging: paging})
	}
	err := show(s.format, holdColumns, listItems(ctx, &s.remote, fetch), "Nothing of it is held.")
	return explainUnknownSKU(err, seller, sku)
}
