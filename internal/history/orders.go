package history

import (
	"context"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// orderLinesID is what a key's entries for one order are indexed under. No event's id starts with textEnd.
func orderLinesID(key, orderID string) ledger.ID { return ledger.NewID(key, textEnd+orderID) }

// EntriesOfLine returns the entries of one line of an order, oldest first. Of more than limit
// it returns the first and the latest, and reports that it has left out some between.
func (s *Store) EntriesOfLine(
	ctx context.Context, orderID string, line ledger.OrderLine, limit int,
) (entries []ledger.Entry, isCut bool, err error) {
	key := line.Key()
	offsets, err := s.offsetsWithID(ctx, orderLinesID(key, orderID), &line.LocationID)
	if err != nil {
		return nil, false, err
	}
	excess := len(offsets) - limit
	if excess > 0 {
		offsets = slices.Delete(offsets, 1, 1+excess)
	}
	entries = make([]ledger.Entry, len(offsets))
	for i, offset := range offsets {
		entry, err := s.entryAt(key, offset)
		if err != nil {
			return nil, false, err
		}
		entries[i] = *entry
	}
	return entries, excess > 0, nil
}
