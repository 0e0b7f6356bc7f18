package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/changelog"
)

// Unwritten is the rows that a store holds in memory, as its Staging sees them.
type Unwritten interface {
	// SealRows sets the rows so far apart, and returns the function that puts them on disk
	// in one write with a checkpoint. The database remembers any failure.
	SealRows() (write func(changelog.Checkpoint))
	// DropRows forgets all that is not on disk.
	DropRows() error
	HasRows() bool
}

// A Staging keeps a processor's store from writing what Kafka has not committed. The store
// takes in staged records at once, so that the next decision sees them. Their rows go to
// disk much later, as a cut, with the checkpoint that they reach.
type Staging struct {
	db   *DB
	rows Unwritten
	// staged counts records that Kafka has not committed.
	staged atomic.Int64

	mu sync.Mutex
	// checkpoint is after the last committed record that was folded.
	checkpoint changelog.Checkpoint
	// sealed, if any, is the latest cut. It may have been written by now.
	sealed *Cut
}

// A Cut is the rows of a run of records, which reach the disk in one write.
type Cut struct {
	// write is nil once it has begun, and done is closed when it has ended.
	write func(changelog.Checkpoint)
	done  chan struct{}
}

// NewStaging returns the staging of a store that has no rows in memory.
func NewStaging(db *DB, rows Unwritten) (s *Staging, err error) {
	s = &Staging{db: db, rows: rows}
	s.checkpoint, err = db.Checkpoint()
	return s, err
}

// Err returns the first failure of the disk or of the data on it.
func (s *Staging) Err() error { return s.db.Err() }

// Checkpoint says how far the store has folded committed records.
func (s *Staging) Checkpoint() changelog.Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkpoint
}

// Folded moves the checkpoint past records that were read from Kafka. Nothing may be staged.
func (s *Staging) Folded(after changelog.Checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoint = after
}

// Advance moves the checkpoint past offsets that have no record.
func (s *Staging) Advance(position int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoint.Position = max(s.checkpoint.Position, position)
}

// CountStaged must come before the store takes in a record that is not committed.
// Committed confirms that; otherwise Unstage takes it back.
func (s *Staging) CountStaged() { s.staged.Add(1) }

// Committed confirms the oldest staged records, of which after follows the last.
// It starts to write the cut that was sealed after them, if any.
func (s *Staging) Committed(records int, after changelog.Checkpoint, cut *Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if records > 0 {
		s.staged.Add(-int64(records))
		s.checkpoint = after
	}
	if cut == nil {
		return
	}
	write, checkpoint := cut.write, s.checkpoint
	cut.write = nil
	go func() {
		defer close(cut.done)
		write(checkpoint)
	}()
}

// Seal returns the rows so far, to be written when Committed is given them. It
// waits for the cut before it, which is what bounds the store's memory. Only the
// goroutine that stages or folds may call it.
func (s *Staging) Seal(ctx context.Context) (*Cut, error) {
	s.mu.Lock()
	previous := s.sealed
	s.mu.Unlock()
	if previous != nil {
		if err := s.Written(ctx, previous); err != nil {
			return nil, err
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	cut := &Cut{write: s.rows.SealRows(), done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed = cut
	return cut, nil
}

// Written waits until a cut is on disk.
func (s *Staging) Written(ctx context.Context, cut *Cut) error {
	select {
	case <-cut.done:
		return s.Err()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Flush starts to write a store in which nothing is staged.
func (s *Staging) Flush() (*Cut, error) {
	if s.staged.Load() > 0 {
		return nil, s.db.Fail(errors.New("a store with uncommitted entries cannot be written"))
	}
	cut, err := s.Seal(context.Background())
	if err == nil {
		s.Committed(0, changelog.Checkpoint{}, cut)
	}
	return cut, err
}

// Unstage takes back whatever is staged, by returning to the disk's checkpoint.
// The owner must have stopped staging and committing.
func (s *Staging) Unstage() (err error) {
	s.mu.Lock()
	sealed := s.sealed
	hasUncommittedCut := sealed != nil && sealed.write != nil
	s.mu.Unlock()
	if sealed != nil && !hasUncommittedCut {
		<-sealed.done
	}
	isAllCommitted := s.staged.Load() == 0 && !hasUncommittedCut
	if err := s.Err(); err != nil || isAllCommitted {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed = nil
	s.staged.Store(0)
	s.checkpoint, err = s.db.Checkpoint()
	return errors.Join(err, s.rows.DropRows())
}

// Close writes what is committed and closes the store. Err then has any failure.
func (s *Staging) Close() {
	if s.Unstage() == nil && s.rows.HasRows() {
		if cut, err := s.Flush(); err == nil {
			<-cut.done
		}
	}
	_ = s.db.Fail(s.db.Close())
}
