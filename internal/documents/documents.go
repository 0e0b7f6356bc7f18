// Package documents is a view's store for a topic of keyed documents, such as
// rejections. It lists them newest first under search terms.
package documents

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("2")

// The kinds of row, besides the positions.
const (
	documentRow = 'd' // record key → value
	termRow     = 't' // term's hash, time descending, record key → label
)

// A Store is the copy of a whole topic. Of several records with one key, the first counts.
type Store struct {
	db *store.DB

	mu        sync.Mutex
	positions map[int32]int64
}

// A Document is one record and how to find it.
type Document struct {
	Offset int64
	Key    string
	Value  []byte
	Time   time.Time
	// Terms are the lists that it is in. Label lets a listing skip it unread.
	Terms []string
	Label string
}

// Open opens a store by name.
func Open(dir *store.Dir, name string, partitions int32) (*Store, error) {
	tuning := store.Tuning{TableBytes: 2 << 20, MergeAt: 16, BlockCacheBytes: 2 << 20, OpenFiles: 64}
	db, err := dir.Open(name, layout, tuning)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, positions: map[int32]int64{}}
	for p := range partitions {
		s.positions[p], err = db.Number(store.RowKey(store.MetaRow, positionKey(p)))
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return s, nil
}

func positionKey(p int32) []byte { return strconv.AppendInt([]byte("position-"), int64(p), 10) }

func termHash(term string) []byte {
	hash := ledger.NewID(term, "")
	return hash[:]
}

// Position is the offset that the store needs next in a partition.
func (s *Store) Position(partition int32) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.positions[partition]
}

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Add stores a partition's next documents, which reach a position. It calls added
// for each one that was new, before Position shows that they are in.
func (s *Store) Add(partition int32, documents []Document, position int64, added func(Document)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	documents, err := s.onlyNew(documents)
	if err != nil {
		return err
	}
	err = s.db.WriteJournaled(func(w *store.Write) {
		for _, document := range documents {
			document.put(w)
		}
		w.Put(store.MetaRow, positionKey(partition), store.AppendNumbers(nil, position))
	})
	if err != nil {
		return err
	}
	for _, document := range documents {
		added(document)
	}
	s.positions[partition] = position
	return nil
}

func (s *Store) onlyNew(documents []Document) (fresh []Document, err error) {
	taken := map[string]bool{}
	for _, document := range documents {
		stored, err := s.Get(document.Key)
		if err != nil {
			return nil, err
		}
		if stored == nil && !taken[document.Key] {
			fresh = append(fresh, document)
			taken[document.Key] = true
		}
	}
	return fresh, nil
}

const timeBytes = 8

func (d Document) put(w *store.Write) {
	w.Put(documentRow, []byte(d.Key), d.Value)
	for _, term := range d.Terms {
		key := binary.BigEndian.AppendUint64(termHash(term), uint64(math.MaxInt64-d.Time.UnixNano()))
		label := append([]byte{}, d.Label...) // never nil, which would delete the row
		w.Put(termRow, append(key, d.Key...), label)
	}
}

// Get returns a document's value, or nil if there is none.
func (s *Store) Get(key string) ([]byte, error) { return s.db.Get(store.RowKey(documentRow, key)) }

// A Query asks for one page of a term's documents.
type Query struct {
	Term string
	// Label, if not empty, must match.
	Label  string
	Cursor string
	Limit  int
}

// maxPageBytes ends a page of large documents early.
const maxPageBytes = 4 << 20

// List returns a page of documents, and the cursor of the rest, if any.
func (s *Store) List(ctx context.Context, q Query) (values [][]byte, next string, err error) {
	var getErr error
	pageBytes := 0
	err = s.db.Scan(ctx, store.RowKey(termRow, termHash(q.Term)), []byte(q.Cursor), func(cursor, label []byte) bool {
		if q.Label != "" && string(label) != q.Label {
			return true
		}
		if len(values) == q.Limit || pageBytes > maxPageBytes {
			next = string(cursor)
			return false
		}
		var value []byte
		value, getErr = s.Get(string(cursor[timeBytes:]))
		values = append(values, value)
		pageBytes += len(value)
		return getErr == nil
	})
	if err := errors.Join(err, getErr); err != nil {
		return nil, "", err
	}
	return values, next, nil
}

// Close closes the store. Err then has any failure.
func (s *Store) Close() { _ = s.db.Fail(s.db.Close()) }
