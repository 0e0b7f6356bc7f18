package store

import (
	"cmp"
	"encoding/binary"
)

// write puts rows, and deletes those with a nil value, all or none.
//
// A view's writes may be small and many, so they go through LevelDB's journal.
// A processor's are transactions, which go straight to tables and keep each
// other out. One database must never have both: a transaction does not wait for
// a journal that is still being flushed, whose older rows would then hide its own.
func (s *Store) write(rows func(put func(key, value []byte)) error) (err error) {
	batch := <-s.db.dir.batches
	defer func() {
		batch.Reset()
		s.db.dir.batches <- batch
	}()
	spill, commit := func() {}, func() error { return s.db.Write(batch, nil) }
	if s.options.Role == Deciding {
		tx, openErr := s.db.OpenTransaction()
		if openErr != nil {
			return s.db.explain(openErr)
		}
		defer tx.Discard()
		spill, commit = func() {
			if err == nil { // on a full disk, each try would write the failed table again
				err = tx.Write(batch, nil)
			}
			batch.Reset()
		}, tx.Commit
	}
	rowsErr := rows(func(key, value []byte) {
		if value == nil {
			batch.Delete(key)
		} else {
			batch.Put(key, value)
		}
		if batch.Len()%32 == 0 {
			spill()
		}
	})
	if spill(); err == nil && rowsErr == nil {
		err = commit()
	}
	return s.db.explain(cmp.Or(rowsErr, err))
}

func (s *Store) writeCut(c *Cut) {
	err := s.write(func(put func(key, value []byte)) error {
		s.putRows(c, put)
		return nil
	})
	if err == nil && s.ids != nil { // apart, so that their tables overlap no others
		err = s.write(func(put func(key, value []byte)) error {
			for n, rows := range c.ids.pages {
				put(pageKey(c.firstPage+int64(n)), rows)
			}
			return nil
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.sealed, s.written = nil, c.number
	}
	s.err = cmp.Or(s.err, err)
	close(c.done)
}

// putRows goes from the last key to the first, which spares LevelDB's skip list
// nearly all of its search.
func (s *Store) putRows(c *Cut, put func(key, value []byte)) {
	var key, paged []byte
	for _, kind := range []struct {
		prefix byte
		rows   *rowLog
	}{{stockRow, &c.stock}, {idRow, &c.ids.rowLog}, {historyRow, &c.history}} {
		for place, row := range kind.rows.each(kind.rows.descending(kind.prefix != stockRow)) {
			rest, value := row[0], row[1]
			if kind.prefix == stockRow && readLevel(value).Seq == 0 {
				value = nil
			} else if kind.prefix == idRow && s.ids != nil {
				paged = binary.AppendVarint(append(paged[:0], value...), c.firstPage+int64(place/pageBytes))
				value = paged
			}
			key = append(append(key[:0], kind.prefix), rest...)
			put(key, value)
		}
	}
	for key, seq := range c.corrections {
		put(rowKey(correctionRow, key), binary.AppendVarint(nil, seq))
	}
	put(positionKey, binary.AppendVarint(nil, c.position))
	put(pagesKey, binary.AppendVarint(nil, c.firstPage+int64(len(c.ids.pages))))
}
