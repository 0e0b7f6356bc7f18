package files

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/stockledger/stockledger/ledger"
)

// PlaceOf names an event's key and location, for a message.
func PlaceOf(e *ledger.Event) string {
	if e.LocationID == "" {
		return strconv.Quote(e.Key())
	}
	return fmt.Sprintf("%q in %q", e.Key(), e.LocationID)
}

// AdviceOnRepeat is for two rows that each give the whole stock of one key and location. The column, if
// it is known, is one that tells them apart.
func (r *Reader) AdviceOnRepeat(e *ledger.Event, column string) string {
	if e.LocationID != "" {
		return "add them up, so that each seller, SKU and location has one row"
	}
	flag := FieldFlag(ledger.FieldLocationID, cmp.Or(column, "COLUMN"))
	return "give each seller and SKU one row or, if these are locations, add " + r.names.Replace(flag)
}
