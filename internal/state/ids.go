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
	filter *store.Filter
	// pageCount counts those of the cuts sealed so far.
	pageCount int64
	readAhead idLog
	// recentPages holds one more than the numbers of pages that look-ups have been on.
	recentPages [16]atomic.Int64
}

const maxReadAheadRows = 4000

func pageKey(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// An idWriter is a store as a ledger.IDStore, which only its own folding may use.
type idWriter struct{ *Store }

func (s idWriter) SetSeen(id ledger.ID, seen ledger.Seen) {
	row := appendSeen(make([]byte, 0, 96), &seen)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling.ids.Add(id[:], row)
	s.ids.filter.Add(id)
}

// FindNew calls found with the index of each id that the filter proves to be new.
// For a batch, that is far cheaper than Seen: one lock, and waits for memory that overlap.
func (s *Store) FindNew(ids []ledger.ID, found func(index int)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		s.ids.filter.Warm(id)
	}
	for i, id := range ids {
		if s.ids.filter.ProvesNew(id) {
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
	if s.ids.filter.ProvesNew(id) {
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
	filter := store.NewFilter(s.budget.Share(16))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids.filter = filter
	s.ids.readAhead = idLog{}
	for _, c := range []*cut{s.filling, s.sealed} {
		if c == nil {
			continue
		}
		for _, id := range c.ids.From(0) {
			filter.Add(ledger.ID(id))
		}
	}
	s.db.Load(idRow, func(rows store.Page, last bool) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for id := range rows.All() {
			filter.Add(ledger.ID(id))
		}
		filter.Complete = last
		return s.ids.filter == filter
	})
}
