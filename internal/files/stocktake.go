package files

import (
	"slices"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A stocktake checks a file's counts against each other.
type stocktake struct {
	sum int64
}

var namesOfTotals = []string{"total", "totals", "grandtotal", "sum"}

// check passes any event that is no count.
func (s *stocktake) check(e *ledger.Event) *codec.Fault {
	if e.CountedQuantity == nil {
		return nil
	}
	if s.sum > 0 && *e.CountedQuantity == s.sum && slices.Contains(namesOfTotals, fold(e.SKU)) {
		return ledger.Faultf(ledger.Invalid, "%q is the sum of the rows above it, and no SKU: remove this row", e.SKU)
	}
	s.sum += *e.CountedQuantity
	return nil
}
