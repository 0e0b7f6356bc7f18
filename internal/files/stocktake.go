package files

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A stocktake checks a file's counts against each other.
type stocktake struct {
	sum int64
	// withoutID has the counts that get derived ids, by key, location and time.
	withoutID map[ledger.ID]countedRow
}

type countedRow struct {
	line     int
	quantity int64
}

var namesOfTotals = []string{"total", "totals", "grandtotal", "sum"}

// check passes any event that is no count.
func (s *stocktake) check(e *ledger.Event, line int) *codec.Fault {
	if e.CountedQuantity == nil {
		return nil
	}
	if s.sum > 0 && *e.CountedQuantity == s.sum && slices.Contains(namesOfTotals, fold(e.SKU)) {
		return ledger.Faultf(ledger.Invalid, "%q is the sum of the rows above it, and no SKU: remove this row", e.SKU)
	}
	s.sum += *e.CountedQuantity
	if e.EventID != "" {
		return nil
	}
	return s.checkAgreement(e, line)
}

// checkAgreement refuses a count that contradicts an earlier row. Of two counts with one time the
// greater id wins, and between derived ids that is chance.
func (s *stocktake) checkAgreement(e *ledger.Event, line int) *codec.Fault {
	id := ledger.NewID(e.Key(), strconv.FormatInt(e.EventTime.UnixNano(), 10)+":"+e.LocationID)
	first, isCounted := s.withoutID[id]
	if !isCounted {
		s.withoutID[id] = countedRow{line: line, quantity: *e.CountedQuantity}
	}
	if !isCounted || first.quantity == *e.CountedQuantity {
		return nil
	}
	const detail = "%s is counted as %d here, and as %d on line %d, with the same time: %s"
	return ledger.Faultf(ledger.Invalid, detail,
		placeOf(e), *e.CountedQuantity, first.quantity, first.line, adviceOnRepeat(e))
}

func placeOf(e *ledger.Event) string {
	if e.LocationID == "" {
		return strconv.Quote(e.Key())
	}
	return fmt.Sprintf("%q in %q", e.Key(), e.LocationID)
}

// adviceOnRepeat is for two rows that each give the whole stock of one key and location.
func adviceOnRepeat(e *ledger.Event) string {
	if e.LocationID == "" {
		return "give each seller and SKU one row or, if these are locations, add --field locationId=COLUMN"
	}
	return "give each seller, SKU and location one row"
}
