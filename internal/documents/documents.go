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

	"github.com/stockledger/stockledger/internal/kafka"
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
	Record *kafka.Record
	// Key need not be the record's.
	Key  string
	Time time.Time
	// Terms are the lists that it is in, besides that of all documents. Terms of one
	// kind should begin with the same byte, which keeps them out of the way of other kinds.
	Terms []string
	// Label lets a listing skip it unread.
	Label string
}

const filterHashes = 4

// Options say what kind of store to open.
type Options struct {
	Partitions int32
	// Memory is that of the process, which the caches are sized for.
	Memory int
	// HasLogs gives each partition a record log, from which nothing expires.
	HasLogs bool
}

// Open opens a store by name.
func Open(ctx context.Context, dir *store.Dir, name string, options Options) (*Store, error) {
	tableBytes := min(options.Memory/32, store.MaxCutBytes)
	tuning := store.Tuning{TableBytes: tableBytes, MergeAt: 16, BlockCacheBytes: tableBytes / 2, OpenFiles: 128}
	db, err := dir.OpenWithLogs(name, layout, tuning, func(db *store.DB) ([]int64, error) {
		if !options.HasLogs {
			return nil, nil
		}
		return db.Positions(options.Partitions)
	})
	if err != nil {
		return nil, err
	}
	filterBits := 8 * uint(tableBytes/2)
	s := newStore(db, options.Partitions)
	s.keys = bloom.New(filterBits, filterHashes)
	if err := s.load(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// IsOfAnotherRelease reports whether a closed store has another layout.
func IsOfAnotherRelease(dir *store.Dir, name string) bool { return dir.HasOtherLayout(name, layout) }

func newStore(db *store.DB, partitions int32) *Store {
	return &Store{db: db, positions: make([]atomic.Int64, partitions), starts: make([]int64, partitions)}
}

func (s *Store) loadPositions() error {
	for p := range s.positions {
		position, positionErr := s.db.Number(store.RowKey(store.MetaRow, store.PositionKey(int32(p))))
		start, startErr := s.db.Number(store.RowKey(store.MetaRow, startKey(p)))
		if err := errors.Join(positionErr, startErr); err != nil {
			return err
		}
		s.positions[p].Store(position)
		s.starts[p] = start
	}
	return nil
}

func (s *Store) load(ctx context.Context) error {
	if err := s.loadPositions(); err != nil {
		return err
	}
	return s.db.Scan(ctx, []byte{keyRow}, nil, func(hash, _ []byte) bool {
		s.keys.Add(hash)
		return true
	})
}

func startKey(partition int) []byte { return []byte("start-" + strconv.Itoa(partition)) }

// Position is the offset that the store needs next in a partition.
func (s *Store) Position(partition int32) int64 { return s.positions[partition].Load() }

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Keep puts all of a chunk's records in its partition's record log, if there is one. It must come before Add.
func (s *Store) Keep(partition int32, chunk kafka.Chunk) error {
	return s.db.Keep(int(partition), chunk, func(*kafka.Record) bool { return true })
}

// Add stores a partition's next documents, which reach a position. It calls added
// for each one that was new, before Position shows that they are in.
func (s *Store) Add(partition int32, documents []Document, position int64, added func(Document)) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	fresh, repeats, err := s.separateRepeats(partition, documents)
	if err != nil {
		return err
	}
	err = s.db.WriteJournaled(func(w *store.Write) {
		putBlocks(w, fresh)
		putKeys(w, fresh)
		putPostings(w, fresh)
		for document, repeat := range repeats.All() {
			w.Put(repeatRow, document, repeat)
		}
		w.Put(store.MetaRow, store.PositionKey(partition), store.AppendNumbers(nil, position))
	})
	if err != nil {
		return err
	}
	for _, d := range fresh {
		added(*d.Document)
	}
	s.positions[partition].Store(position)
	return nil
}

// separateRepeats returns the documents whose keys are new, and a repeatRow for each of the others.
func (s *Store) separateRepeats(
	partition int32, documents []Document,
) (fresh []newDocument, repeats store.Page, err error) {
	fresh = make([]newDocument, 0, len(documents))
	freshRecords := make(map[keyHash]record, len(documents))
	for i := range documents {
		d := &documents[i]
		key, this := hashKey(d.Key), recordAt(partition, d.Record.Offset)
		first, isRepeat := freshRecords[key]
		mayBeStored := s.keys.TestAndAdd(key[:])
		if mayBeStored && !isRepeat {
			var stored address
			stored, isRepeat, err = s.find(key)
			if err != nil {
				return nil, nil, err
			}
			first = stored.record
		}
		if isRepeat {
			repeats = repeats.Add(first[:], this[:])
			continue
		}
		freshRecords[key] = this
		at := address{record: this}
		fresh = append(fresh, newDocument{Document: d, key: key, place: placeOf(d, partition), address: at})
	}
	return fresh, repeats, nil
}

// putKeys writes from the last key to the first, which spares LevelDB's skip list most of its search.
func putKeys(w *store.Write, documents []newDocument) {
	var keys store.RowLog
	var buffer []byte
	for i := range documents {
		buffer = documents[i].address.appendTo(buffer[:0])
		keys.Add(documents[i].key[:], buffer)
	}
	for row := range keys.DescendingByHash() {
		w.Put(keyRow, row.Key, row.Value)
	}
}

func (s *Store) find(key keyHash) (at address, found bool, err error) {
	stored, err := s.db.Get(store.RowKey(keyRow, key[:]))
	if stored == nil {
		return at, false, err
	}
	at, _ = cutAddress(stored)
	return at, true, nil
}

// Get returns a document's value, or nil if there is none.
func (s *Store) Get(key string) ([]byte, error) {
	at, found, err := s.find(hashKey(key))
	if !found {
		return nil, err
	}
	blocks := blockReader{store: s}
	return blocks.valueAt(at)
}

// Close closes the store. Err then has any failure.
func (s *Store) Close() { _ = s.db.Fail(s.db.Close()) }
