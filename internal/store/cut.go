package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"

	"github.com/stockledger/stockledger/ledger"
)

// A Cut is the rows of a run of entries, which reach the disk in one write.
type Cut struct {
	number uint32
	// bytes holds each row's key and then its value.
	bytes []byte
	rows  []row
	keys  int
	// ids gives where an id row's value starts, for the first indexed rows. It
	// is filled only when an id is looked up, which a restore never does.
	ids         map[ledger.ID]uint32
	indexed     int
	corrections map[string]int64

	position, pages int64
	committed       bool
	done            chan struct{}
}

type row struct {
	prefix           uint64 // of the key, to sort by
	start            uint32
	keyLen, valueLen uint16
}

func (o Options) cutBytes() int {
	if o.Role == Answering {
		return o.share(20)
	}
	return o.share(28)
}

func (s *Store) newCut(number uint32) *Cut {
	c := &Cut{number: number, corrections: map[string]int64{}, done: make(chan struct{})}
	if old := s.spare; old != nil {
		c.bytes, c.rows, c.ids, s.spare = old.bytes[:0], old.rows[:0], old.ids, nil
		clear(c.ids)
	} else {
		c.ids = map[ledger.ID]uint32{}
	}
	return c
}

// index returns the cut's ids.
func (c *Cut) index() map[ledger.ID]uint32 {
	if c == nil {
		return nil
	}
	for _, r := range c.rows[c.indexed:] {
		if key := c.bytes[r.start:]; key[0] == idRow {
			c.ids[ledger.ID(key[1:])] = r.start + uint32(r.keyLen)
		}
	}
	c.indexed = len(c.rows)
	return c.ids
}

// makeRoom grows the cut in a few large steps, up to its size.
func (c *Cut) makeRoom(size int) {
	const largestFold = 16 << 10
	if cap(c.bytes)-len(c.bytes) < largestFold {
		c.bytes = slices.Grow(c.bytes, max(2*largestFold, min(7*len(c.bytes), size-len(c.bytes)), len(c.bytes)/8))
	}
}

func (c *Cut) keyCount() int {
	if c == nil {
		return 0
	}
	return c.keys
}

// finishRow records the row that was appended to bytes from start.
func (c *Cut) finishRow(start, keyLen int) {
	var prefix [8]byte
	copy(prefix[:], c.bytes[start:start+keyLen])
	c.rows = append(c.rows, row{binary.BigEndian.Uint64(prefix[:]), uint32(start), uint16(keyLen), uint16(len(c.bytes) - start - keyLen)})
}

// addLevel adds a stock row and returns where its value goes.
func (c *Cut) addLevel(key string) uint32 {
	start := len(c.bytes)
	c.bytes = append(append(append(c.bytes, stockRow), key...), make([]byte, levelBytes)...)
	c.finishRow(start, 1+len(key))
	c.keys++
	return uint32(start + 1 + len(key))
}

func (c *Cut) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// full leaves room for LevelDB's own bytes, so a cut fills one of its tables.
func (s *Store) full() bool {
	return len(s.filling.bytes)+8*len(s.filling.rows) >= s.options.cutBytes()*7/8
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
		s.ids.closePage(cut)
		cut.pages = s.ids.pages
	}
	s.sealed, s.filling = cut, s.newCut(cut.number+1)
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
		go s.write(cut)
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
	go s.write(cut)
	return cut, nil
}

// Sync returns once everything applied so far can be read from the disk.
func (s *Store) Sync() (err error) {
	s.mu.Lock()
	cut, empty := s.sealed, len(s.filling.rows) == 0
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

// A scratch is the memory of one write. A process has two, which also bounds
// how many of its stores write at once.
type scratch struct {
	rows  []row
	batch *leveldb.Batch
}

func newScratches() chan *scratch {
	scratches := make(chan *scratch, 2)
	for range cap(scratches) {
		scratches <- &scratch{batch: leveldb.MakeBatchWithConfig(&leveldb.BatchConfig{GrowLimit: 1 << 30})}
	}
	return scratches
}

func (s *Store) write(c *Cut) {
	scratch := <-s.db.dir.scratches
	// Rows in order go into LevelDB's skip list much faster.
	scratch.rows = append(scratch.rows[:0], c.rows...)
	slices.SortFunc(scratch.rows, func(a, b row) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(c.bytes[a.start:][:a.keyLen], c.bytes[b.start:][:b.keyLen]), cmp.Compare(a.start, b.start))
	})
	batch := scratch.batch
	for _, r := range scratch.rows {
		key, value := c.bytes[r.start:][:r.keyLen], c.bytes[r.start+uint32(r.keyLen):][:r.valueLen]
		if key[0] == stockRow && readLevel(value).Seq == 0 {
			batch.Delete(key)
		} else {
			batch.Put(key, value)
		}
	}
	for key, seq := range c.corrections {
		batch.Put(rowKey(correctionRow, key), binary.AppendVarint(nil, seq))
	}
	batch.Put(positionKey, binary.AppendVarint(nil, c.position))
	batch.Put(pagesKey, binary.AppendVarint(nil, c.pages))
	s.writing.Lock()
	err := s.db.explain(s.db.Write(batch, nil))
	s.writing.Unlock()
	batch.Reset()
	s.db.dir.scratches <- scratch

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.sealed, s.spare, s.written = nil, c, c.number
	}
	s.err = cmp.Or(s.err, err)
	close(c.done)
}
