package store

import (
	"context"
	"errors"
)

// A Cut is the rows of a run of entries, which reach the disk in one write.
type Cut struct {
	number         uint32
	stock, history rowLog
	ids            idLog
	corrections    map[string]int64

	// position is the changelog offset after it, and firstPage the number of
	// its first page of ids.
	position, firstPage int64
	committed           bool
	done                chan struct{}
}

func newCut(number uint32) *Cut {
	return &Cut{number: number, corrections: map[string]int64{}, done: make(chan struct{})}
}

func (c *Cut) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// full also sees to it that two cuts cannot pin the whole cache of levels.
func (s *Store) full() bool {
	c := s.filling
	size := (len(c.stock.pages)+len(c.history.pages)+len(c.ids.pages))*pageBytes + c.ids.rows*idSlotBytes
	return size >= s.options.cutBytes() || c.stock.rows >= s.options.levelSlots()*3/8
}

// Full reports whether it is time for a Cut.
func (s *Store) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.full()
}

// Cut seals the rows folded so far, to be written when Committed is given them.
// It waits for the cut before it, which is what bounds the store's memory.
func (s *Store) Cut(ctx context.Context) (*Cut, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.sealed != nil && s.err == nil {
		sealed := s.sealed
		s.mu.Unlock()
		err := sealed.wait(ctx)
		s.mu.Lock()
		if err != nil {
			return nil, err
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	cut := s.filling
	if cut.position = s.position; s.ids != nil {
		cut.firstPage = s.ids.pages
		s.ids.pages += int64(len(cut.ids.pages))
	}
	for _, rows := range cut.stock.pages {
		for key, value := range rows.all() {
			putLevel(value, s.levels.find(hashKey(string(key))).level)
		}
	}
	s.sealed, s.filling = cut, newCut(cut.number+1)
	return cut, nil
}

// Committed confirms the oldest staged entries, which end the changelog at
// position, and starts to write the cut that was sealed after them, if any.
func (s *Store) Committed(entries int, position int64, cut *Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged -= entries
	s.position = max(s.position, position)
	if cut != nil {
		cut.position, cut.committed = s.position, true
		go s.writeCut(cut)
	}
}

// Written waits until a cut is on disk.
func (s *Store) Written(ctx context.Context, cut *Cut) error {
	if err := cut.wait(ctx); err != nil {
		return err
	}
	return s.Err()
}

// flush starts to write a store in which nothing is staged.
func (s *Store) flush() (*Cut, error) {
	cut, err := s.Cut(context.Background())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cut.committed = true; s.staged > 0 {
		s.err = errors.New("a store with uncommitted entries cannot be written")
		close(cut.done)
		return nil, s.err
	}
	go s.writeCut(cut)
	return cut, nil
}

// Sync returns once everything applied so far can be read from the disk.
func (s *Store) Sync() (err error) {
	s.mu.Lock()
	cut, empty := s.sealed, s.filling.stock.rows == 0
	s.mu.Unlock()
	if !empty {
		if cut, err = s.flush(); err != nil {
			return err
		}
	}
	if cut == nil {
		return s.Err()
	}
	return s.Written(context.Background(), cut)
}
