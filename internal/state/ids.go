package state

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// An idIndex answers "has this id an entry?" with as few disk reads as it can.
//
// A filter proves that most new ids are new. And since a rewind meets old ids
// in the order in which they were accepted, that order is kept in pages: after two
// look-ups on one page, the rest of it is read ahead. A page may be out of date,
// so it only ever proves a duplicate; the id rows decide everything else.
type idIndex struct {
	filter *idFilter
	// pageCount counts those of the cuts sealed so far.
	pageCount int64
	readAhead idLog
	// recentPages holds one more than the numbers of pages that look-ups have been on.
	recentPages [16]atomic.Int64
}

const maxReadAheadRows = 4000

// The flags in an id's row.
const (
	byFormat1Flag = 1 << iota
	refusedFlag   // the reason follows the content
)

func appendSeen(row []byte, seen *ledger.Seen) []byte {
	happened := seen.Content.TimeMillis
	row = store.AppendNumbers(row,
		happened, seen.AcceptedMillis-happened, int64(seen.Source.Partition), seen.Source.Offset)
	var flags byte
	if seen.ByFormat1 {
		flags |= byFormat1Flag
	}
	if seen.Refusal == "" {
		return store.AppendText(append(row, flags), seen.Content.Fields)
	}
	row = store.AppendText(append(row, flags|refusedFlag), seen.Content.Fields)
	return store.AppendText(row, string(seen.Refusal))
}

// readSeen also returns the rest of the row, which on disk is its page's number.
func readSeen(row store.Reader) (seen ledger.Seen, rest store.Reader) {
	seen.Content.TimeMillis = row.Number()
	seen.AcceptedMillis = seen.Content.TimeMillis + row.Number()
	seen.Source.Partition = int32(row.Number())
	seen.Source.Offset = row.Number()
	flags := row.Byte()
	seen.ByFormat1 = flags&byFormat1Flag != 0
	seen.Content.Fields = row.Text()
	if flags&refusedFlag != 0 {
		seen.Refusal = ledger.Reason(row.Text())
	}
	return seen, row
}

func pageKey(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// addID needs the store's lock.
func (s *Store) addID(id ledger.ID, seen []byte) {
	s.filling.ids.Add(id[:], seen)
	s.ids.filter.add(id)
}

// FindNew calls found with the index of each id that the filter proves to be new.
// For a batch, that is far cheaper than Seen: one lock, and waits for memory that overlap.
func (s *Store) FindNew(ids []ledger.ID, found func(index int)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		s.ids.filter.warm(id)
	}
	for i, id := range ids {
		if s.ids.filter.provesNew(id) {
			found(i)
		}
	}
}

// Seen implements ledger.IDs.
func (s *Store) Seen(id ledger.ID, content ledger.Content) (ledger.Seen, bool, error) {
	if seen, found, sure := s.seenInMemory(id, content); sure {
		return seen, found, nil
	}
	value, err := s.db.GetOnce(store.RowKey(idRow, id[:]))
	if value == nil {
		return ledger.Seen{}, false, err
	}
	seen, rest := readSeen(value)
	return seen, true, s.readAhead(rest.Number())
}

func (s *Store) seenInMemory(id ledger.ID, content ledger.Content) (seen ledger.Seen, found, sure bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids.filter.provesNew(id) {
		return seen, false, true
	}
	if row := s.ids.readAhead.find(id); row != nil {
		seen, _ = readSeen(row)
		if seen.Content == content {
			return seen, true, true
		}
	}
	row := s.filling.ids.find(id)
	if row == nil && s.sealed != nil {
		row = s.sealed.ids.find(id)
	}
	if row == nil {
		return ledger.Seen{}, false, false
	}
	seen, _ = readSeen(row)
	return seen, true, true
}

// readAhead loads a page, if this is the second look-up on it lately.
func (s *Store) readAhead(page int64) error {
	recent := &s.ids.recentPages[page%int64(len(s.ids.recentPages))]
	if recent.Swap(page+1) != page+1 {
		return nil
	}
	rows, err := s.db.GetOnce(store.RowKey(pageRow, pageKey(page)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids.readAhead.Rows >= maxReadAheadRows {
		s.ids.readAhead = idLog{}
	}
	for id, value := range store.Page(rows).All() {
		s.ids.readAhead.Add(id, value)
	}
	return err
}

// rebuildFilter starts a new filter, which is used once it covers every stored id.
func (s *Store) rebuildFilter() {
	filter := newIDFilter(s.budget.Share(16))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids.filter = filter
	s.ids.readAhead = idLog{}
	for _, cut := range []*Cut{s.filling, s.sealed} {
		if cut == nil {
			continue
		}
		for _, id := range cut.ids.From(0) {
			filter.add(ledger.ID(id))
		}
	}
	s.db.Load(idRow, func(rows store.Page, last bool) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for id := range rows.All() {
			filter.add(ledger.ID(id))
		}
		filter.complete = last
		return s.ids.filter == filter
	})
}
