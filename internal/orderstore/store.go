// Package orderstore is a processor's store of the orders that one partition decides.
package orderstore

import (
	"context"
	"errors"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("orders-1")

// A Store is the fold of one partition of the orders topic, and of the records that its
// owner has staged on top. Rows collect in memory, and go to disk in one write with the
// checkpoint that they reach.
type Store struct {
	db       *store.DB
	cutBytes int
	// rows belong to the goroutine that stages or folds.
	rows

	mu sync.Mutex
	// checkpoint is after the last committed record that was folded.
	checkpoint changelog.Checkpoint
	// staged counts records that Kafka has not committed. No row of theirs may reach the disk.
	staged int
	// sealed, if any, is the latest cut. It may have been written by now.
	sealed *Cut
}

// A Cut is the rows of a run of records, which reach the disk in one write.
type Cut struct {
	rows rowsCut
	// committed says that its write has begun, and done that it has ended.
	committed bool
	done      chan struct{}
}

// Open opens a store by name.
func Open(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	cutBytes := min(budget.Share(20), store.MaxCutBytes)
	db, err := dir.Open(name, layout, store.Tuning{
		// LevelDB keeps this much memory even with no orders. A cut makes two or three tables.
		TableBytes: max(cutBytes/4, 256<<10), MergeAt: 20,
		BlockCacheBytes: budget.Share(32), OpenFiles: budget.OpenFiles() / 2,
	})
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, cutBytes: cutBytes, rows: newRows(db, budget)}
	if err := s.returnToDisk(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// returnToDisk drops the rows that are in memory, and stands at the disk's checkpoint.
func (s *Store) returnToDisk() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed, s.staged = nil, 0
	s.checkpoint, err = s.db.Checkpoint()
	return errors.Join(err, s.reset(s.db))
}

// Checkpoint says how far the store has folded committed records.
func (s *Store) Checkpoint() changelog.Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkpoint
}

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Fold takes in committed records, and returns the offsets of the strays. Nothing may be staged.
func (s *Store) Fold(fold ledger.Fold, chunk kafka.Chunk) (strays []int64, err error) {
	if chunk.Compacted {
		return nil, refusal.New(refusal.HistoryDamaged, "%s has lost orders to compaction", chunk.Topic)
	}
	checkpoint := s.Checkpoint()
	for _, record := range chunk.Records {
		counted, err := s.foldRecord(fold, record)
		if err != nil {
			return nil, err
		}
		if !counted {
			strays = append(strays, record.Offset)
		}
	}
	if n := len(chunk.Records); n > 0 {
		checkpoint = changelog.After(chunk.Records[n-1])
	}
	checkpoint.Position = max(checkpoint.Position, chunk.Next)
	s.mu.Lock()
	s.checkpoint = checkpoint
	s.mu.Unlock()
	if s.Full() {
		_, err = s.flush()
	}
	return strays, err
}

func (s *Store) foldRecord(fold ledger.Fold, record *kafka.Record) (counted bool, err error) {
	var logged ledger.LoggedOrder
	if changelog.DecodeOrder(record, &logged) != nil {
		return false, nil
	}
	order, err := s.Order(logged.OrderID)
	if err != nil {
		return false, err
	}
	change := engine.OrderChange{Record: logged.OrderRecord, Before: order, After: order}
	if fold.NextOrder(&change.After, &logged) != 0 {
		return false, nil
	}
	s.put(&change)
	return true, nil
}

// Stage takes in a record that Kafka has not committed yet, so that the decisions
// after it see it. Committed confirms it; otherwise Unstage takes it back.
func (s *Store) Stage(change *engine.OrderChange) {
	s.mu.Lock()
	s.staged++
	s.mu.Unlock()
	s.put(change)
}

// Committed confirms the oldest staged records, of which after follows the last.
// It starts to write the cut that was sealed after them, if any.
func (s *Store) Committed(records int, after changelog.Checkpoint, cut *Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if records > 0 {
		s.staged -= records
		s.checkpoint = after
	}
	if cut != nil {
		cut.committed = true
		go s.write(cut, s.checkpoint)
	}
}

// Full reports whether it is time to Seal.
func (s *Store) Full() bool { return s.unwritten() >= s.cutBytes }

// Seal returns the rows so far, to be written when Committed is given them. It
// waits for the cut before it, which is what bounds the store's memory.
func (s *Store) Seal(ctx context.Context) (*Cut, error) {
	s.mu.Lock()
	previous := s.sealed
	s.mu.Unlock()
	if previous != nil {
		select {
		case <-previous.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	cut := &Cut{rows: s.seal(), done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed = cut
	return cut, nil
}

// flush starts to write a store in which nothing is staged.
func (s *Store) flush() (*Cut, error) {
	cut, err := s.Seal(context.Background())
	if err == nil {
		s.Committed(0, changelog.Checkpoint{}, cut)
	}
	return cut, err
}

func (s *Store) write(cut *Cut, checkpoint changelog.Checkpoint) {
	defer close(cut.done)
	err := s.db.WriteTables(func(w *store.Write) error {
		cut.rows.put(w)
		w.PutCheckpoint(checkpoint)
		return nil
	})
	if err == nil {
		s.written(cut.rows)
	}
	cut.rows = rowsCut{}
}

// Unstage takes back whatever is staged, by returning to the disk's checkpoint.
// The owner must have stopped staging and committing.
func (s *Store) Unstage() error {
	s.mu.Lock()
	sealed := s.sealed
	beingWritten := sealed != nil && sealed.committed
	uncommitted := s.staged > 0 || sealed != nil && !sealed.committed
	s.mu.Unlock()
	if beingWritten {
		<-sealed.done
	}
	if err := s.Err(); err != nil || !uncommitted {
		return err
	}
	return s.returnToDisk()
}

// Close writes what is committed and closes the store. Err then has any failure.
func (s *Store) Close() {
	if s.Unstage() == nil && s.unwritten() > 0 {
		if cut, err := s.flush(); err == nil {
			<-cut.done
		}
	}
	_ = s.db.Fail(s.db.Close())
}
