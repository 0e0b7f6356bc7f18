package crosscheck

import (
	"context"
	"encoding/binary"
	"strconv"

	"github.com/stockledger/stockledger/ledger"
)

// drainGroups visits a sorter's suspects in order, and says of each whether it is the first of its group.
func drainGroups(ctx context.Context, s *sorter, visit func(r record, row *suspect, isFirst bool) error) error {
	var previous groupKey
	return s.drain(ctx, func(r record) error {
		isFirst := r.group != previous
		previous = r.group
		return visit(r, suspectOf(r), isFirst)
	})
}

// checkCounts refuses a count that differs from an earlier one of its key, location and time. The ledger
// would keep the one with the greater id, and between derived ids that is chance.
func (c *Checker) checkCounts(ctx context.Context) error {
	var first *suspect
	return drainGroups(ctx, &c.counts, func(r record, row *suspect, isFirst bool) error {
		if isFirst {
			first = row
		} else if !areAlike(first, row) {
			c.refuse(pair{earlier: first, later: row})
			return nil
		}
		r.group = keyOf(row.id)
		return c.numbering.add(r)
	})
}

// numberOccurrences numbers the identical rows of each file. That gives each row of one file an id of its
// own, so only rows of different files can then share one.
func (c *Checker) numberOccurrences(ctx context.Context) error {
	var numbers occurrences
	var file int
	return drainGroups(ctx, &c.numbering, func(r record, row *suspect, isFirst bool) error {
		if isFirst || row.file != file {
			numbers, file = occurrences{}, row.file
		}
		occurrence := numbers.next(row.event.LocationID)
		if occurrence > 1 {
			r.group = keyOf(ledger.NewID(string(row.id[:]), strconv.FormatInt(occurrence, 10)))
			numbered := record{position: position{index: row.index}, data: binary.AppendVarint(nil, occurrence)}
			if err := c.occurrences.add(numbered); err != nil {
				return err
			}
		}
		if !c.hasSeveralFiles() {
			return nil
		}
		return c.identity.add(r)
	})
}

// checkIdentity makes each row that claims an earlier row's id a repeat, or refuses it.
func (c *Checker) checkIdentity(ctx context.Context) error {
	var earlierRows claims
	return drainGroups(ctx, &c.identity, func(_ record, row *suspect, isFirst bool) error {
		if isFirst {
			earlierRows = claims{first: row}
			return nil
		}
		overlapping := earlierRows.overlapping(row)
		for _, earlier := range overlapping {
			if areAlike(earlier, row) {
				c.noteRepeat(pair{earlier: earlier, later: row})
				return nil
			}
		}
		if len(overlapping) > 0 {
			c.refuse(pair{earlier: overlapping[0], later: row})
		} else {
			earlierRows.add(row)
		}
		return nil
	})
}
