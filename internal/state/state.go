// Package state is a processor's store: the levels, locations, holds, movements and seen
// ids of one partition.
package state

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("state-7")

// The kinds of row, besides the levels, the details and the checkpoint.
const (
	idRow        = 'i' // ID → what is remembered of that event, and its page's number
	pageRow      = 'p' // page number → id rows in the order of their acceptance
	correctedRow = 'c' // ledger key → seq of its last correction
	misstatedRow = 'm' // ledger key → seq of its last misstated entry
	runRow       = 'r' // run → the directory of its pages of movements
)

var (
	pageCountKey = []byte("pages")
	runCountKey  = []byte("runs")
	horizonKey   = []byte("horizon")
)

// A Store is the fold of one changelog partition, and of the entries that its
// owner has staged on top.
//
// New rows collect in memory and go to disk in bulk, in one write with the
// checkpoint that they reach. Until then they are consulted first.
type Store struct {
	*store.Staging
	db      *store.DB
	budget  store.Budget
	levels  *store.Levels
	details *store.Details
	// forgottenUpTo is the disk's row under horizonKey.
	forgottenUpTo atomic.Int64

	// runsInUse is read-locked while pages of movements are read, so that none is deleted meanwhile.
	runsInUse sync.RWMutex
	// lastPage is the memory for the next that is read.
	lastPage store.Page

	mu sync.Mutex
	// filling takes new rows. sealed, if any, waits for its commit or is being written.
	filling, sealed *cut
	ids             idIndex
	// runs are the movements on disk, and runCount counts those of the cuts sealed so far.
	runs     []movementRun
	runCount int64
}

func cutBytes(budget store.Budget) int { return min(budget.Share(10), store.MaxCutBytes) }

// Open opens a store by name.
func Open(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	tableBytes := max(cutBytes(budget)/8, 256<<10)
	db, err := dir.Open(name, layout, store.Tuning{
		TableBytes: tableBytes,
		// Look-ups are rare beside writes, so the tables of eight cuts are merged at once.
		MergeAt:         8 * (2*cutBytes(budget)/tableBytes + 1),
		BlockCacheBytes: budget.Share(16),
		OpenFiles:       budget.OpenFiles(),
	})
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, budget: budget, levels: store.NewLevels(db, budget)}
	s.details, err = store.NewDetails(db, budget)
	if err == nil {
		s.Staging, err = store.NewStaging(db, unwritten{s})
	}
	if err := errors.Join(err, s.returnToDisk(), s.loadHorizon()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.rebuildFilter()
	return s, nil
}

// returnToDisk drops the ids and movements that are in memory.
func (s *Store) returnToDisk() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling, s.sealed = newCut(), nil
	s.runs, err = s.loadRuns()
	if err != nil {
		return err
	}
	s.runCount, err = s.db.Number(store.RowKey(store.MetaRow, runCountKey))
	if err != nil {
		return err
	}
	s.ids.pageCount, err = s.db.Number(store.RowKey(store.MetaRow, pageCountKey))
	return err
}

// Level returns a key's level, which is zero for a key with no entry.
func (s *Store) Level(key string) (ledger.Level, error) { return s.levels.Get(key) }

// Details implements engine.Memory.
func (s *Store) Details() ledger.Details { return s.details }

// DueHolds implements engine.Memory.
func (s *Store) DueHolds(from ledger.DuePlace, toMillis int64, visit func(string, ledger.OpenHold) bool) error {
	return s.details.DueHolds(from, toMillis, func(key string, hold ledger.OpenHold) bool {
		s.details.CacheHold(key, hold) // its expiry is about to look it up
		return visit(key, hold)
	})
}

// Warm draws what some events will need into the CPU's cache.
func (s *Store) Warm(keys [][]byte, ids []ledger.ID) {
	s.levels.Warm(keys)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		s.ids.filter.Warm(id)
	}
}

// Fold implements changelog.Store. Nothing may be staged.
func (s *Store) Fold(fold ledger.Fold, run []changelog.Entry, after changelog.Checkpoint) error {
	if err := s.levels.Fold(fold, run); err != nil {
		return err
	}
	if err := s.takeInRun(run); err != nil {
		return err
	}
	s.Folded(after)
	if !s.Full() {
		return nil
	}
	_, err := s.Flush()
	return err
}

func (s *Store) takeInRun(run []changelog.Entry) error {
	s.mu.Lock()
	for i := range run {
		s.ids.filter.Warm(run[i].ID)
	}
	s.mu.Unlock()
	for i := range run {
		e := &run[i]
		key := string(e.RecordKey)
		if e.Flaws.Has(ledger.Misstated) {
			s.setSeq(misstatedRow, key, e.Seq)
		}
		if !e.Counted {
			continue
		}
		if e.Imported {
			e.Source = e.Source.OnImport()
		}
		if err := s.takeIn(key, Update{Entry: &e.Entry, ID: e.ID, Before: e.Before}); err != nil {
			return err
		}
	}
	return nil
}

// Restatements implements engine.Memory.
func (s *Store) Restatements(key string) (r ledger.Restatements, err error) {
	r.Corrected, err = s.seq(correctedRow, key)
	if err != nil {
		return r, err
	}
	r.Misstated, err = s.seq(misstatedRow, key)
	return r, err
}

func (s *Store) seq(kind byte, key string) (int64, error) {
	s.mu.Lock()
	seq := s.filling.seqs[seqKey{kind: kind, key: key}]
	if seq == 0 && s.sealed != nil {
		seq = s.sealed.seqs[seqKey{kind: kind, key: key}]
	}
	s.mu.Unlock()
	if seq != 0 {
		return seq, nil
	}
	return s.db.Number(store.RowKey(kind, key))
}
