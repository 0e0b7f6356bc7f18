package view

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// nanos returns t, within the years of an event, or otherwise if t is zero.
func nanos(t time.Time, otherwise int64) int64 {
	switch {
	case t.IsZero():
		return otherwise
	case t.Year() < ledger.FirstYear-1:
		return math.MinInt64
	case t.Year() > ledger.LastYear+1:
		return ledger.EndOfTime
	}
	return t.UnixNano()
}

// opening returns when the opening stock is dated and when it was accepted, or zeros if the flow has none.
func (v *View) opening() (datedAt, acceptedAt time.Time) {
	c := v.copies.Load()
	if c == nil || c.flow().OpeningTime().IsZero() {
		return time.Time{}, time.Time{}
	}
	return c.flow().OpeningTime(), c.flow().CreatedAt
}

// checkOpened refuses an event time or a time of acceptance from before the opening stock. A zero time passes.
func (v *View) checkOpened(asOf, knownAt time.Time) error {
	datedAt, acceptedAt := v.opening()
	switch {
	case !asOf.IsZero() && asOf.Before(datedAt):
		return fmt.Errorf("%w: it begins with its opening stock, at %s", ErrBeforeOpening, formatTime(datedAt))
	case !knownAt.IsZero() && knownAt.Before(acceptedAt):
		const detail = "%w: it begins with its opening stock, at %s by the time of acceptance"
		return fmt.Errorf(detail, ErrBeforeOpening, formatTime(acceptedAt))
	}
	return nil
}

func formatTime(t time.Time) string { return t.Format(time.RFC3339Nano) }

// readMovements runs a query on a SKU's movements: those in one location or, if that is nil, all.
func (v *View) readMovements(
	ctx context.Context, sellerID, sku string, locationID *string, query func(iter.Seq[ledger.Movement]) error,
) error {
	if locationID != nil {
		if err := v.checkLocations(); err != nil {
			return err
		}
	}
	return v.readEntries(sellerID, sku, func(s *history.Store, key string) error {
		var scanErr error
		movements := s.Movements(ctx, key, &scanErr)
		if locationID != nil {
			movements = ledger.InLocation(movements, v.Canonical(*locationID))
		}
		err := query(movements)
		return cmp.Or(scanErr, err)
	})
}

// StockAt returns a SKU's stock from the entries whose event time is at most asOf and whose acceptance
// time is at most knownAt, as ledger.AsOf does. A zero time sets no limit. Seq and UpdatedAt are those
// of the last entry taken in. A time before the flow's opening stock gives ErrBeforeOpening.
func (v *View) StockAt(ctx context.Context, sellerID, sku string, asOf, knownAt time.Time) (ledger.Stock, error) {
	return v.stockAt(ctx, sellerID, sku, nil, asOf, knownAt)
}

// LocationStockAt is StockAt for one location.
func (v *View) LocationStockAt(
	ctx context.Context, sellerID, sku, locationID string, asOf, knownAt time.Time,
) (ledger.Stock, error) {
	return v.stockAt(ctx, sellerID, sku, &locationID, asOf, knownAt)
}

func (v *View) stockAt(
	ctx context.Context, sellerID, sku string, locationID *string, asOf, knownAt time.Time,
) (ledger.Stock, error) {
	none := ledger.Stock{SellerID: v.Canonical(sellerID), SKU: v.Canonical(sku)}
	if err := v.checkOpened(asOf, knownAt); err != nil {
		return none, err
	}
	var level ledger.Level
	err := v.readMovements(ctx, sellerID, sku, locationID, func(movements iter.Seq[ledger.Movement]) (err error) {
		level, err = ledger.AsOf(movements, nanos(asOf, ledger.EndOfTime), nanos(knownAt, ledger.EndOfTime))
		return err
	})
	if err != nil || level.Seq == 0 {
		return none, err
	}
	return level.Stock(none.SellerID, none.SKU), nil
}

// ListAt is List with each SKU's stock as StockAt gives it. It leaves out the SKUs that had no entry by then.
func (v *View) ListAt(ctx context.Context, q StockQuery, asOf, knownAt time.Time) ([]ledger.Stock, string, error) {
	if err := v.checkOpened(asOf, knownAt); err != nil {
		return nil, "", err
	}
	happenedBy, acceptedBy := nanos(asOf, ledger.EndOfTime), nanos(knownAt, ledger.EndOfTime)
	levelAt := func(_ string, movements iter.Seq[ledger.Movement]) (ledger.Level, error) {
		return ledger.AsOf(movements, happenedBy, acceptedBy)
	}
	mayCount := func(m ledger.Movement) bool { // a hold counts from its acceptance, whatever its date
		return m.AcceptedNanos <= acceptedBy && min(m.EventNanos, m.AcceptedNanos) <= happenedBy
	}
	page := newPage[ledger.Stock](q.Paging)
	err := v.readSelected(q, func(stores []*history.Store, prefix string, start place) error {
		keys := history.Keys{Prefix: prefix, Start: start.key, Matters: mayCount}
		for summary, err := range history.Walk(ctx, stores, keys, levelAt) {
			key, level := summary.Key, summary.Value
			if err != nil || level.Seq > 0 && !page.add(level.Stock(ledger.SplitKey(key)), place{key: key}.position()) {
				return err
			}
		}
		return nil
	})
	return page.result(err)
}

// A Point is the stock as of a time.
type Point = ledger.Point

// Timeline returns a SKU's stock over event time, in at most limit points. Each
// is exactly what StockAt gives as of its time.
func (v *View) Timeline(ctx context.Context, sellerID, sku string, limit int) ([]Point, error) {
	chart, err := v.Chart(ctx, ChartQuery{SellerID: sellerID, SKU: sku, Points: limit})
	return chart.Points, err
}

// A ChartQuery asks for one SKU's stock over event time.
type ChartQuery struct {
	SellerID, SKU string
	// LocationID, if set, asks for one location.
	LocationID *string
	// Points is the most points to return.
	Points int
	// UpToSeq, if not zero, leaves out later entries. With the Seq of a Stock, the chart ends at its quantity.
	UpToSeq int64
}

// Chart returns a timeline with its latest counts, and says whether it was thinned.
func (v *View) Chart(ctx context.Context, q ChartQuery) (ledger.Chart, error) {
	openedAt, _ := v.opening()
	var chart ledger.Chart
	err := v.readMovements(ctx, q.SellerID, q.SKU, q.LocationID, func(movements iter.Seq[ledger.Movement]) (err error) {
		if q.UpToSeq > 0 {
			movements = ledger.UpToSeq(movements, q.UpToSeq)
		}
		chart, err = ledger.ChartFrom(movements, nanos(openedAt, math.MinInt64), q.Points)
		return err
	})
	if err != nil {
		return ledger.Chart{}, err
	}
	return chart, nil
}
