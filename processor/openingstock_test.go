package processor

import (
	"iter"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func mugsIn(locationID string, quantity int64) ledger.Opening {
	return ledger.Opening{SellerID: "acme", SKU: "MUG", LocationID: locationID, Quantity: quantity}
}

func openingByLocation(rows ...ledger.Opening) iter.Seq2[ledger.Opening, error] {
	return func(yield func(ledger.Opening, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func TestABadOpeningStockWithLocationsIsRefused(t *testing.T) {
	for problem, rows := range map[string][]ledger.Opening{
		`"acme:MUG" in "A" twice`: {mugsIn("A", 1), mugsIn("", 1), mugsIn("A ", 1)},
		"does not fit in 64 bits": {mugsIn("A", math.MaxInt64), mugsIn("B", 1)},
		"which is not valid":      {mugsIn("\xff", 1)},
	} {
		_, err := Setup{OpeningByLocation: openingByLocation(rows...)}.describeOpening(codec.LatestRules)
		require.ErrorContains(t, err, problem)
	}
}

func TestAnOlderFlowsOpeningStockKeepsItsSpelling(t *testing.T) {
	setup := Setup{Opening: openingOf(acme("MUG", 1), acme("MUG ", 2))}
	opening, err := setup.describeOpening(codec.Rules{Format: ledger.Format1})
	require.NoError(t, err)
	require.EqualValues(t, 2, opening.Keys)
}

func TestAnOpeningStockCannotBeDatedAhead(t *testing.T) {
	setup := Setup{Opening: openingOf(acme("MUG", 1)), OpeningAt: time.Now().Add(time.Hour)}
	require.ErrorContains(t, setup.checkOpening(), "from 1990 to now")
}
