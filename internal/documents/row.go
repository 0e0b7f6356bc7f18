package documents

import (
	"encoding/binary"
	"math"

	"github.com/klauspost/compress/snappy"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does, or the terms that a view lists documents under.
const layout = store.Layout("documents-7")

// The kinds of row, besides the positions and the starts. LevelDB's work goes by the
// number of rows, so a document has only its key's row to itself, and shares the others.
const (
	blockRow   = 'b' // the first document's record → page of record → store.AppendRecord
	keyRow     = 'k' // key's hash → address
	repeatRow  = 'r' // a document's record → the latest record that repeats its key
	postingRow = 't' // bucket, the first posting's place → page of posting → label
)

// fullPageBytes ends a shared row, all of which is unpacked to read any part.
const fullPageBytes = 16 << 10

// pack compresses a page once, so that each of LevelDB's compactions has less to copy.
func pack(buffer []byte, page store.Page) []byte { return snappy.Encode(buffer[:cap(buffer)], page) }

func (s *Store) unpack(buffer, packed []byte) (store.Page, error) {
	page, err := snappy.Decode(buffer[:cap(buffer)], packed)
	return page, s.db.Fail(err)
}

type keyHash = ledger.ID

func hashKey(key string) keyHash { return ledger.NewID(key, "") }

// A record is a partition and an offset in the topic.
type record [recordBytes]byte

const (
	partitionBytes = 4
	recordBytes    = partitionBytes + 8
)

func recordAt(partition int32, offset int64) (r record) {
	binary.BigEndian.PutUint32(r[:], uint32(partition))
	binary.BigEndian.PutUint64(r[partitionBytes:], uint64(offset))
	return r
}

func (r record) partition() int32 { return int32(binary.BigEndian.Uint32(r[:])) }
func (r record) offset() int64    { return int64(binary.BigEndian.Uint64(r[partitionBytes:])) }

// An address says where a document's value is.
type address struct{ record, block record }

func (a address) appendTo(dst []byte) []byte {
	offset := a.record.offset()
	return store.AppendNumbers(dst, int64(a.record.partition()), offset, offset-a.block.offset())
}

func cutAddress(row []byte) (at address, rest []byte) {
	stored := store.Reader(row)
	partition := int32(stored.Number())
	offset := stored.Number()
	blockOffset := offset - stored.Number()
	return address{record: recordAt(partition, offset), block: recordAt(partition, blockOffset)}, stored
}

// A place is a document's time descending, its offset descending and its
// partition, so places sort newest first.
type place [placeBytes]byte

const placeBytes = 8 + 8 + 4

func placeOf(document *Document, partition int32) (p place) {
	binary.BigEndian.PutUint64(p[:], uint64(math.MaxInt64-document.Time.UnixNano()))
	binary.BigEndian.PutUint64(p[8:], uint64(math.MaxInt64-document.Record.Offset))
	binary.BigEndian.PutUint32(p[16:], uint32(partition))
	return p
}

// A newDocument is the first record of its key, on its way to the disk.
type newDocument struct {
	*Document
	key     keyHash
	place   place
	address address
}
