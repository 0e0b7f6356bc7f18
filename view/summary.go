package view

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// A Summary is one SKU at one moment: its newest entry is the one that made Stock, and
// its locations and holds add up to Stock.
type Summary struct {
	Stock ledger.Stock
	// Locations and Holds are nil in a flow of format 1.
	Locations *FirstPage[ledger.LocationStock]
	Holds     *FirstPage[ledger.HeldStock]
	// Entries are newest first, with conflicts.
	Entries FirstPage[ledger.Entry]
}

// A FirstPage is the start of a list.
type FirstPage[T any] struct {
	Items []T
	// NextCursor is for the query of that list. It is empty if Items is the whole list.
	NextCursor string
}

func (p *page[T]) asFirst() *FirstPage[T] { return &FirstPage[T]{Items: p.items, NextCursor: p.next} }

// Summary returns a SKU's stock with up to limit items of each of its lists, or ErrNotFound.
func (v *View) Summary(ctx context.Context, sellerID, sku string, limit int) (Summary, error) {
	paging := Paging{Limit: limit}
	locations := newPage[ledger.LocationStock](paging)
	holds := newPage[ledger.HeldStock](paging)
	entries := newPage[ledger.Entry](paging)
	var stock ledger.Stock
	err := v.readEntries(sellerID, sku, func(s *history.Store, key string) error {
		level, offset, err := s.Snapshot(ctx, key, locationAdder(locations, key), holdAdder(holds))
		if err != nil {
			return err
		}
		stock = level.Stock(ledger.SplitKey(key))
		return s.Scan(ctx, key, offset, func(row *history.Row) bool {
			return entries.add(row.Entry(key), entryPosition(row))
		})
	})
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{Stock: stock, Entries: *entries.asFirst()}
	if !errors.Is(v.checkLocations(), ErrNoLocations) {
		summary.Locations, summary.Holds = locations.asFirst(), holds.asFirst()
	}
	return summary, nil
}
