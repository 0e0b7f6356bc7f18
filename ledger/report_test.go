package ledger_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// rowsOf returns the report from the start of one minute up to that of another, by location.
func rowsOf(t *testing.T, entries []ledger.Entry, from, until int) map[string]ledger.ReportRow {
	rows, err := ledger.Report(mugKey, ledger.MovementsOf(entries), minute(from).UnixNano(), minute(until).UnixNano()-1)
	require.NoError(t, err)
	byLocation := map[string]ledger.ReportRow{}
	for _, row := range rows {
		byLocation[row.LocationID] = row
	}
	return byLocation
}

func TestAReportShowsWhatACountFoundWhateverCameFirst(t *testing.T) {
	delivery, sale, count := mugEvent("in", "LHR", 0), mugEvent("sale", "LHR", 2), mugEvent("count", "LHR", 3)
	delivery.DeltaQuantity, sale.DeltaQuantity, count.CountedQuantity = 100, -10, new(int64(87))
	transfer := mugEvent("move", "LHR", 4)
	transfer.TransferQuantity, transfer.ToLocationID = new(int64(7)), "MAN"

	require.Equal(t, map[string]ledger.ReportRow{
		"LHR": {SellerID: "acme", SKU: "MUG", LocationID: "LHR", Opening: 100, Out: 17, Variance: -3, Closing: 80},
		"MAN": {SellerID: "acme", SKU: "MUG", LocationID: "MAN", In: 7, Closing: 7},
	}, rowsOf(t, chronicleOf(t, transfer, count, delivery, sale).entries, 1, 5))
}

func TestAReportAddsUpAndMeetsTheNextOne(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 300 {
		c, standing := mixedChronicle(t, random, unguardedEvents(random))
		from := random.IntN(lastMinute)
		until := from + 1 + random.IntN(5)
		rows, next := rowsOf(t, c.entries, from, until), rowsOf(t, c.entries, until, until+3)
		withoutReversals := rowsOf(t, chronicleOf(t, standing...).entries, from, until)
		for _, id := range threeLocations {
			row := rows[id]
			require.Equal(t, row.Closing, row.Opening+row.In-row.Out+row.Variance)
			require.Equal(t, shelvesAt(standing, minute(from-1))[id], row.Opening)
			require.Equal(t, shelvesAt(standing, minute(until-1))[id], row.Closing)
			require.Equal(t, row.Closing, next[id].Opening)
			require.Equal(t, withoutReversals[id].In, row.In)
			require.Equal(t, withoutReversals[id].Out, row.Out)
			isCounted := slices.ContainsFunc(standing, func(e ledger.Event) bool {
				isInPeriod := !e.EventTime.Before(minute(from)) && e.EventTime.Before(minute(until))
				return isInPeriod && e.CountedQuantity != nil && e.LocationID == id
			})
			require.True(t, isCounted || row.Variance == 0, "only a count makes a variance")
		}
	}
}

func TestTheOpeningStockOpensAPeriodThatBeginsAtItsTime(t *testing.T) {
	opening := ledger.Opening{SellerID: "acme", SKU: "MUG", Quantity: 95}
	entry := ledger.OpeningEntry(opening, ledger.Level{}, ledger.LatestFormat, minute(0), minute(9))
	want := ledger.ReportRow{SellerID: "acme", SKU: "MUG", Opening: 95, Closing: 95}
	require.Equal(t, want, rowsOf(t, []ledger.Entry{entry}, 0, 1)[""])
}

func TestAReportWhoseColumnDoesNotFitIsAnError(t *testing.T) {
	movements := []ledger.Movement{{Change: math.MaxInt64}, {Change: -math.MaxInt64}, {Change: 1}}
	_, err := ledger.Report(mugKey, slices.Values(movements), 0, 0)
	require.ErrorIs(t, err, ledger.ErrOverflow)
}
