// Package crosscheck makes the checks that need more than one row of the files that are sent together. It
// refuses rows that differ and would be taken for one event, counts the rows that repeat another, and numbers
// the identical rows that get derived ids.
//
// It sorts through temporary files, so that its memory hardly grows with the files. A first reading keeps only
// hashes. If some rows share a hash, a second reading keeps those rows whole, and they are compared.
package crosscheck

import (
	"context"
	"encoding/binary"
	"strconv"

	"github.com/bits-and-blooms/bitset"
	"github.com/cespare/xxhash/v2"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// A Visitor is given a row, and the index of its file.
type Visitor func(file int, row *files.Row) error

// A Checker sees each row in Add, then checks them in Finish, and then sees each again in Resolve.
// It passes over the rows that are no events.
type Checker struct {
	reader    *files.Reader
	fileNames []string

	// hashes has the groups of every event. The suspects are those that are not alone in one.
	hashes   sorter
	suspects bitset.BitSet
	// A suspect enters at the first of these checks that applies to it, and is handed on to the later ones.
	counts, numbering, identity sorter
	// constants finds the columns that have one value throughout a file.
	constants []constantColumns

	refused bitset.BitSet
	// firstClashes and firstRepeats are the examples for the findings.
	firstClashes, firstRepeats []pair
	repeats                    int64
	// occurrences has those after the first, by index, and nextOccurrences what Resolve has yet to take.
	occurrences     sorter
	nextOccurrences merger

	added, resolved uint
}

// New returns a checker of the named files, whose rows come from this reader. It must be closed.
func New(reader *files.Reader, fileNames []string) *Checker {
	return newChecker(reader, fileNames, sorterBytes)
}

func newChecker(reader *files.Reader, fileNames []string, bytesPerSorter int) *Checker {
	c := &Checker{reader: reader, fileNames: fileNames, constants: make([]constantColumns, len(fileNames))}
	for _, s := range c.sorters() {
		s.maxBytes = bytesPerSorter
	}
	return c
}

func (c *Checker) sorters() []*sorter {
	return []*sorter{&c.hashes, &c.counts, &c.numbering, &c.identity, &c.occurrences}
}

func (c *Checker) hasSeveralFiles() bool { return len(c.fileNames) > 1 }

// Close removes the temporary files.
func (c *Checker) Close() {
	for _, s := range c.sorters() {
		s.close()
	}
}

// Add takes the next row of the first reading.
func (c *Checker) Add(row *files.Row) error {
	if !row.IsEvent() {
		return nil
	}
	index := c.added
	c.added++
	if isCountWithoutID(&row.Event) {
		if err := c.hashes.add(record{position: position{group: countGroup(&row.Event), index: index}}); err != nil {
			return err
		}
	}
	return c.hashes.add(record{position: position{group: idGroup(row), index: index}})
}

// noLocation is the low half of an idGroup that has none. It sorts first.
const noLocation = 0

// idGroup has the id in its high half and the location in its low half, so that the many rows of a stocktake
// that differ only in their locations are no suspects. A chance collision only makes a suspect more.
func idGroup(row *files.Row) groupKey {
	group := groupKey{high: keyOf(firstID(row)).high, low: noLocation}
	if row.Event.LocationID != "" {
		group.low = xxhash.Sum64String(row.Event.LocationID) | 1
	}
	return group
}

// firstID is the row's id or, if that is derived, the id of its first occurrence.
func firstID(row *files.Row) ledger.ID {
	eventID := row.Event.EventID
	if eventID == "" {
		eventID = row.DeriveID(1)
	}
	return ledger.NewID(row.Event.Key(), eventID)
}

func isCountWithoutID(e *ledger.Event) bool { return e.CountedQuantity != nil && e.EventID == "" }

// countGroup is the same for the counts of one key and location at one time.
func countGroup(e *ledger.Event) groupKey {
	return keyOf(ledger.IDOfLocation(e.Key(), strconv.FormatInt(e.EventTime.UnixNano(), 10)+":"+e.LocationID))
}

// Finish checks the rows against each other. If it needs them again, it calls reread.
func (c *Checker) Finish(ctx context.Context, reread func(Visitor) error) (Findings, error) {
	err := c.findSuspects(ctx)
	if err != nil || c.suspects.None() {
		return Findings{}, err
	}
	if err := reread(c.suspectCollector()); err != nil {
		return Findings{}, err
	}
	for _, check := range []func(context.Context) error{c.checkCounts, c.numberOccurrences, c.checkIdentity} {
		if err := check(ctx); err != nil {
			return Findings{}, err
		}
	}
	c.nextOccurrences, err = c.occurrences.merge()
	return c.findings(), err
}

func (c *Checker) findSuspects(ctx context.Context) error {
	var previous position
	var meetsEveryLocation bool
	return c.hashes.drain(ctx, func(r record) error {
		if r.group.high != previous.group.high {
			meetsEveryLocation = r.group.low == noLocation
		} else if meetsEveryLocation || r.group == previous.group {
			c.suspects.Set(previous.index).Set(r.index)
		}
		previous = r.position
		return nil
	})
}

func (c *Checker) suspectCollector() Visitor {
	var next uint
	var buffer []byte
	cellReader := c.reader.NewCellReader()
	return func(file int, row *files.Row) error {
		if !row.IsEvent() {
			return nil
		}
		index := next
		next++
		isSuspect := c.suspects.Test(index)
		// Within one file, such a row is only numbered, and never compared.
		isOnlyNumbered := row.Event.EventID == "" && !isCountWithoutID(&row.Event)
		var cells []files.Cell
		switch {
		case c.hasSeveralFiles():
			cells = cellReader.Cells(row)
			c.constants[file].add(cells)
		case isSuspect && !isOnlyNumbered:
			cells = cellReader.Cells(row)
		}
		if !isSuspect {
			return nil
		}
		s := suspect{file: file, line: row.Line, id: firstID(row), event: row.Event, cells: cells}
		buffer = s.appendTo(buffer[:0])
		r := record{position: position{group: keyOf(s.id), index: index}, data: buffer}
		switch {
		case isCountWithoutID(&row.Event):
			r.group = countGroup(&row.Event)
			return c.counts.add(r)
		case row.Event.EventID == "":
			return c.numbering.add(r)
		}
		return c.identity.add(r)
	}
}

// Resolve takes the next row of a reading after Finish, and gives an event that has no id its derived one.
func (c *Checker) Resolve(row *files.Row) (isRefused bool, err error) {
	if !row.IsEvent() {
		return false, nil
	}
	index := c.resolved
	c.resolved++
	occurrence := int64(1)
	if len(c.nextOccurrences) > 0 && c.nextOccurrences[0].index == index {
		occurrence, _ = binary.Varint(c.nextOccurrences[0].data)
		err = c.nextOccurrences.advance()
	}
	if row.Event.EventID == "" {
		row.Event.EventID = row.DeriveID(occurrence)
	}
	return c.refused.Test(index), err
}
