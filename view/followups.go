package view

import (
	"context"
	"math"
	"slices"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// followUps returns the applied entries that act on the events with an id, oldest first. first is the entry of the
// earliest of those events. Of more than DefaultLimit it returns the latest, and reports that there are more.
func (v *View) followUps(
	ctx context.Context, q EventQuery, first *ledger.Entry,
) (entries []ledger.Entry, more bool, err error) {
	key := first.Key()
	visit := func(row *history.Row) bool {
		if row.Seq <= first.Seq {
			return false
		}
		// Most rows show that they act on no other event without being decoded.
		if row.Cause != ledger.ByReversal && row.Cause != ledger.ByHold && row.HeldChange == 0 {
			return true
		}
		entry := row.Entry(key)
		if !entry.ActsOn(q.EventID) || !q.Overlaps(entry.Scope()) {
			return true
		}
		more = len(entries) == DefaultLimit
		if !more {
			entries = append(entries, entry)
		}
		return !more
	}
	err = v.readKey(key, func(s *history.Store) error { return s.Scan(ctx, key, math.MaxInt64, visit) })
	slices.Reverse(entries)
	return entries, more, err
}
