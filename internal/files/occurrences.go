package files

import (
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
