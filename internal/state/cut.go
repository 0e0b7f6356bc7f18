package state

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
)

// A Cut is the rows of a run of entries, which reach the disk in one write.
type Cut struct {
	levels    *store.LevelCut
	details   *store.DetailsCut
	ids       idLog
	movements movementLog
	seqs      map[seqKey]int64
	// firstPage is the number of its first page of ids, and run that of its movements.
	firstPage, run int64

	// committed says that its write has begun, and done that it has ended.
	committed bool
	done      chan struct{}
}

// A seqKey is the key of a row that holds one of a ledger key's seqs.
type seqKey struct {
	kind byte
	key  string
}

func newCut() *Cut { return &Cut{seqs: map[seqKey]int64{}, done: make(chan struct{})} }

// Full reports whether it is time to Seal.
func (s *Store) Full() bool {
	bytes, crowded := s.levels.Unwritten()
	bytes += s.details.Unwritten()
	s.mu.Lock()
	defer s.mu.Unlock()
	// The movements are the smaller part, unless keys are very long.
	bytes += max(s.filling.ids.bytes(), s.filling.movements.rows.Bytes())
	return crowded || bytes >= cutBytes(s.budget)
}

// Seal returns the rows so far, to be written when Committed is given them. It
// waits for the cut before it, which is what bounds the store's memory. Only the
// goroutine that stages or folds may call it.
func (s *Store) Seal(ctx context.Context) (*Cut, error) {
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
	levels, details := s.levels.Seal(), s.details.Seal()
	s.mu.Lock()
	defer s.mu.Unlock()
	cut := s.filling
	cut.levels, cut.details = levels, details
	cut.run = s.runCount
	s.runCount++
	cut.firstPage = s.ids.pageCount
	s.ids.pageCount += int64(len(cut.ids.Pages))
	s.sealed, s.filling = cut, newCut()
	s.filling.ids.expectedRows = cut.ids.Rows
	return cut, nil
}

// Written waits until a cut is on disk.
func (s *Store) Written(ctx context.Context, cut *Cut) error {
	select {
	case <-cut.done:
		return s.Err()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// flush starts to write a store in which nothing is staged.
func (s *Store) flush() (*Cut, error) {
	cut, err := s.Seal(context.Background())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.staged > 0 {
		return nil, s.db.Fail(errors.New("a store with uncommitted entries cannot be written"))
	}
	s.startWriting(cut)
	return cut, nil
}

// startWriting needs the store's lock.
func (s *Store) startWriting(cut *Cut) {
	cut.committed = true
	go s.write(cut, s.checkpoint)
}

func (s *Store) write(cut *Cut, checkpoint changelog.Checkpoint) {
	defer close(cut.done)
	// Movements and pages of ids are each written apart, so that their tables overlap no others.
	var run movementRun
	err := s.db.WriteTables(func(w *store.Write) error {
		run = cut.movements.put(w, cut.run)
		return nil
	})
	if err != nil {
		return
	}
	err = s.db.WriteTables(func(w *store.Write) error {
		cut.putRows(w, &run)
		w.PutCheckpoint(checkpoint)
		return nil
	})
	if err != nil {
		return
	}
	if s.db.WriteTables(cut.putPages) != nil {
		return
	}
	s.levels.Written(cut.levels)
	s.details.Written(cut.details)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, run)
	s.sealed = nil
}

// putRows goes down through the kinds of row, so that each table has a narrow range of keys.
func (c *Cut) putRows(w *store.Write, run *movementRun) {
	c.levels.Put(w)
	run.putDirectory(w)
	c.details.Put(w)
	var value []byte
	for row := range c.ids.DescendingByHash() {
		page := c.firstPage + int64(row.Place/store.PageBytes)
		value = binary.AppendVarint(append(value[:0], row.Value...), page)
		w.Put(idRow, row.Key, value)
	}
	for row, seq := range c.seqs {
		w.Put(row.kind, []byte(row.key), store.AppendNumbers(nil, seq))
	}
	w.Put(store.MetaRow, runCountKey, store.AppendNumbers(nil, c.run+1))
	w.Put(store.MetaRow, pageCountKey, store.AppendNumbers(nil, c.firstPage+int64(len(c.ids.Pages))))
}

func (c *Cut) putPages(w *store.Write) error {
	for n, page := range c.ids.Pages {
		w.Put(pageRow, pageKey(c.firstPage+int64(n)), page)
	}
	return nil
}
