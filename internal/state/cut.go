package state

import (
	"encoding/binary"
	"errors"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
)

// A cut is the rows of a run of entries, which reach the disk in one write.
type cut struct {
	levels    *store.LevelCut
	details   *store.DetailsCut
	ids       idLog
	movements movementLog
	seqs      map[seqKey]int64
	// firstPage is the number of its first page of ids, and run that of its movements.
	firstPage, run int64
}

// A seqKey is the key of a row that holds one of a ledger key's seqs.
type seqKey struct {
	kind byte
	key  string
}

func newCut() *cut { return &cut{seqs: map[seqKey]int64{}} }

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

// unwritten is a store as a store.Unwritten.
type unwritten struct{ *Store }

func (s unwritten) SealRows() (write func(changelog.Checkpoint)) {
	levels, details := s.levels.Seal(), s.details.Seal()
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.filling
	c.levels, c.details = levels, details
	c.run = s.runCount
	s.runCount++
	c.firstPage = s.ids.pageCount
	s.ids.pageCount += int64(len(c.ids.Pages))
	s.sealed, s.filling = c, newCut()
	s.filling.ids.expectedRows = c.ids.Rows
	return func(checkpoint changelog.Checkpoint) { s.write(c, checkpoint) }
}

func (s unwritten) DropRows() error {
	s.levels.Reset()
	return errors.Join(s.details.Reset(), s.returnToDisk())
}

func (s unwritten) HasRows() bool {
	bytes, _ := s.levels.Unwritten()
	return bytes > 0
}

func (s *Store) write(c *cut, checkpoint changelog.Checkpoint) {
	run, err := c.movements.write(s.db, c.run)
	if err != nil {
		return
	}
	err = s.db.WriteTables(func(w *store.Write) error {
		c.putRows(w, &run)
		w.PutCheckpoint(checkpoint)
		return nil
	})
	if err != nil {
		return
	}
	// The pages of ids are written apart, so that their tables overlap no others.
	if s.db.WriteTables(c.putPages) != nil {
		return
	}
	s.levels.Written(c.levels)
	s.details.Written(c.details)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, run)
	s.sealed = nil
}

// putRows goes down through the kinds of row, so that each table has a narrow range of keys.
func (c *cut) putRows(w *store.Write, run *movementRun) {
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

func (c *cut) putPages(w *store.Write) error {
	for n, page := range c.ids.Pages {
		w.Put(pageRow, pageKey(c.firstPage+int64(n)), page)
	}
	return nil
}
