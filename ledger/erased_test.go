package ledger_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

var (
	keptLine  = ledger.OrderLine{SellerID: "acme", SKU: "MUG", Quantity: 2}
	goneLine  = ledger.OrderLine{SellerID: "gone", SKU: "TEA", LocationID: "LHR", Quantity: 3}
	otherGone = ledger.OrderLine{SellerID: "gone", SKU: "JAM", Quantity: 1}
)

type lines = []ledger.OrderLine

func isGone(sellerID string) bool { return sellerID == "gone" }

func TestErasedLinesBecomeOne(t *testing.T) {
	for name, c := range map[string]struct {
		given, want lines
		changed     bool
	}{
		"no line":        {},
		"none erased":    {given: lines{keptLine}, want: lines{keptLine}},
		"erased before":  {given: lines{keptLine, ledger.ErasedLine}, want: lines{keptLine, ledger.ErasedLine}},
		"all erased":     {lines{goneLine, otherGone}, lines{ledger.ErasedLine}, true},
		"some erased":    {lines{goneLine, keptLine, otherGone}, lines{keptLine, ledger.ErasedLine}, true},
		"second erasure": {lines{ledger.ErasedLine, goneLine, keptLine}, lines{keptLine, ledger.ErasedLine}, true},
	} {
		t.Run(name, func(t *testing.T) {
			given := slices.Clone(c.given)
			left, changed := ledger.EraseLines(given, isGone)
			require.Equal(t, c.want, left)
			require.Equal(t, c.changed, changed)
			require.Equal(t, c.given, given)
		})
	}
}

func TestErasingARecordLeavesNothingOfTheSellersFaults(t *testing.T) {
	short := ledger.LineFault{OrderLine: keptLine, Reason: ledger.BelowMinimum, Available: 1}
	record := ledger.OrderRecord{Faults: []ledger.LineFault{
		{OrderLine: goneLine, Reason: ledger.BelowMinimum, Available: 2},
		short,
		{OrderLine: otherGone, Reason: ledger.TooOld},
	}}
	require.True(t, record.Erase(isGone))
	require.Equal(t, []ledger.LineFault{short, ledger.ErasedFault}, record.Faults)
	require.False(t, record.Erase(isGone))

	placing := ledger.OrderRecord{OrderRequest: ledger.OrderRequest{Lines: lines{goneLine, keptLine}}}
	require.True(t, placing.Erase(isGone))
	require.Equal(t, lines{keptLine, ledger.ErasedLine}, placing.Lines)
}
