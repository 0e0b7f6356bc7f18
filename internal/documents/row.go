package documents

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("documents-3")

// The kinds of row, besides the positions and the starts. A document's place is its
// time descending, its offset descending and its partition, so places sort newest first.
const (
	documentRow = 'd' // place → row
	keyRow      = 'k' // key's hash → place
	termRow     = 't' // term's hash, place → label
)

const (
	placeBytes    = 8 + 8 + 4
	termHashBytes = 8
)

type keyHash = ledger.ID

func hashKey(key string) keyHash { return ledger.NewID(key, "") }

func appendTermHash(dst []byte, term string) []byte {
	hash := ledger.NewID(term, "")
	return append(dst, hash[:termHashBytes]...)
}

// A row is a stored document, with all that it takes to delete its other rows.
type row struct {
	place [placeBytes]byte
	// lastPartition and lastOffset are those of the key's latest record. The document expires with that one.
	lastPartition int32
	lastOffset    int64
	key           keyHash
	termHashes    []byte
	label         []byte
	value         []byte
	// unstored is the document of a row that is new.
	unstored *Document
}

func newRow(document *Document, key keyHash, partition int32) *row {
	r := &row{key: key, value: document.Value, unstored: document}
	r.label = append([]byte{}, document.Label...) // never nil, which would delete its rows
	binary.BigEndian.PutUint64(r.place[:], uint64(math.MaxInt64-document.Time.UnixNano()))
	binary.BigEndian.PutUint64(r.place[8:], uint64(math.MaxInt64-document.Offset))
	binary.BigEndian.PutUint32(r.place[16:], uint32(partition))
	r.termHashes = make([]byte, 0, termHashBytes*len(document.Terms))
	for _, term := range document.Terms {
		r.termHashes = appendTermHash(r.termHashes, term)
	}
	return r
}

func (r *row) appendTo(dst []byte) []byte {
	dst = store.AppendNumbers(dst, int64(r.lastPartition), r.lastOffset, int64(len(r.termHashes)), int64(len(r.label)))
	dst = append(dst, r.key[:]...)
	dst = append(dst, r.termHashes...)
	dst = append(dst, r.label...)
	return append(dst, r.value...)
}

// readRow returns a row that shares the memory of stored.
func readRow(place []byte, stored store.Reader) *row {
	r := &row{place: [placeBytes]byte(place)}
	r.lastPartition = int32(stored.Number())
	r.lastOffset = stored.Number()
	termsLength := stored.Number()
	labelLength := stored.Number()
	r.key, stored = keyHash(stored), stored[len(r.key):]
	r.termHashes, stored = stored[:termsLength], stored[termsLength:]
	r.label, r.value = stored[:labelLength], stored[labelLength:]
	return r
}

// putRows writes documents, and indexes the new ones. It writes each kind of row
// from the last key to the first, which spares LevelDB's skip list most of its search.
func putRows(w *store.Write, rows []*row) {
	var keys, terms store.RowLog
	var buffer []byte
	for _, r := range rows {
		buffer = r.appendTo(buffer[:0])
		w.Put(documentRow, r.place[:], buffer)
		if r.unstored == nil {
			continue
		}
		keys.Add(r.key[:], r.place[:])
		for hash := range slices.Chunk(r.termHashes, termHashBytes) {
			buffer = append(append(buffer[:0], hash...), r.place[:]...)
			terms.Add(buffer, r.label)
		}
	}
	for key := range keys.DescendingByHash() {
		w.Put(keyRow, key.Key, key.Value)
	}
	for term := range terms.DescendingByHash() {
		w.Put(termRow, term.Key, term.Value)
	}
}

func (r *row) delete(w *store.Write) {
	w.Put(documentRow, r.place[:], nil)
	w.Put(keyRow, r.key[:], nil)
	for hash := range slices.Chunk(r.termHashes, termHashBytes) {
		w.Put(termRow, slices.Concat(hash, r.place[:]), nil)
	}
}
