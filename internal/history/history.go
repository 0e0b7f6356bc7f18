// Package history is a view's store: the levels, locations and open holds of one
// partition, and every entry by key and by id.
package history

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("history-10")

// The kinds of row, besides those of package store: the levels, the details ('j' to 'o') and the checkpoint.
const (
	keyListRow = 'g' // page number → ledger keys
	entryRow   = 'h' // ledger key, offset descending → movement and entry
	idRow      = 'i' // ID of an event or of an order's lines, location, origin → an entry's offset
)

// A Store is the fold of one partition. It holds only what is committed.
//
// New rows collect in memory and go to disk in bulk, in one write with the
// checkpoint that they reach. Reads of one key find them in memory; those of many Sync first.
type Store struct {
	db      *store.DB
	budget  store.Budget
	levels  *store.Levels
	details *store.Details
	keys    *keyList

	// changing is held to change rows, to find those in memory and to start a write.
	changing sync.Mutex
	filling  newRows
	// sealed is the rows of the write that is under way, or nil.
	sealed atomic.Pointer[newRows]
	// written is closed when the latest write has ended.
	written chan struct{}
	// lastCut is the checkpoint of that write.
	lastCut changelog.Checkpoint
	// nextCutBytes is how much collects before the next write.
	nextCutBytes int

	mu         sync.Mutex
	checkpoint changelog.Checkpoint
}

// cutBytes is small, because LevelDB holds a copy or two of a cut.
func cutBytes(budget store.Budget) int { return min(budget.Share(20), store.MaxCutBytes) }

func tuning(budget store.Budget) store.Tuning {
	return store.Tuning{
		TableBytes: cutBytes(budget), MergeAt: 16, BlockCacheBytes: budget.Share(8), OpenFiles: budget.OpenFiles(),
	}
}

// Open opens a store by name.
func Open(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	db, err := dir.Open(name, layout, tuning(budget))
	if err != nil {
		return nil, err
	}
	return newStore(db, budget)
}

// OpenWithLog opens a store that also has its partition's records, as its record log 0.
func OpenWithLog(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	db, err := dir.OpenWithLogs(name, layout, tuning(budget), func(db *store.DB) ([]int64, error) {
		checkpoint, err := db.Checkpoint()
		return []int64{checkpoint.Position}, err
	})
	if err != nil {
		return nil, err
	}
	return newStore(db, budget)
}

// Keep puts a chunk in the record log, if there is one. It must come before the chunk is folded.
func (s *Store) Keep(chunk kafka.Chunk) error {
	return s.db.Keep(0, chunk, (*kafka.Record).Transactional)
}

func newStore(db *store.DB, budget store.Budget) (*Store, error) {
	checkpoint, err := db.Checkpoint()
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	details, err := store.NewDetails(db, budget)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	keys, err := openKeyList(db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{db: db, budget: budget, levels: store.NewLevels(db, budget), details: details, checkpoint: checkpoint}
	s.keys = keys
	s.filling = noNewRows()
	s.lastCut = checkpoint
	s.nextCutBytes = store.Staggered(cutBytes(budget))
	s.written = make(chan struct{})
	close(s.written)
	return s, nil
}

// IsCurrent reports whether a closed store has this release's layout.
func IsCurrent(dir *store.Dir, name string) bool { return dir.HasLayout(name, layout) }

// Checkpoint says how far the store has read.
func (s *Store) Checkpoint() changelog.Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkpoint
}

// Advance implements changelog.Store.
func (s *Store) Advance(position int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoint.Position = max(s.checkpoint.Position, position)
}

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Level returns a key's level, which is zero for a key with no entry.
func (s *Store) Level(key string) (ledger.Level, error) { return s.levels.Get(key) }

// Fold implements changelog.Store.
func (s *Store) Fold(fold ledger.Fold, run []changelog.Entry, after changelog.Checkpoint) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.levels.Fold(fold, run); err != nil {
		return err
	}
	for i := range run {
		if err := s.add(&run[i]); err != nil {
			return s.Fail(err) // the run is half folded, so nothing more may be written
		}
	}
	return s.reached(after)
}

