package history

import (
	"bytes"
	"context"
	"slices"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// textEnd follows a text in an id's row key. No text has it, because it is not UTF-8.
const textEnd = "\xff"

// idRowKey starts with the id and then the location, so that a read can ask for either.
func idRowKey(dst []byte, id ledger.ID, scope ledger.Scope) []byte {
	dst = append(append(dst, id[:]...), scope.LocationID...)
	return append(append(dst, textEnd...), scope.Origin...)
}

func idOf(rowKey []byte) []byte { return rowKey[:len(ledger.ID{})] }

func (s *Store) addID(e *changelog.Entry) {
	id, isLine := e.ID, e.OrderID != ""
	switch {
	case isLine:
		id = orderLinesID(string(e.RecordKey), e.OrderID)
	case !e.HasEvent():
		return
	}
	rowKey := idRowKey(make([]byte, 0, 96), id, e.Scope())
	if isLine || e.IsConflict() { // it must not replace another entry under the same id
		rowKey = appendOffset(append(rowKey, textEnd...), e.Offset)
	}
	s.filling.ids.log.Add(rowKey, store.AppendNumbers(make([]byte, 0, 16), e.Offset))
}

// EntriesWithID visits the entries of the events that have an id, oldest first and with conflicts:
// those in one location or, if that is nil, all. The lines of orders are not events.
func (s *Store) EntriesWithID(
	ctx context.Context, key, eventID string, locationID *string,
	visit func(entry *ledger.Entry, offset int64) (more bool),
) error {
	offsets, err := s.offsetsWithID(ctx, ledger.NewID(key, eventID), locationID)
	if err != nil {
		return err
	}
	for _, offset := range offsets {
		entry, err := s.entryAt(key, offset)
		if err != nil || !visit(entry, offset) {
			return err
		}
	}
	return nil
}

func (s *Store) offsetsWithID(ctx context.Context, id ledger.ID, locationID *string) (offsets []int64, err error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	prefix := id[:]
	if locationID != nil {
		prefix = idRowKey(nil, id, ledger.Scope{LocationID: *locationID})
	}
	collect := func(_, value []byte) bool {
		offsets = append(offsets, new(store.Reader(value)).Number())
		return true
	}
	for _, group := range s.recentIDs(id) {
		group.newestFirst(func(rowKey, value []byte) bool {
			return !bytes.HasPrefix(rowKey, prefix) || collect(rowKey, value)
		})
	}
	err = s.db.Scan(ctx, store.RowKey(idRow, prefix), nil, collect)
	slices.Sort(offsets)
	return slices.Compact(offsets), err // a row is in memory and on disk while it is being written
}

// Knows reports whether this very event has an entry. It is cheap, because it needs no iterator.
func (s *Store) Knows(e *ledger.Event) bool {
	key := e.Key()
	id := ledger.NewID(key, e.EventID)
	wanted := idRowKey(nil, id, e.Scope())
	var found []byte
	for _, group := range s.recentIDs(id) {
		group.newestFirst(func(rowKey, value []byte) bool {
			if found == nil && bytes.Equal(rowKey, wanted) {
				found = value
			}
			return found == nil
		})
	}
	if found == nil {
		found, _ = s.db.Get(store.RowKey(idRow, wanted))
	}
	if found == nil {
		return false
	}
	entry, _ := s.entryAt(key, new(store.Reader(found)).Number())
	return entry != nil && entry.Content() == e.Content()
}
