package view

import (
	"context"
	"errors"
	"strings"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// ErrNoLocations says that a query for locations or holds was made of a flow that cannot have any.
var ErrNoLocations = errors.New("this flow has format 1, which has no locations or holds; run `stockledger upgrade`")

// checkLocations returns an error unless the view keeps locations and holds.
func (v *View) checkLocations() error {
	c := v.copies.Load()
	switch {
	case v.config.StockOnly:
		return ErrStockOnly
	case c == nil:
		return ErrNotReady
	case c.flow().Format() == ledger.Format1:
		return ErrNoLocations
	}
	return nil
}

// readDetails is readEntries for a query of a SKU's locations or holds.
func (v *View) readDetails(sellerID, sku string, query func(s *history.Store, key string) error) error {
	if err := v.checkLocations(); err != nil {
		return err
	}
	return v.readEntries(sellerID, sku, query)
}

// LocationStock is Stock for one location. An empty locationID is the location with no name, and one that
// the SKU has never been in has nothing. Seq and UpdatedAt are those of the whole SKU.
func (v *View) LocationStock(sellerID, sku, locationID string) (stock ledger.Stock, err error) {
	err = v.readDetails(sellerID, sku, func(s *history.Store, key string) error {
		level, location, err := s.Location(key, v.Canonical(locationID))
		level.Quantity, level.Held = location.Quantity, location.Held
		stock = level.Stock(ledger.SplitKey(key))
		return err
	})
	return stock, err
}

// A KeyQuery asks for a page of one SKU's locations or holds.
type KeyQuery struct {
	SellerID, SKU string
	Paging
}

// Locations returns a page of a SKU's locations in the order of their ids, and the next page's cursor.
func (v *View) Locations(ctx context.Context, q KeyQuery) ([]ledger.LocationStock, string, error) {
	page := newPage[ledger.LocationStock](q.Paging)
	err := v.readDetails(q.SellerID, q.SKU, func(s *history.Store, key string) error {
		start, err := q.place(key)
		if err != nil || start.key != "" && start.key != key {
			return ErrCursor
		}
		return s.Locations(ctx, key, start.locationID, locationAdder(page, key))
	})
	return page.result(err)
}

// locationAdder returns the visitor that fills a page with a key's locations.
func locationAdder(page *page[ledger.LocationStock], key string) func(string, ledger.Location) bool {
	return func(locationID string, l ledger.Location) bool {
		return page.add(l.Stock(key, locationID), place{key: key, locationID: locationID}.position())
	}
}

// ListLocations is Locations for all the SKUs that a query selects, in the order of their keys.
func (v *View) ListLocations(ctx context.Context, q StockQuery) ([]ledger.LocationStock, string, error) {
	if err := v.checkLocations(); err != nil {
		return nil, "", err
	}
	page := newPage[ledger.LocationStock](q.Paging)
	err := v.readSelected(q, func(stores []*history.Store, prefix string, start place) error {
		keys, err := history.List(stores, max(start.key, prefix), prefix+textEnd)
		if err != nil {
			return err
		}
		defer keys.Release()
		for !page.isFull() && keys.Next() {
			key := string(keys.Key())
			owner := stores[ledger.Owner(keys.Key(), int32(len(stores)))]
			if err := owner.Locations(ctx, key, start.firstLocationOf(key), locationAdder(page, key)); err != nil {
				return err
			}
		}
		return keys.Err()
	})
	return page.result(err)
}

// Holds returns a page of a SKU's open holds, and the next page's cursor.
func (v *View) Holds(ctx context.Context, q KeyQuery) ([]ledger.HeldStock, string, error) {
	from, err := q.firstHold()
	if err != nil {
		return nil, "", err
	}
	page := newPage[ledger.HeldStock](q.Paging)
	err = v.readDetails(q.SellerID, q.SKU, func(s *history.Store, key string) error {
		return s.Holds(ctx, key, from, holdAdder(page))
	})
	return page.result(err)
}

// holdAdder returns the visitor that fills a page with holds.
func holdAdder(page *page[ledger.HeldStock]) func(ledger.OpenHold) bool {
	return func(hold ledger.OpenHold) bool {
		position := strings.Join([]string{hold.ID, hold.LocationID, hold.Origin, hold.OrderID}, textEnd)
		return page.add(hold.Stock(), position)
	}
}

// firstHold returns the name that a page of holds starts at.
func (q KeyQuery) firstHold() (name ledger.HoldName, err error) {
	if q.Cursor == "" {
		return name, nil
	}
	position, err := q.position()
	texts := strings.Split(position, textEnd)
	if err != nil || len(texts) != 4 {
		return name, ErrCursor
	}
	name.ID, name.LocationID, name.Origin, name.OrderID = texts[0], texts[1], texts[2], texts[3]
	return name, nil
}

// ChecksumDetails returns a checksum of the locations and open holds of each row that ListPartition
// has given, for a replay to compare. It brings each row up to the moment of its checksum.
func (v *View) ChecksumDetails(ctx context.Context, n int32, rows []ledger.Stock) ([]uint64, error) {
	if v.config.StockOnly {
		return nil, ErrStockOnly
	}
	p, err := v.partitionNumbered(n)
	if err != nil {
		return nil, err
	}
	checksums := make([]uint64, len(rows))
	err = p.query(func(s *history.Store) error {
		for i, row := range rows {
			level, checksum, err := s.Checksum(ctx, ledger.Key(row.SellerID, row.SKU))
			if err != nil {
				return err
			}
			rows[i], checksums[i] = level.Stock(row.SellerID, row.SKU), uint64(checksum)
		}
		return nil
	})
	return checksums, err
}
