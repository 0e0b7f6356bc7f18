package store

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// A page is rows, each with the lengths of its key and its value in front.
type page []byte

const pageBytes = 8 << 10

func (p page) add(key, value []byte) page {
	p = binary.AppendUvarint(binary.AppendUvarint(p, uint64(len(key))), uint64(len(value)))
	return append(append(p, key...), value...)
}

func (p page) first() (key, value []byte, rest page) {
	keyLen, a := binary.Uvarint(p)
	valueLen, b := binary.Uvarint(p[a:])
	p = p[a+b:]
	return p[:keyLen], p[keyLen:][:valueLen:valueLen], p[keyLen+valueLen:]
}

func (p page) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := p; len(rest) > 0; {
			var key, value []byte
			if key, value, rest = rest.first(); !yield(key, value) {
				return
			}
		}
	}
}

// A rowLog holds rows of one kind in memory, in the order of their coming. A
// row's place is its page times pageBytes, plus its start in that page.
type rowLog struct {
	pages []page
	rows  int
}

func (l *rowLog) add(key, value []byte) {
	size := 2*binary.MaxVarintLen32 + len(key) + len(value)
	if n := len(l.pages); n == 0 || len(l.pages[n-1])+size > pageBytes {
		l.pages = append(l.pages, make(page, 0, max(size, pageBytes)))
	}
	last := &l.pages[len(l.pages)-1]
	*last = last.add(key, value)
	l.rows++
}

func (l *rowLog) at(place uint32) (key, value []byte) {
	key, value, _ = l.pages[place/pageBytes][place%pageBytes:].first()
	return key, value
}

// from yields the place and the key of each row from a place on.
func (l *rowLog) from(place uint32) iter.Seq2[uint32, []byte] {
	return func(yield func(uint32, []byte) bool) {
		for n, start := int(place/pageBytes), place%pageBytes; n < len(l.pages); n, start = n+1, 0 {
			for rest := l.pages[n][start:]; len(rest) > 0; {
				key, _, next := rest.first()
				if !yield(uint32(n*pageBytes+len(l.pages[n])-len(rest)), key) {
					return
				}
				rest = next
			}
		}
	}
}

// descending returns the rows' places, in the low half of each number, with the
// last key first. Keys that start with a hash are ordered by its first bytes
// only. Rows with one key keep their order.
func (l *rowLog) descending(hashed bool) []uint64 {
	order := make([]uint64, 0, l.rows)
	if hashed {
		for place, key := range l.from(0) {
			order = append(order, uint64(^binary.BigEndian.Uint32(key))<<32|uint64(place))
		}
		slices.Sort(order)
		return order
	}
	keys := make([][]byte, 0, l.rows)
	for place, key := range l.from(0) {
		order = append(order, uint64(len(keys))<<32|uint64(place))
		keys = append(keys, key)
	}
	slices.SortFunc(order, func(a, b uint64) int { return bytes.Compare(keys[b>>32], keys[a>>32]) })
	return order
}

// each yields the key and the value at each place. It finds several at a time,
// so that the waits for memory overlap.
func (l *rowLog) each(places []uint64) iter.Seq2[uint32, [2][]byte] {
	return func(yield func(uint32, [2][]byte) bool) {
		var rows [32][2][]byte
		for some := range slices.Chunk(places, len(rows)) {
			for i, place := range some {
				rows[i][0], rows[i][1] = l.at(uint32(place))
			}
			for i, place := range some {
				if !yield(uint32(place), rows[i]) {
					return
				}
			}
		}
	}
}

// An idLog is a rowLog of ids that can be searched. Its index holds no ids, only
// their places, and is filled only by a search, which a restore never makes.
type idLog struct {
	rowLog
	// slots is a hash table of places plus one. It covers the first indexed
	// rows, of which the last is at last.
	slots   []uint32
	indexed int
	last    uint32
}

const idSlotBytes = 12 // on average

// scatter keeps a producer from choosing ids that crowd into one part of a table.
var scatter = rand.Uint64() | 1

func (l *idLog) home(id []byte) int {
	return int(binary.LittleEndian.Uint64(id) * scatter >> (64 - bits.TrailingZeros(uint(len(l.slots)))))
}

func (l *idLog) index() {
	if 2*l.rows > len(l.slots) {
		l.slots, l.indexed, l.last = make([]uint32, 1<<bits.Len(uint(2*l.rows))), 0, 0
	}
	for place, id := range l.from(l.last) {
		if l.indexed > 0 && place == l.last {
			continue
		}
		i := l.home(id)
		for l.slots[i] != 0 {
			i = (i + 1) & (len(l.slots) - 1)
		}
		l.slots[i], l.last = place+1, place
		l.indexed++
	}
}

// find returns the value of an id's latest row, or nil.
func (l *idLog) find(id ledger.ID) (latest []byte) {
	if l.rows == 0 {
		return nil
	}
	if l.indexed < l.rows {
		l.index()
	}
	for i := l.home(id[:]); l.slots[i] != 0; i = (i + 1) & (len(l.slots) - 1) {
		if key, value := l.at(l.slots[i] - 1); ledger.ID(key) == id {
			latest = value
		}
	}
	return latest
}

// A reader takes values off the front of a row, which LevelDB has checksummed.
type reader []byte

func (r *reader) byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

func (r *reader) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) text() string {
	n := r.number()
	s := string((*r)[:n])
	*r = (*r)[n:]
	return s
}
