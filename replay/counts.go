package replay

import (
	"context"
	"fmt"
	"sort"
	"strings"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// checkCount checks all of a count that does not need the movements before it.
func checkCount(e *appliedEntry) string {
	switch {
	case e.ToLocationID != "" || e.ToDeltaQuantity != 0:
		return "it is a count, and changes a second location"
	case !e.isLatestCount() && e.DeltaQuantity != 0:
		return fmt.Sprintf("it changes the stock by %d, though its location has a later count", e.DeltaQuantity)
	case !e.isLatestCount() || e.isLateCount():
		return ""
	}
	return e.claim().check(0)
}

func (e *appliedEntry) isLatestCount() bool {
	return e.IsCount() && e.CountMark().After(e.location.Counted)
}

// isLateCount reports whether the count came after a movement of its key that it cannot have seen.
func (e *appliedEntry) isLateCount() bool {
	return e.isLatestCount() && e.lastMovedNanos > e.EventTime.UnixNano()
}

// A countClaim is the stock that a count's entry leaves in its location.
type countClaim struct{ counted, leaves int64 }

func (e *appliedEntry) claim() countClaim {
	return countClaim{counted: *e.CountedQuantity, leaves: e.location.Quantity + e.DeltaQuantity}
}

func (c countClaim) check(movedAfter int64) string {
	if c.leaves == c.counted+movedAfter {
		return ""
	}
	const detail = "it leaves %d in its location, where the count of %d and the movements dated after it give %d"
	return fmt.Sprintf(detail, c.leaves, c.counted, c.counted+movedAfter)
}

// lateCounts wait for a second reading of the changelog, which adds up the movements
// that are dated after each. So no movement is kept in memory.
type lateCounts struct {
	// byLocation has a location's counts in the order of their offsets, which is also that of their times.
	byLocation map[ledger.KeyedLocation][]lateCount
	// levels has their keys, for the second reading to tell entries from strays.
	levels map[string]*ledger.Level
	// end is the offset after the last of them.
	end   int64
	bytes int
}

type lateCount struct {
	countClaim
	offset, nanos int64
	// movedMore is the movements after this count, less those after the count before it in the list.
	movedMore int64
}

// The memory that a late count takes, and that each of their locations adds besides its texts.
const (
	lateCountBytes    = 80
	lateLocationBytes = 200
)

func (l *lateCounts) add(e *appliedEntry) {
	if l.byLocation == nil {
		l.byLocation, l.levels = map[ledger.KeyedLocation][]lateCount{}, map[string]*ledger.Level{}
	}
	where := ledger.KeyedLocation{Key: string(e.RecordKey), LocationID: strings.Clone(e.LocationID)}
	if l.byLocation[where] == nil {
		l.bytes += lateLocationBytes + len(where.Key) + len(where.LocationID)
	}
	count := lateCount{countClaim: e.claim(), offset: e.Offset, nanos: e.EventTime.UnixNano()}
	l.byLocation[where] = append(l.byLocation[where], count)
	l.levels[where.Key] = &ledger.Level{}
	l.end = max(l.end, e.Offset+1)
	l.bytes += lateCountBytes
}

// addMovement adds to the counts that came after an entry and are dated before it. Those are
// next to each other in their list, so only the first and the one after the last are changed.
func (l *lateCounts) addMovement(e *ledger.Logged, locationID string, quantity int64) {
	counts := l.byLocation[ledger.KeyedLocation{Key: string(e.RecordKey), LocationID: locationID}]
	from := sort.Search(len(counts), func(i int) bool { return counts[i].offset > e.Offset })
	to := sort.Search(len(counts), func(i int) bool { return counts[i].nanos >= e.EventTime.UnixNano() })
	if from >= to {
		return
	}
	counts[from].movedMore += quantity
	if to < len(counts) {
		counts[to].movedMore -= quantity
	}
}

// checkLateCounts checks those that are waiting, and forgets them.
func (h *history) checkLateCounts(ctx context.Context) error {
	late := h.lateCounts
	if late.byLocation == nil {
		return nil
	}
	h.lateCounts = lateCounts{}
	if err := h.readMovements(ctx, &late); err != nil {
		return err
	}
	for _, counts := range late.byLocation {
		var movedAfter int64
		for _, count := range counts {
			movedAfter += count.movedMore
			at := locate(h.span.Partition, count.offset)
			if err := h.failEntry(ctx, CheckLocations, at, count.check(movedAfter)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *history) readMovements(ctx context.Context, late *lateCounts) error {
	before := h.span
	before.To = late.end
	h.total.Add(before.To - before.From)
	var e ledger.Logged
	return h.scanRecords(ctx, "checking late counts", before, func(record *kafka.Record) error {
		level := late.levels[string(record.Key)]
		if level == nil || changelog.Decode(record, &e) != nil {
			return nil
		}
		folded := h.record.fold.Next(*level, &e)
		*level = folded.Level
		if !folded.Counted {
			return nil
		}
		late.addMovement(&e, e.LocationID, e.Moved())
		if e.ToLocationID != "" {
			late.addMovement(&e, e.ToLocationID, -e.Moved())
		}
		return nil
	})
}
