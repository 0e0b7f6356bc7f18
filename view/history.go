package view

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// scan visits a key's entries from seq downwards. It returns ErrNotFound for a
// key that has none.
func (v *View) scan(sellerID, sku string, seq int64, visit func(store.Row) bool) error {
	if v.config.StockOnly {
		return ErrStockOnly
	}
	if _, err := v.Stock(sellerID, sku); err != nil {
		return err
	}
	key := ledger.Key(sellerID, sku)
	return v.readKey(key, func(s *store.Store) error { return s.History(key, seq, visit) })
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
	Paging
}

// History returns a page of entries, newest first, and the next page's cursor.
func (v *View) History(q HistoryQuery) (items []ledger.Entry, next string, err error) {
	seq := int64(math.MaxInt64)
	if q.Cursor != "" {
		place, _ := q.place()
		if seq, err = strconv.ParseInt(place, 10, 64); err != nil || seq < 1 {
			return nil, "", ErrCursor
		}
	}
	from, to := nanos(q.From, math.MinInt64), nanos(q.To, math.MaxInt64)
	items = []ledger.Entry{}
	err = v.scan(q.SellerID, q.SKU, seq, func(row store.Row) bool {
		switch {
		case row.EventNanos < from || row.EventNanos > to:
		case len(items) == q.limit():
			next = cursorAt(strconv.FormatInt(row.Seq, 10))
		default:
			items = append(items, row.Entry(q.SellerID, q.SKU))
		}
		return next == ""
	})
	return items, next, err
}

// StockAt sums a SKU's applied entries whose event time is at most asOf and
// whose acceptance time is at most knownAt. A zero time sets no limit. Seq and
// UpdatedAt are those of the last entry counted.
func (v *View) StockAt(sellerID, sku string, asOf, knownAt time.Time) (ledger.Stock, error) {
	stock := ledger.Stock{SellerID: sellerID, SKU: sku}
	happened, known := nanos(asOf, math.MaxInt64), nanos(knownAt, math.MaxInt64)
	var sum ledger.Sum
	err := v.scan(sellerID, sku, math.MaxInt64, func(row store.Row) bool {
		if row.Kind == ledger.Applied && row.EventNanos <= happened && row.AcceptedNanos <= known {
			if sum.Add(row.Kind, row.Delta); stock.Seq == 0 {
				stock.Seq, stock.UpdatedAt = row.Seq, time.Unix(0, row.AcceptedNanos).UTC()
			}
		}
		return true
	})
	var fits bool
	if stock.Quantity, fits = sum.Value(); !fits {
		return stock, ErrOverflow
	}
	return stock, err
}

// A Point is the stock as of a time.
type Point struct {
	Time     time.Time `json:"time"`
	Quantity int64     `json:"quantity"`
}

// Timeline returns a SKU's stock over event time, in at most limit points. Each
// is exactly what StockAt gives as of its time.
func (v *View) Timeline(sellerID, sku string, limit int) ([]Point, error) {
	type bucket struct {
		last int64
		sum  ledger.Sum
	}
	// Buckets double in width whenever there are too many.
	buckets, shift := map[int64]*bucket{}, 0
	err := v.scan(sellerID, sku, math.MaxInt64, func(row store.Row) bool {
		if row.Kind != ledger.Applied {
			return true
		}
		b := buckets[row.EventNanos>>shift]
		if b == nil {
			b = new(bucket)
			buckets[row.EventNanos>>shift] = b
		}
		b.last = max(b.last, row.EventNanos)
		b.sum.Add(row.Kind, row.Delta)
		for ; len(buckets) > max(limit, 2); shift++ {
			wider := map[int64]*bucket{}
			for at, b := range buckets {
				if twin := wider[at>>1]; twin != nil {
					b.last = max(b.last, twin.last)
					b.sum.Merge(twin.sum)
				}
				wider[at>>1] = b
			}
			buckets = wider
		}
		return true
	})
	points := []Point{}
	var sum ledger.Sum
	for _, at := range slices.Sorted(maps.Keys(buckets)) {
		sum.Merge(buckets[at].sum)
		quantity, fits := sum.Value()
		if !fits {
			return nil, ErrOverflow
		}
		points = append(points, Point{time.Unix(0, buckets[at].last).UTC(), quantity})
	}
	return points, err
}

// A Trace is what became of one event id.
type Trace struct {
	// Entry is absent if no event with the id was accepted or refused.
	Entry      *ledger.Entry      `json:"entry,omitempty"`
	Rejections []ledger.Rejection `json:"rejections"`
}

// Event returns an event's entry and the rejections under its id. It waits up
// to wait for there to be any, and then returns ErrNotFound.
func (v *View) Event(ctx context.Context, sellerID, sku, eventID string, wait time.Duration) (trace Trace, err error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	tried := false
	gaveUp := v.changed.await(ctx, func() bool {
		if tried { // each look writes the store's newest rows out, so not too often
			clock.Sleep(ctx, 5*time.Millisecond)
		}
		trace, err = v.trace(sellerID, sku, eventID)
		tried = true
		return err != nil || trace.Entry != nil || len(trace.Rejections) > 0
	})
	if gaveUp != nil {
		return trace, ErrNotFound
	}
	return trace, err
}

func (v *View) trace(sellerID, sku, eventID string) (trace Trace, err error) {
	if trace.Rejections, _, err = v.Rejections(RejectionQuery{SellerID: sellerID, SKU: sku, EventID: eventID}); err != nil {
		return trace, err
	}
	if err := v.readKey(ledger.Key(sellerID, sku), (*store.Store).Sync); err != nil {
		return trace, err
	}
	trace.Entry, err = v.entry(sellerID, sku, eventID)
	return trace, err
}

func (v *View) entry(sellerID, sku, eventID string) (entry *ledger.Entry, err error) {
	err = v.readKey(ledger.Key(sellerID, sku), func(s *store.Store) (err error) {
		entry, err = s.Entry(sellerID, sku, eventID)
		return err
	})
	return entry, err
}

// Knows reports whether this very event has an entry. It is cheap, and may
// overlook the newest entries.
func (v *View) Knows(e *ledger.Event) bool {
	entry, _ := v.entry(e.SellerID, e.SKU, e.EventID)
	return entry != nil && entry.Content() == e.Content()
}
