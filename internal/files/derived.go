package files

import (
	"fmt"
	"strconv"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// occurrences numbers a file's identical rows, by a hash of the first one's derived id and a location.
// Under no location it has the numbers of the rows in all locations together.
type occurrences map[ledger.ID]occurrence

type occurrence struct {
	last uint32
	// lastUnnamed is the last that a row without a location got.
	lastUnnamed uint32
}

// nextID counts within the event's location. One id cannot be both in a named location and in the one
// with no name, so rows of these two kinds pass over each other's numbers.
func (o occurrences) nextID(raw *codec.Raw, e *ledger.Event) string {
	firstID := raw.DeriveID(e, 1)
	anywhere := ledger.NewID(firstID, "")
	all := o[anywhere]
	next := all.last + 1
	if e.LocationID == "" {
		all.lastUnnamed = next
	} else {
		here := ledger.NewID(firstID, e.LocationID)
		next = max(o[here].last, all.lastUnnamed) + 1
		o[here] = occurrence{last: next}
	}
	all.last = max(all.last, next)
	o[anywhere] = all
	if next == 1 {
		return firstID
	}
	return raw.DeriveID(e, int64(next))
}

// derivedCounts holds a file's counts that have no id of their own, by key, location and time.
type derivedCounts map[ledger.ID]countedRow

type countedRow struct {
	line     int
	quantity int64
}

// check refuses a count that contradicts an earlier row. Of two counts with one time the greater id
// wins, and between derived ids that is chance.
func (d derivedCounts) check(e *ledger.Event, line int) *codec.Fault {
	if e.CountedQuantity == nil || e.EventID != "" {
		return nil
	}
	id := ledger.NewID(e.Key(), strconv.FormatInt(e.EventTime.UnixNano(), 10)+":"+e.LocationID)
	first, isCounted := d[id]
	if !isCounted {
		d[id] = countedRow{line: line, quantity: *e.CountedQuantity}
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
