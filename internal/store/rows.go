package store

import (
	"bytes"
	"encoding/binary"
	"iter"
	"runtime"
	"slices"
)

// A Page is rows, each with the lengths of its key and its value in front.
type Page []byte

// PageBytes is the size of a page of a RowLog, unless one row needs more.
const PageBytes = 8 << 10

// Add appends a row.
func (p Page) Add(key, value []byte) Page {
	p = binary.AppendUvarint(binary.AppendUvarint(p, uint64(len(key))), uint64(len(value)))
	return append(append(p, key...), value...)
}

// First splits the first row off.
func (p Page) First() (key, value []byte, rest Page) {
	keyLen, a := binary.Uvarint(p)
	valueLen, b := binary.Uvarint(p[a:])
	p = p[a+b:]
	return p[:keyLen], p[keyLen:][:valueLen:valueLen], p[keyLen+valueLen:]
}

// All yields every row.
func (p Page) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := p; len(rest) > 0; {
			var key, value []byte
			key, value, rest = rest.First()
			if !yield(key, value) {
				return
			}
		}
	}
}

// A RowLog holds rows of one kind in memory, in the order of their coming. A
// row's place is its page times PageBytes, plus its start in that page.
type RowLog struct {
	Pages []Page
	Rows  int
}

// Add copies a row in.
func (l *RowLog) Add(key, value []byte) {
	size := 2*binary.MaxVarintLen32 + len(key) + len(value)
	if n := len(l.Pages); n == 0 || len(l.Pages[n-1])+size > PageBytes {
		l.Pages = append(l.Pages, make(Page, 0, max(size, PageBytes)))
	}
	last := &l.Pages[len(l.Pages)-1]
	*last = last.Add(key, value)
	l.Rows++
}

// At returns the row at a place.
func (l *RowLog) At(place uint32) (key, value []byte) {
	key, value, _ = l.Pages[place/PageBytes][place%PageBytes:].First()
	return key, value
}

// From yields the place and the key of each row from a place on.
func (l *RowLog) From(place uint32) iter.Seq2[uint32, []byte] {
	return func(yield func(uint32, []byte) bool) {
		for n, start := int(place/PageBytes), place%PageBytes; n < len(l.Pages); n, start = n+1, 0 {
			for rest := l.Pages[n][start:]; len(rest) > 0; {
				key, _, next := rest.First()
				if !yield(uint32(n*PageBytes+len(l.Pages[n])-len(rest)), key) {
					return
				}
				rest = next
			}
		}
	}
}

// A Row is one row of a RowLog.
type Row struct {
	Place      uint32
	Key, Value []byte
}

// Descending yields the rows from the last key to the first, which spares
// LevelDB's skip list nearly all of its search.
func (l *RowLog) Descending() iter.Seq[Row] {
	order := make([]uint64, 0, l.Rows)
	keys := make([][]byte, 0, l.Rows)
	for place, key := range l.From(0) {
		order = append(order, uint64(len(keys))<<32|uint64(place))
		keys = append(keys, key)
	}
	slices.SortFunc(order, func(a, b uint64) int { return bytes.Compare(keys[b>>32], keys[a>>32]) })
	return l.inOrder(order)
}

// DescendingByHash is a quicker Descending for keys that start with a hash. It
// compares only their first bytes. Rows with one key keep their order.
func (l *RowLog) DescendingByHash() iter.Seq[Row] { return l.DescendingByPrefix(4) }

// DescendingByPrefix compares only the first bytes of keys, at most four. Rows with
// one prefix keep their order. No key may be shorter than four bytes.
func (l *RowLog) DescendingByPrefix(length int) iter.Seq[Row] {
	ignoredBits := 32 - 8*length
	order := make([]uint64, 0, l.Rows)
	for place, key := range l.From(0) {
		prefix := binary.BigEndian.Uint32(key) >> ignoredBits
		order = append(order, uint64(^prefix)<<32|uint64(place))
	}
	return l.inOrder(sortByHighHalf(order))
}

// sortByHighHalf is a stable radix sort, several times as quick as slices.Sort.
func sortByHighHalf(numbers []uint64) []uint64 {
	sorted := make([]uint64, len(numbers))
	for shift := 32; shift < 64; shift += 8 {
		var next [256]int // for each digit, where its next number goes
		for _, n := range numbers {
			next[byte(n>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit] = start
			start += count
		}
		for _, n := range numbers {
			digit := byte(n >> shift)
			sorted[next[digit]] = n
			next[digit]++
		}
		numbers, sorted = sorted, numbers
	}
	return numbers
}

// inOrder yields the rows whose places are the low halves of the given numbers.
// It touches several before it reads any, so that the waits for memory overlap.
func (l *RowLog) inOrder(order []uint64) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var rows [32]Row
		var firstBytes [len(rows)]byte
		for some := range slices.Chunk(order, len(rows)) {
			for i, number := range some {
				firstBytes[i] = l.Pages[uint32(number)/PageBytes][uint32(number)%PageBytes]
			}
			runtime.KeepAlive(&firstBytes)
			for i, number := range some {
				rows[i].Place = uint32(number)
				rows[i].Key, rows[i].Value = l.At(rows[i].Place)
			}
			for _, row := range rows[:len(some)] {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// Bytes is the memory that the rows take.
func (l *RowLog) Bytes() int { return len(l.Pages) * PageBytes }

// A Reader takes values off the front of a row, which LevelDB has checksummed.
type Reader []byte

// Byte takes one byte.
func (r *Reader) Byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

// Number takes a varint.
func (r *Reader) Number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

// Text takes what AppendText wrote.
func (r *Reader) Text() string {
	n := r.Number()
	s := string((*r)[:n])
	*r = (*r)[n:]
	return s
}

// AppendText appends a text after its length.
func AppendText(row []byte, text string) []byte {
	return append(binary.AppendVarint(row, int64(len(text))), text...)
}

// AppendNumbers appends each number as a varint.
func AppendNumbers(row []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		row = binary.AppendVarint(row, n)
	}
	return row
}

// RowKey returns a key in a database. Its first byte says what kind of row it is.
func RowKey[Key string | []byte](kind byte, key Key) []byte {
	return append(append(make([]byte, 0, 1+len(key)), kind), key...)
}
