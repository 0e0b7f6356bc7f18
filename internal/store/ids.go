package store

import (
	"cmp"
	"encoding/binary"
	"sync/atomic"

	"github.com/stockledger/stockledger/ledger"
)

// An idIndex answers "has this id an entry?" with as few disk reads as it can.
//
// A filter proves that most new ids are new. And since a rewind meets old ids
// in the order in which they were accepted, that order is kept in pages: two
// lookups that land on one page load the rest of it ahead of time. Pages only
// ever prove a duplicate; the id rows decide everything else.
type idIndex struct {
	filter *idFilter
	// pages counts those of the cuts sealed so far.
	pages  int64
	ahead  idLog
	landed [16]atomic.Int64
}

const aheadRows = 4000

// A Seen is what a store knows of an event that has an entry.
type Seen struct {
	Content ledger.Content
	Source  ledger.Source

	acceptedMillis, page int64
}

func appendSeen(b []byte, s *Seen) []byte {
	for _, n := range [...]int64{s.Content.TimeMillis, s.acceptedMillis - s.Content.TimeMillis, s.Content.Delta, int64(s.Source.Partition), s.Source.Offset} {
		b = binary.AppendVarint(b, n)
	}
	if !s.Content.HasMin {
		return append(b, 0)
	}
	return binary.AppendVarint(append(b, 1), s.Content.Min)
}

func readSeen(r reader) (s Seen) {
	s.Content.TimeMillis = r.number()
	s.acceptedMillis = s.Content.TimeMillis + r.number()
	s.Content.Delta = r.number()
	s.Source = ledger.Source{Partition: int32(r.number()), Offset: r.number()}
	if s.Content.HasMin = r.byte() == 1; s.Content.HasMin {
		s.Content.Min = r.number()
	}
	if len(r) > 0 { // only on disk
		s.page = r.number()
	}
	return s
}

func (x *idIndex) add(c *Cut, id ledger.ID, e *ledger.Entry) {
	c.ids.add(id[:], appendSeen(make([]byte, 0, 64), &Seen{Content: e.Content(), Source: e.Source, acceptedMillis: e.AcceptedAt.UnixMilli()}))
	x.filter.add(id)
}

func pageKey(n int64) []byte { return binary.BigEndian.AppendUint64([]byte{pageRow}, uint64(n)) }

// Seen looks up the id of an event with the given content.
func (s *Store) Seen(id ledger.ID, content ledger.Content) (Seen, bool, error) {
	if seen, found, sure := s.seenInMemory(id, content); sure {
		return seen, found, nil
	}
	value, err := s.db.get(append([]byte{idRow}, id[:]...), noCache)
	if value == nil {
		return Seen{}, false, s.fail(err)
	}
	seen := readSeen(value)
	return seen, true, s.fail(s.readAhead(seen.page))
}

func (s *Store) seenInMemory(id ledger.ID, content ledger.Content) (seen Seen, found, sure bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids.filter.provesNew(id) {
		return seen, false, true
	}
	value := s.ids.ahead.find(id)
	if value != nil {
		if seen = readSeen(value); seen.Content == content {
			return seen, true, true
		}
	}
	if value = s.filling.ids.find(id); value == nil && s.sealed != nil {
		value = s.sealed.ids.find(id)
	}
	if value == nil {
		return Seen{}, false, false
	}
	return readSeen(value), true, true
}

func (s *Store) readAhead(n int64) error {
	if s.ids.landed[n%int64(len(s.ids.landed))].Swap(n+1) != n+1 {
		return nil
	}
	rows, err := s.db.get(pageKey(n), noCache)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids.ahead.rows >= aheadRows {
		s.ids.ahead = idLog{}
	}
	for id, value := range page(rows).all() {
		s.ids.ahead.add(id, value)
	}
	return err
}

// refilter starts a new filter, which is used once it covers every stored id.
// It needs the store's lock.
func (s *Store) refilter() {
	filter := &idFilter{blocks: make([][2]uint64, s.options.filterBytes()/16)}
	s.ids.filter = filter
	for _, c := range [...]*Cut{s.filling, cmp.Or(s.sealed, new(Cut))} {
		for _, id := range c.ids.from(0) {
			filter.add(ledger.ID(id))
		}
	}
	s.scan(idRow, func(rows page, last bool) bool {
		for id := range rows.all() {
			filter.add(ledger.ID(id))
		}
		filter.complete = last
		return s.ids.filter == filter
	})
}

// An idFilter is a Bloom filter of a fixed size that touches one cache line for
// an id, using the id's own bits as its hashes. When it is crowded it proves
// less, and more lookups go to LevelDB. The store's lock guards it.
type idFilter struct {
	blocks   [][2]uint64
	complete bool
}

func (f *idFilter) block(id ledger.ID) *[2]uint64 {
	return &f.blocks[uint64(binary.LittleEndian.Uint32(id[:]))*uint64(len(f.blocks))>>32]
}

func mask(b []byte) uint64 { return 1<<(b[0]&63) | 1<<(b[1]&63) | 1<<(b[2]&63) | 1<<(b[3]&63) }

func (f *idFilter) add(id ledger.ID) {
	block := f.block(id)
	block[0] |= mask(id[8:])
	block[1] |= mask(id[12:])
}

func (f *idFilter) provesNew(id ledger.ID) bool {
	block := f.block(id)
	return f.complete && mask(id[8:])&^block[0]|mask(id[12:])&^block[1] != 0
}
