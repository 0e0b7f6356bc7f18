package view

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// scan visits a key's entries from a changelog offset downwards. It returns ErrNotFound for a
// key that has none.
func (v *View) scan(ctx context.Context, sellerID, sku string, offset int64, visit func(*history.Row) bool) error {
	if v.config.StockOnly {
		return ErrStockOnly
	}
	if _, err := v.Stock(sellerID, sku); err != nil {
		return err
	}
	key := ledger.Key(sellerID, sku)
	return v.readKey(key, func(s *history.Store) error { return s.Scan(ctx, key, offset, visit) })
}

// openedAt returns the time of the opening stock, or zero if the flow has none.
func (v *View) openedAt() time.Time {
	if c := v.copies.Load(); c != nil && c.flow().Opening != (flow.Opening{}) {
		return c.flow().CreatedAt
	}
	return time.Time{}
}

// movements yields a key's applied entries, and then sets err to the scan's error. One
// that is dated before the opening stock counts from then, as no earlier stock is known.
func (v *View) movements(ctx context.Context, sellerID, sku string, err *error) iter.Seq[ledger.Movement] {
	return func(yield func(ledger.Movement) bool) {
		opened := nanos(v.openedAt(), math.MinInt64)
		*err = v.scan(ctx, sellerID, sku, math.MaxInt64, func(row *history.Row) bool {
			row.EventNanos = max(row.EventNanos, opened)
			return !row.IsApplied() || yield(row.Movement)
		})
	}
}

// nanos returns t, within the years of an event, or otherwise if t is zero.
func nanos(t time.Time, otherwise int64) int64 {
	switch {
	case t.IsZero():
		return otherwise
	case t.Year() < ledger.FirstYear-1:
		return math.MinInt64
	case t.Year() > ledger.LastYear+1:
		return math.MaxInt64
	}
	return t.UnixNano()
}

// A HistoryQuery selects one SKU's entries, by event time if From or To is set.
// Both ends are included.
type HistoryQuery struct {
	SellerID, SKU string
	From, To      time.Time
	// Conflicts also selects the entries of events whose id another had first.
	Conflicts bool
	Paging
}

// offsetMark starts the position in a history's cursor.
const offsetMark = "@"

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
	from, to := nanos(q.From, math.MinInt64), nanos(q.To, math.MaxInt64)
	items = []ledger.Entry{}
	err = v.scan(ctx, q.SellerID, q.SKU, offset, func(row *history.Row) bool {
		if row.EventNanos < from || row.EventNanos > to {
			return true
		}
		entry := row.Entry(ledger.Key(q.SellerID, q.SKU))
		if entry.IsConflict() && !q.Conflicts {
			return true
		}
		if len(items) == q.limit() {
			next = cursorAt(offsetMark + strconv.FormatInt(row.Offset, 10))
			return false
		}
		items = append(items, entry)
		return true
	})
	return items, next, err
}

// StockAt sums a SKU's applied entries whose event time is at most asOf and
// whose acceptance time is at most knownAt. A zero time sets no limit. Seq and
// UpdatedAt are those of the last entry counted. A time before the flow's opening
// stock gives ErrBeforeOpening.
func (v *View) StockAt(ctx context.Context, sellerID, sku string, asOf, knownAt time.Time) (ledger.Stock, error) {
	opened := v.openedAt()
	for _, limit := range []time.Time{asOf, knownAt} {
		if !limit.IsZero() && !opened.IsZero() && limit.Before(opened) {
			err := fmt.Errorf("%w: it begins with its opening stock, at %s",
				ErrBeforeOpening, opened.Format(time.RFC3339Nano))
			return ledger.Stock{SellerID: sellerID, SKU: sku}, err
		}
	}
	var scanErr error
	movements := v.movements(ctx, sellerID, sku, &scanErr)
	level, err := ledger.AsOf(movements, nanos(asOf, math.MaxInt64), nanos(knownAt, math.MaxInt64))
	if err := cmp.Or(scanErr, err); err != nil || level.Seq == 0 {
		return ledger.Stock{SellerID: sellerID, SKU: sku}, err
	}
	return level.Stock(sellerID, sku), nil
}

// A Point is the stock as of a time.
type Point = ledger.Point

// Timeline returns a SKU's stock over event time, in at most limit points. Each
// is exactly what StockAt gives as of its time.
func (v *View) Timeline(ctx context.Context, sellerID, sku string, limit int) ([]Point, error) {
	var scanErr error
	points, err := ledger.Timeline(v.movements(ctx, sellerID, sku, &scanErr), limit)
	if err := cmp.Or(scanErr, err); err != nil {
		return nil, err
	}
	return points, nil
}
