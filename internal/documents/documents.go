// Package documents is a view's store for a topic of keyed documents, such as
// rejections. It lists them newest first under search terms.
package documents

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/stockledger/stockledger/internal/store"
)

// A Store is the copy of a whole topic. Of several records with one key, the first counts.
type Store struct {
	db        *store.DB
	positions []atomic.Int64

	// changing is held to change rows.
	changing sync.Mutex
	// keys has every stored key's hash, and so spares most new keys a look-up.
	keys *bloom.BloomFilter
	// starts are the offsets below which Expire has left nothing.
	starts []int64
}

// A Document is one record and how to find it.
type Document struct {
	Offset int64
	Key    string
	Value  []byte
	Time   time.Time
	// Terms are the lists that it is in, besides that of all documents.
	Terms []string
	// Label lets a listing skip it unread.
	Label string
}

// Open opens a store by name. Its caches are sized for a process with that much memory.
func Open(ctx context.Context, dir *store.Dir, name string, partitions int32, memory int) (*Store, error) {
	tableBytes := min(memory/32, store.MaxCutBytes)
	tuning := store.Tuning{TableBytes: tableBytes, MergeAt: 16, BlockCacheBytes: tableBytes / 2, OpenFiles: 128}
	db, err := dir.Open(name, layout, tuning)
	if err != nil {
		return nil, err
	}
	const filterHashes = 4
	filterBits := 8 * uint(tableBytes/2)
	s := &Store{
		db:        db,
		positions: make([]atomic.Int64, partitions),
		keys:      bloom.New(filterBits, filterHashes),
		starts:    make([]int64, partitions),
	}
	if err := s.load(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *Store) load(ctx context.Context) error {
	for p := range s.positions {
		position, positionErr := s.db.Number(store.RowKey(store.MetaRow, positionKey(p)))
		start, startErr := s.db.Number(store.RowKey(store.MetaRow, startKey(p)))
		if err := errors.Join(positionErr, startErr); err != nil {
			return err
		}
		s.positions[p].Store(position)
		s.starts[p] = start
	}
	return s.db.Scan(ctx, []byte{keyRow}, nil, func(hash, _ []byte) bool {
		s.keys.Add(hash)
		return true
	})
}

func positionKey(partition int) []byte { return []byte("position-" + strconv.Itoa(partition)) }
func startKey(partition int) []byte    { return []byte("start-" + strconv.Itoa(partition)) }

// Position is the offset that the store needs next in a partition.
func (s *Store) Position(partition int32) int64 { return s.positions[partition].Load() }

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Add stores a partition's next documents, which reach a position. It calls added
// for each one that was new, before Position shows that they are in.
func (s *Store) Add(partition int32, documents []Document, position int64, added func(Document)) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	rows := make(map[keyHash]*row, len(documents))
	inOrder := make([]*row, 0, len(documents))
	for i := range documents {
		document := &documents[i]
		hash := hashKey(document.Key)
		r := rows[hash]
		if r == nil {
			var err error
			r, err = s.rowFor(document, hash, partition)
			if err != nil {
				return err
			}
			rows[hash] = r
			inOrder = append(inOrder, r)
		}
		r.lastPartition, r.lastOffset = partition, document.Offset
	}
	err := s.db.WriteJournaled(func(w *store.Write) {
		putRows(w, inOrder)
		w.Put(store.MetaRow, positionKey(int(partition)), store.AppendNumbers(nil, position))
	})
	if err != nil {
		return err
	}
	for _, r := range inOrder {
		if r.unstored != nil {
			added(*r.unstored)
		}
	}
	s.positions[partition].Store(position)
	return nil
}

// rowFor returns the row that is stored under a document's key, or else a new one.
func (s *Store) rowFor(document *Document, hash keyHash, partition int32) (*row, error) {
	mayBeStored := s.keys.TestAndAdd(hash[:])
	if mayBeStored {
		if stored, err := s.find(hash); stored != nil || err != nil {
			return stored, err
		}
	}
	return newRow(document, hash, partition), nil
}

// find returns the row of a key, or nil if there is none.
func (s *Store) find(hash keyHash) (*row, error) {
	place, err := s.db.Get(store.RowKey(keyRow, hash[:]))
	if place == nil {
		return nil, err
	}
	return s.rowAt(place)
}

// rowAt returns nil for a document that has just expired.
func (s *Store) rowAt(place []byte) (*row, error) {
	value, err := s.db.GetOnce(store.RowKey(documentRow, place))
	if value == nil {
		return nil, err
	}
	return readRow(place, value), nil
}

// Get returns a document's value, or nil if there is none.
func (s *Store) Get(key string) ([]byte, error) {
	r, err := s.find(hashKey(key))
	if r == nil {
		return nil, err
	}
	return r.value, nil
}

// Close closes the store. Err then has any failure.
func (s *Store) Close() { _ = s.db.Fail(s.db.Close()) }