func (s *Store) add(e *changelog.Entry) error {
	if !e.Counted {
		return nil
	}
	key := string(e.RecordKey)
	rowKey := entryRowKey(make([]byte, 0, 96), key, e.Offset)
	s.filling.entries.log.Add(rowKey, appendRow(make([]byte, 0, 256), &e.Entry))
	s.addID(e)
	if e.Before.Seq == 0 {
		s.keys.add(e.RecordKey)
	}
	return ledger.Apply(s.details, key, e.Before, &e.Entry)
}

// SetLevel takes in a record of the stock topic, which has no entry behind it here.
// The zero level deletes the key.
func (s *Store) SetLevel(key string, level ledger.Level, offset int64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.levels.Set(key, level)
	// Compaction may remove that record, so the checkpoint does not name it.
	return s.reached(changelog.Checkpoint{Position: offset + 1})
}

// reached moves the checkpoint, and starts a write if there is enough for one.
func (s *Store) reached(checkpoint changelog.Checkpoint) error {
	s.mu.Lock()
	s.checkpoint = checkpoint
	s.mu.Unlock()
	levelBytes, crowded := s.levels.Unwritten()
	unwritten := levelBytes + s.details.Unwritten() + s.keys.unwrittenBytes() + s.filling.bytes()
	if crowded || unwritten >= s.nextCutBytes {
		return s.startWriting()
	}
	return nil
}

// startWriting first waits for the last write, which is what bounds the store's memory.
func (s *Store) startWriting() error {
	<-s.written
	if err := s.Err(); err != nil {
		return err
	}
	c := cut{levels: s.levels.Seal(), details: s.details.Seal(), newRows: s.filling, checkpoint: s.Checkpoint()}
	c.keys = s.keys.seal()
	s.sealed.Store(&c.newRows)
	s.filling = noNewRows()
	s.lastCut = c.checkpoint
	s.nextCutBytes = store.Staggered(cutBytes(s.budget))
	written := make(chan struct{})
	s.written = written
	go func() {
		defer close(written)
		if s.db.WriteJournaled(c.put) == nil {
			s.levels.Written(c.levels)
			s.details.Written(c.details)
			s.keys.written(c.keys)
			s.sealed.Store(nil)
		}
	}()
	return nil
}

// A cut is the rows that reach the disk in one write.
type cut struct {
	levels  *store.LevelCut
	details *store.DetailsCut
	keys    keyPages
	newRows
	checkpoint changelog.Checkpoint
}

func (c *cut) put(w *store.Write) {
	c.levels.Put(w)
	c.details.Put(w)
	c.keys.put(w)
	for row := range c.ids.log.DescendingByHash() {
		w.Put(idRow, row.Key, row.Value)
	}
	for row := range c.entries.log.Descending() {
		w.Put(entryRow, row.Key, row.Value)
	}
	w.PutCheckpoint(c.checkpoint)
}

// Sync returns once everything folded so far can be read from the disk.
func (s *Store) Sync() error {
	s.changing.Lock()
	if unwritten, _ := s.levels.Unwritten(); unwritten > 0 {
		_ = s.startWriting() // Err has it
	}
	written := s.written
	s.changing.Unlock()
	<-written
	return s.Err()
}

// Close writes what is in memory and closes the store. Err then has any failure.
func (s *Store) Close() {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.Checkpoint() != s.lastCut {
		_ = s.startWriting()
	}
	<-s.written
	_ = s.db.Fail(s.db.Close())
}

// List returns the levels of all stores whose keys are from start up to, but not
// including, limit. An empty limit is no limit.
func List(stores []*Store, start, limit string) (*store.List, error) {
	tables := make([]*store.Levels, len(stores))
	for i, s := range stores {
		if err := s.Sync(); err != nil {
			return nil, err
		}
		tables[i] = s.levels
	}
	return store.NewList(tables, start, limit), nil
}

// Fail makes Err return a failure that happened outside the store, and returns it.
func (s *Store) Fail(err error) error { return s.db.Fail(err) }
