package ledger

import (
	"iter"
	"maps"
	"slices"
)

// A ReportRow is what became of the stock in one location of one SKU during a period.
// Opening + In - Out + Variance is Closing.
type ReportRow struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	// LocationID is empty for the location with no name.
	LocationID string `json:"locationId"`
	Opening    int64  `json:"opening"`
	// In and Out are the movements dated in the period, less those that were reversed.
	In  int64 `json:"in"`
	Out int64 `json:"out"`
	// Variance is what the period's counts found beyond what the movements explain.
	Variance int64 `json:"variance"`
	Closing  int64 `json:"closing"`
}

// Report returns a key's rows, in the order of their locations, for the event times from one to
// another. Both are in Unix nanoseconds, and are in the period. A location with nothing dated by
// its end has no row. The period must not begin before the flow's opening stock.
func Report(key string, movements iter.Seq[Movement], fromNanos, toNanos int64) ([]ReportRow, error) {
	accounts := map[string]*account{}
	anyCounts := false
	isEarlier := func(m *Movement) bool { return m.EventNanos < fromNanos || m.Cause == ByOpening }
	isLeftOut := func(m *Movement) bool { return m.EventNanos > toNanos || m.Cause == ByHold }
	for m := range byLocation(movements) {
		if isLeftOut(&m) {
			continue
		}
		a := accounts[m.LocationID]
		if a == nil {
			a = new(account)
			accounts[m.LocationID] = a
		}
		a.add(&m, isEarlier(&m))
		anyCounts = anyCounts || m.Cause == ByCount
	}
	if anyCounts {
		for m := range byLocation(movements) {
			if a := accounts[m.LocationID]; a != nil && !isLeftOut(&m) {
				a.takeBackIfCounted(&m, isEarlier(&m))
			}
		}
	}
	rows := make([]ReportRow, 0, len(accounts))
	for _, locationID := range slices.Sorted(maps.Keys(accounts)) {
		row, err := accounts[locationID].row()
		if err != nil {
			return nil, err
		}
		row.SellerID, row.SKU = SplitKey(key)
		row.LocationID = locationID
		rows = append(rows, row)
	}
	return rows, nil
}

// An account is one location's row while it is being added up.
type account struct {
	// opening and closing are the movements after openingCount and closingCount.
	opening, closing           sum
	openingCount, closingCount latestCount
	in, out                    sum
}

// add takes in a movement, which may be from before the period.
func (a *account) add(m *Movement, isEarlier bool) {
	if m.Cause == ByCount {
		a.closingCount = a.closingCount.orLater(countOf(m))
		if isEarlier {
			a.openingCount = a.openingCount.orLater(countOf(m))
		}
		return
	}
	a.closing.add(m.Change)
	// A reversal goes in its target's column, so that the two leave no trace.
	isInward := m.Change > 0
	if m.Cause == ByReversal {
		isInward = !isInward
	}
	switch {
	case isEarlier:
		a.opening.add(m.Change)
	case isInward:
		a.in.add(m.Change)
	default:
		a.out.subtract(m.Change)
	}
}

// takeBackIfCounted must be called after all calls of add.
func (a *account) takeBackIfCounted(m *Movement, isEarlier bool) {
	if a.closingCount.hasSeen(m) {
		a.closing.subtract(m.Change)
	}
	if isEarlier && a.openingCount.hasSeen(m) {
		a.opening.subtract(m.Change)
	}
}

func (a *account) row() (ReportRow, error) {
	opening, closing := a.opening, a.closing
	opening.add(a.openingCount.quantity)
	closing.add(a.closingCount.quantity)
	variance := closing
	variance.subtract(opening.value)
	variance.subtract(a.in.value)
	variance.add(a.out.value)
	for _, column := range []sum{opening, a.in, a.out, variance, closing} {
		if column.wraps != 0 {
			return ReportRow{}, ErrOverflow
		}
	}
	return ReportRow{
		Opening: opening.value, In: a.in.value, Out: a.out.value, Variance: variance.value, Closing: closing.value,
	}, nil
}
