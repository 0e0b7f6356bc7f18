package view

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// readEntries runs a query on the store that has a SKU's entries. It returns ErrNotFound if there are none.
func (v *View) readEntries(sellerID, sku string, query func(s *history.Store, key string) error) error {
	if v.config.StockOnly {
		return ErrStockOnly
	}
	if _, err := v.Stock(sellerID, sku); err != nil {
		return err
	}
	key := v.keyOf(sellerID, sku)
	return v.readKey(key, func(s *history.Store) error { return query(s, key) })
}

// A HistoryQuery selects one SKU's entries, by event time if From or To is set.
// Both ends are included.
type HistoryQuery struct {
	SellerID, SKU string
	From, To      time.Time
	// LocationID, if set, selects the entries in that location, and the transfers to it.
	LocationID *string
	// Conflicts also selects the entries of events whose id another had first.
	Conflicts bool
	Paging
}

// offsetMark starts the position in a history's cursor.
const offsetMark = "@"

func entryPosition(row *history.Row) string { return offsetMark + strconv.FormatInt(row.Offset, 10) }

// firstOffset returns the changelog offset that the page starts at.
func (q HistoryQuery) firstOffset() (int64, error) {
	if q.Cursor == "" {
		return math.MaxInt64, nil
	}
	position, _ := q.position()
	digits, marked := strings.CutPrefix(position, offsetMark)
	offset, err := strconv.ParseInt(digits, 10, 64)
	if !marked || err != nil || offset < 0 {
		return 0, ErrCursor
	}
	return offset, nil
}

// History is HistoryContext with no way to cancel it.
func (v *View) History(q HistoryQuery) (items []ledger.Entry, next string, err error) {
	return v.HistoryContext(context.Background(), q)
}

// HistoryContext returns a page of entries, newest first, and the next page's cursor.
func (v *View) HistoryContext(ctx context.Context, q HistoryQuery) (items []ledger.Entry, next string, err error) {
	offset, err := q.firstOffset()
	if err != nil {
		return nil, "", err
	}
	if q.LocationID != nil {
		if err := v.checkLocations(); err != nil {
			return nil, "", err
		}
		q.LocationID = new(v.Canonical(*q.LocationID))
	}
	from, to := nanos(q.From, math.MinInt64), nanos(q.To, ledger.EndOfTime)
	page := newPage[ledger.Entry](q.Paging)
	err = v.readEntries(q.SellerID, q.SKU, func(s *history.Store, key string) error {
		return s.Scan(ctx, key, offset, func(row *history.Row) bool {
			if row.EventNanos < from || row.EventNanos > to || q.LocationID != nil && !row.IsIn(*q.LocationID) {
				return true
			}
			entry := row.Entry(key)
			if entry.IsConflict() && !q.Conflicts {
				return true
			}
			return page.add(entry, entryPosition(row))
		})
	})
	return page.result(err)
}
