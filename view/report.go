package view

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// ErrPeriod says that a report's times are the wrong way round.
var ErrPeriod = errors.New("the period ends before it begins")

// A ReportQuery asks what became of some SKUs' stock during a period.
type ReportQuery struct {
	StockQuery
	// From and To are event times. Both ends are included, and a zero time sets no limit.
	From, To time.Time
}

// Report returns a page of rows, one for each SKU and location and in that order, and the next
// page's cursor. A time before the flow's opening stock gives ErrBeforeOpening.
func (v *View) Report(ctx context.Context, q ReportQuery) ([]ledger.ReportRow, string, error) {
	from, to := nanos(q.From, math.MinInt64), nanos(q.To, ledger.EndOfTime)
	if to < from {
		return nil, "", ErrPeriod
	}
	if err := v.checkOpened(cmp.Or(q.From, q.To), time.Time{}); err != nil {
		return nil, "", err
	}
	rowsOf := func(key string, movements iter.Seq[ledger.Movement]) ([]ledger.ReportRow, error) {
		return ledger.Report(key, movements, from, to)
	}
	isByTheEnd := func(m ledger.Movement) bool { return m.EventNanos <= to }
	page := newPage[ledger.ReportRow](q.Paging)
	err := v.readSelected(q.StockQuery, func(stores []*history.Store, prefix string, start place) error {
		keys := history.Keys{Prefix: prefix, Start: start.key, Matters: isByTheEnd}
		for summary, err := range history.Walk(ctx, stores, keys, rowsOf) {
			if err != nil {
				return err
			}
			for _, row := range summary.Value {
				isEarlier := row.LocationID < start.firstLocationOf(summary.Key)
				if !isEarlier && !page.add(row, place{key: summary.Key, locationID: row.LocationID}.position()) {
					return nil
				}
			}
		}
		return nil
	})
	return page.result(err)
}
