package history

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// Scan visits a key's entries from an offset downwards, until visit returns false or ctx ends.
func (s *Store) Scan(ctx context.Context, key string, offset int64, visit func(*Row) (more bool)) error {
	if err := cmp.Or(s.Err(), context.Cause(ctx)); err != nil {
		return err
	}
	var row Row
	// The disk may by now have rows that were found in memory, so each row lowers the offset.
	visitRow := func(rowKey, value []byte) bool {
		at := offsetOf(rowKey)
		if at > offset {
			return true
		}
		offset = at - 1
		row.read(at, value)
		return visit(&row)
	}
	for _, group := range s.recentEntries(key) {
		if !group.newestFirst(visitRow) {
			return nil
		}
	}
	if offset < 0 {
		return nil
	}
	return s.db.Scan(ctx, store.RowKey(entryRow, key+keyEnd), appendOffset(nil, offset), visitRow)
}

// Movements yields a key's applied entries. Each loop over them gets the same
// ones, whatever is folded meanwhile. If a loop is cut short by an error, it sets err.
func (s *Store) Movements(ctx context.Context, key string, err *error) iter.Seq[ledger.Movement] {
	s.changing.Lock()
	offset := s.Checkpoint().Position - 1
	s.changing.Unlock()
	return func(yield func(ledger.Movement) bool) {
		scanErr := s.Scan(ctx, key, offset, func(row *Row) bool { return !row.IsApplied() || yield(row.Movement) })
		if scanErr != nil {
			*err = scanErr
		}
	}
}

// entryAt returns a key's entry at an offset. The store must have it.
func (s *Store) entryAt(key string, offset int64) (*ledger.Entry, error) {
	var value []byte
	for _, group := range s.recentEntries(key) {
		if found := group.entryAt(offset); found != nil {
			value = found
		}
	}
	if value == nil {
		var err error
		value, err = s.db.GetOnce(entryRowKey([]byte{entryRow}, key, offset))
		if value == nil {
			return nil, s.db.Damaged(err, "an id leads to no entry")
		}
	}
	var row Row
	row.read(offset, value)
	return new(row.Entry(key)), nil
}

// entryAt returns the value of the entry at an offset, or nil if the group lacks it.
func (g recentGroup) entryAt(offset int64) []byte {
	i, found := slices.BinarySearchFunc(g.places, offset, func(place uint32, offset int64) int {
		rowKey, _ := g.log.At(place)
		return cmp.Compare(offsetOf(rowKey), offset)
	})
	if !found {
		return nil
	}
	_, value := g.log.At(g.places[i])
	return value
}
