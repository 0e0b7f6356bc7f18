package store

import (
	"context"
	"errors"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/stockledger/stockledger/ledger"
)

// The first byte of a row's key says what the row is.
const (
	stockRow      = 's' // ledger key → level
	idRow         = 'i' // ID → what is known of that event
	pageRow       = 'p' // page number → ids in the order they were accepted
	correctionRow = 'c' // ledger key → seq of its last correction
	historyRow    = 'h' // key's hash, seq descending → entry
)

var (
	positionKey = []byte("#position")
	pagesKey    = []byte("#pages")
)

// A Store is the fold of one changelog partition.
//
// New rows collect in memory and go to disk in bulk, in one write with the
// changelog position that they reach. Until then they are pinned and are
// consulted first.
type Store struct {
	db      database
	options Options
	ids     *idIndex // nil unless Deciding

	// scans read the disk in the background, until closing is set.
	scans   sync.WaitGroup
	closing atomic.Bool

	mu sync.Mutex
	// position is the changelog offset after the last committed entry folded.
	position int64
	// staged counts folded entries that Kafka has not committed. No row of
	// theirs may reach the disk.
	staged int
	levels *levelCache
	// filling takes new rows. sealed, if any, waits for its commit or is being
	// written. Cuts up to number written are on disk.
	filling, sealed *Cut
	written         uint32
	// warmed only keeps the compiler from dropping the reads of Warm.
	warmed uint64
	err    error
}

// Open opens a store by name.
func (d *Dir) Open(name string, o Options) (*Store, error) {
	if err := d.finishSwap(name); err != nil {
		return nil, err
	}
	db, err := d.openDatabase(name, o.tuning())
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, options: o}
	if o.Role == Deciding {
		s.ids = new(idIndex)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reset(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if s.ids != nil {
		s.refilter()
	}
	return s, nil
}

// reset drops what is in memory, and stands at the disk's position.
func (s *Store) reset() (err error) {
	s.filling, s.sealed, s.staged, s.written = newCut(1), nil, 0, 0
	if s.position, err = s.db.number(positionKey); err == nil && s.ids != nil {
		s.ids.pages, err = s.db.number(pagesKey)
	}
	if err == nil {
		s.loadLevels()
	}
	return err
}

// scan passes the rows of one kind that are on disk now to visit, a few at a
// time and under the store's lock, in the background.
func (s *Store) scan(kind byte, visit func(rows page, last bool) (more bool)) {
	rows := s.db.NewIterator(util.BytesPrefix([]byte{kind}), noCache)
	s.scans.Go(func() {
		defer rows.Release()
		var some page
		for more := true; more && !s.closing.Load(); some = some[:0] {
			for len(some) < 4*pageBytes && more {
				if more = rows.Next(); more {
					some = some.add(rows.Key()[1:], rows.Value())
				}
			}
			if s.fail(s.db.explain(rows.Error())) != nil {
				return
			}
			s.mu.Lock()
			more = visit(some, !more) && more
			s.mu.Unlock()
		}
	})
}

// Position is the changelog offset that the store needs next.
func (s *Store) Position() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.position
}

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// fail remembers and returns err, if it is not nil.
func (s *Store) fail(err error) error {
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.err == nil {
			s.err = err
		}
	}
	return err
}

func (s *Store) fold(key string, id ledger.ID, e *ledger.Entry) {
	s.setLevel(key, e.Level())
	switch {
	case s.ids == nil:
		s.filling.addHistory(key, id, e)
	case e.Kind == ledger.Correction:
		s.filling.corrections[strings.Clone(key)] = e.Seq
	default:
		s.ids.add(s.filling, id, e)
	}
}

// Warm draws what some events need into the CPU's cache. Taken together,
// the waits for memory overlap; one at a time, they are much of an event's cost.
func (s *Store) Warm(n int, event func(i int) (key []byte, id ledger.ID)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range n {
		key, id := event(i)
		if s.warmed += uint64(s.levels.slots[s.levels.home(maphash.Bytes(keySeeds[0], key))].cut); s.ids != nil {
			s.warmed += s.ids.filter.block(id)[0]
		}
	}
}

// Stage folds an entry that Kafka has not committed yet. Committed confirms
// it; otherwise Settle takes it back.
func (s *Store) Stage(key string, id ledger.ID, e *ledger.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged++
	s.fold(key, id, e)
}

// LastCorrection returns the seq of a key's last correction, or zero.
func (s *Store) LastCorrection(key string) (int64, error) {
	s.mu.Lock()
	seq := s.filling.corrections[key]
	if seq == 0 && s.sealed != nil {
		seq = s.sealed.corrections[key]
	}
	s.mu.Unlock()
	if seq != 0 {
		return seq, nil
	}
	seq, err := s.db.number(rowKey(correctionRow, key))
	return seq, s.fail(err)
}

// Settle takes back whatever is staged, by returning to the disk's position.
// The owner must have stopped staging and committing.
func (s *Store) Settle() error {
	s.mu.Lock()
	sealed := s.sealed
	inFlight := sealed != nil && sealed.committed
	s.mu.Unlock()
	if inFlight {
		_ = sealed.wait(context.Background())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && (s.staged > 0 || s.sealed != nil) {
		s.err = s.reset()
	}
	return s.err
}

// Close writes what is committed and closes the store.
func (s *Store) Close() error {
	var err error
	if s.Settle() == nil {
		err = s.Sync()
	}
	s.closing.Store(true)
	s.scans.Wait()
	if closeErr := s.db.Close(); s.Err() == nil {
		err = s.db.explain(closeErr)
	}
	return err
}

func rowKey(kind byte, key string) []byte {
	return append(append(make([]byte, 0, 1+len(key)), kind), key...)
}
