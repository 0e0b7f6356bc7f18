package store

import (
	"encoding/binary"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/stockledger/stockledger/ledger"
)

const (
	documentRow = 'd' // record key → value
	termRow     = 't' // term's hash, time descending, record key → label
)

// Documents is a copy of a topic of keyed documents, listed newest first under
// search terms. Of several records with one key, the first counts.
type Documents struct {
	db database

	mu        sync.Mutex
	positions map[int32]int64
	batch     leveldb.Batch
	unwritten map[string]bool
}

// A Document is one record and how to find it.
type Document struct {
	Key   string
	Value []byte
	Time  time.Time
	// Terms are the lists that it is in. Label lets a listing skip it unread.
	Terms []string
	Label string
}

// OpenDocuments opens the copy of a topic. With fresh, it starts empty.
func (d *Dir) OpenDocuments(name string, partitions int32, fresh bool) (*Documents, error) {
	if fresh {
		if err := d.discard(name); err != nil {
			return nil, err
		}
	}
	db, err := d.openDatabase(name, tuning(2<<20, 16, 2<<20, 64))
	if err != nil {
		return nil, err
	}
	docs := &Documents{db: db, positions: map[int32]int64{}, unwritten: map[string]bool{}}
	for p := range partitions {
		if docs.positions[p], err = db.number(partitionKey(p)); err != nil {
			_ = db.Close()
			return nil, err
		}
	}
	return docs, nil
}

func partitionKey(p int32) []byte { return strconv.AppendInt([]byte("#position-"), int64(p), 10) }

func termKey(term string) []byte {
	hash := ledger.NewID(term, "")
	return append([]byte{termRow}, hash[:]...)
}

// Position is the offset that the copy needs next in a partition.
func (d *Documents) Position(partition int32) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.positions[partition]
}

// Add stores a document and reports whether it is new. It can be read after
// the next Advance.
func (d *Documents) Add(doc Document) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := rowKey(documentRow, doc.Key)
	if has, err := d.db.Has(key, nil); has || err != nil || d.unwritten[doc.Key] {
		return false, d.db.explain(err)
	}
	d.unwritten[doc.Key] = true
	d.batch.Put(key, doc.Value)
	for _, term := range doc.Terms {
		d.batch.Put(append(binary.BigEndian.AppendUint64(termKey(term), uint64(math.MaxInt64-doc.Time.UnixNano())), doc.Key...), []byte(doc.Label))
	}
	return true, nil
}

// Advance writes what was added, with a partition's new position.
func (d *Documents) Advance(partition int32, position int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.batch.Put(partitionKey(partition), binary.AppendVarint(nil, position))
	if err := d.db.Write(&d.batch, nil); err != nil {
		return d.db.explain(err)
	}
	d.positions[partition], d.batch = position, leveldb.Batch{}
	clear(d.unwritten)
	return nil
}

// Get returns a document's value, or nil if there is none.
func (d *Documents) Get(key string) ([]byte, error) { return d.db.get(rowKey(documentRow, key), nil) }

// maxPageBytes ends a page of large documents early.
const maxPageBytes = 4 << 20

// List returns up to limit of a term's documents from a cursor on, and the
// cursor of the rest, if any. A label that is not empty must match.
func (d *Documents) List(term, label, cursor string, limit int) (values [][]byte, next string, err error) {
	prefix := termKey(term)
	keys := util.BytesPrefix(prefix)
	keys.Start = append(termKey(term), cursor...)
	rows := d.db.NewIterator(keys, nil)
	defer rows.Release()
	for size := 0; rows.Next(); {
		if label != "" && string(rows.Value()) != label {
			continue
		}
		place := rows.Key()[len(prefix):]
		if len(values) == limit || size > maxPageBytes {
			return values, string(place), nil
		}
		value, err := d.Get(string(place[8:]))
		if err != nil {
			return nil, "", err
		}
		values, size = append(values, value), size+len(value)
	}
	return values, "", d.db.explain(rows.Error())
}

// Close closes the copy.
func (d *Documents) Close() error { return d.db.explain(d.db.Close()) }
