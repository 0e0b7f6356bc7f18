package store

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"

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
	cancel context.CancelFunc
	scan   sync.WaitGroup

	pages  int64  // closed so far, and so the number of the open one
	page   []byte // the open page
	ahead  map[ledger.ID]ledger.Source
	landed [16]atomic.Int64
}

// A page is the last acceptance time, and then a print and a source per id.
const (
	pageHeader = 8
	pageItem   = 16 + 4 + 8
	pageItems  = 256
	aheadItems = 16 * pageItems
)

// A Seen is what a store knows of an event that has an entry.
type Seen struct {
	Content ledger.Content
	Source  ledger.Source

	acceptedMillis, page int64
}

func appendSeen(b []byte, s *Seen) []byte {
	for _, n := range [...]int64{s.Content.TimeMillis, s.acceptedMillis - s.Content.TimeMillis, s.Content.Delta, int64(s.Source.Partition), s.Source.Offset, s.page} {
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
	s.page = r.number()
	if s.Content.HasMin = r.byte() == 1; s.Content.HasMin {
		s.Content.Min = r.number()
	}
	return s
}

// fingerprint stands for an id together with its content.
func fingerprint(id ledger.ID, c ledger.Content) ledger.ID {
	binary.LittleEndian.PutUint64(id[8:], binary.LittleEndian.Uint64(id[8:])^ContentHash(c))
	return id
}

// ContentHash tells apart the contents of one id.
func ContentHash(c ledger.Content) uint64 {
	var b [25]byte
	binary.LittleEndian.PutUint64(b[0:], uint64(c.Delta))
	binary.LittleEndian.PutUint64(b[8:], uint64(c.TimeMillis))
	binary.LittleEndian.PutUint64(b[16:], uint64(c.Min))
	if c.HasMin {
		b[24] = 1
	}
	return xxhash.Sum64(b[:])
}

func (x *idIndex) add(c *Cut, id ledger.ID, e *ledger.Entry) {
	seen := Seen{e.Content(), e.Source, e.AcceptedAt.UnixMilli(), x.pages}
	start := len(c.bytes)
	c.bytes = append(append(c.bytes, idRow), id[:]...)
	c.bytes = appendSeen(c.bytes, &seen)
	c.finishRow(start, 1+len(id))
	x.filter.add(id)

	if len(x.page) == 0 {
		x.page = append(x.page, make([]byte, pageHeader)...)
	}
	binary.LittleEndian.PutUint64(x.page, uint64(seen.acceptedMillis))
	mark := fingerprint(id, seen.Content)
	x.page = binary.LittleEndian.AppendUint32(append(x.page, mark[:]...), uint32(e.Source.Partition))
	x.page = binary.LittleEndian.AppendUint64(x.page, uint64(e.Source.Offset))
	if len(x.page) == pageHeader+pageItems*pageItem {
		x.closePage(c)
	}
}

func pageKey(n int64) []byte { return binary.BigEndian.AppendUint64([]byte{pageRow}, uint64(n)) }

func (x *idIndex) closePage(c *Cut) {
	if len(x.page) == 0 {
		return
	}
	start, key := len(c.bytes), pageKey(x.pages)
	c.bytes = append(append(c.bytes, key...), x.page...)
	c.finishRow(start, len(key))
	x.page, x.pages = x.page[:0], x.pages+1
}

// Seen looks up the id of an event with the given content.
func (s *Store) Seen(id ledger.ID, content ledger.Content) (Seen, bool, error) {
	if seen, found, sure := s.seenInMemory(id, content); sure {
		return seen, found, nil
	}
	value, err := s.db.get(append([]byte{idRow}, id[:]...))
	if value == nil {
		return Seen{}, false, s.fail(err)
	}
	seen := readSeen(value)
	return seen, true, s.fail(s.readAhead(seen.page))
}

func (s *Store) seenInMemory(id ledger.ID, content ledger.Content) (seen Seen, found, sure bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if source, ok := s.ids.ahead[fingerprint(id, content)]; ok {
		return Seen{Content: content, Source: source}, true, true
	}
	if s.ids.filter.provesNew(id) {
		return seen, false, true
	}
	for _, c := range [...]*Cut{s.filling, s.sealed} {
		if at, ok := c.index()[id]; ok {
			return readSeen(c.bytes[at:]), true, true
		}
	}
	return seen, false, false
}

var noCache = &opt.ReadOptions{DontFillCache: true}

func (s *Store) readAhead(page int64) error {
	if s.ids.landed[page%int64(len(s.ids.landed))].Swap(page+1) != page+1 {
		return nil
	}
	value, err := s.db.get(pageKey(page))
	if value == nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.ids.ahead) >= aheadItems {
		clear(s.ids.ahead)
	}
	for item := value[pageHeader:]; len(item) > 0; item = item[pageItem:] {
		s.ids.ahead[ledger.ID(item)] = ledger.Source{
			Partition: int32(binary.LittleEndian.Uint32(item[16:])), Offset: int64(binary.LittleEndian.Uint64(item[20:])),
		}
	}
	return nil
}

// refilter starts a new filter, which is used once it covers every stored id.
func (s *Store) refilter() {
	s.ids.stopScan()
	filter := &idFilter{words: make([][2]uint64, s.options.share(16)/16)}
	s.mu.Lock()
	s.ids.filter = filter
	for _, c := range [...]*Cut{s.filling, s.sealed} {
		for id := range c.index() {
			filter.add(id)
		}
	}
	s.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	s.ids.cancel = cancel
	rows := s.db.NewIterator(util.BytesPrefix([]byte{idRow}), noCache)
	s.ids.scan.Go(func() {
		defer rows.Release()
		ids := make([]ledger.ID, 0, 1024)
		for more := true; more && ctx.Err() == nil; ids = ids[:0] {
			for len(ids) < cap(ids) && more {
				if more = rows.Next(); more {
					ids = append(ids, ledger.ID(rows.Key()[1:]))
				}
			}
			err := s.fail(s.db.explain(rows.Error()))
			s.mu.Lock()
			for _, id := range ids {
				filter.add(id)
			}
			filter.complete = !more && err == nil
			s.mu.Unlock()
		}
	})
}

func (x *idIndex) stopScan() {
	if x.cancel != nil {
		x.cancel()
		x.scan.Wait()
	}
}

// An idFilter is a Bloom filter of a fixed size that touches one cache line for
// an id, using the id's own bits as its hashes. When it is crowded it proves
// less, and more lookups go to LevelDB. The store's lock guards it.
type idFilter struct {
	words    [][2]uint64
	complete bool
}

func (f *idFilter) locate(id ledger.ID) (words *[2]uint64, masks [2]uint64) {
	for i, b := range id[8:] {
		masks[i&1] |= 1 << (b & 63)
	}
	return &f.words[uint64(binary.LittleEndian.Uint32(id[:]))*uint64(len(f.words))>>32], masks
}

func (f *idFilter) add(id ledger.ID) {
	words, masks := f.locate(id)
	words[0] |= masks[0]
	words[1] |= masks[1]
}

func (f *idFilter) provesNew(id ledger.ID) bool {
	words, masks := f.locate(id)
	return f.complete && (words[0]&masks[0] != masks[0] || words[1]&masks[1] != masks[1])
}
