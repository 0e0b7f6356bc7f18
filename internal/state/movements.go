package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A late count needs its location's movements with later times. Each cut writes its
// movements once, as a run: a file of pages that are sorted by location. A run's directory
// stays in memory, and says which pages can have a location's movements after a time. So a
// movement costs no row of its own, and a count that is not late reads nothing.

// movementPageBytes is small because a count reads a page of every run that it is late for.
const movementPageBytes = 2 << 10

// A movementRun is the directory of one cut's pages.
type movementRun struct {
	number      int64
	latestNanos int64
	pages       []movementPage
}

// A movementPage has the locations whose keys start with highest down to lowest.
type movementPage struct {
	store.PageSpan
	highest, lowest uint32
	latestNanos     int64
}

func prefixOf(location []byte) uint32 { return binary.BigEndian.Uint32(location) }

func runKey(run int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(run)) }

// write writes the log as a run, and returns that. A page's row has a location's key, and some of its movements.
func (l *movementLog) write(db *store.DB, number int64) (movementRun, error) {
	writer := runWriter{run: movementRun{number: number, latestNanos: l.latestNanos}}
	if l.rows.Rows == 0 {
		return writer.run, nil
	}
	err := db.WritePageFile(number, func(file *store.PageWriter) {
		writer.file = file
		for row := range l.rows.DescendingByHash() {
			writer.add(row.Key, row.Value)
		}
		writer.endPage()
	})
	return writer.run, err
}

// A runWriter fills the pages of a run, from movements that come in the order of their locations.
type runWriter struct {
	file *store.PageWriter
	run  movementRun
	// page is being filled, and described is its part of the directory.
	page      store.Page
	described movementPage
	// location has the movements that are not in the page yet.
	location, movements []byte
}

func (w *runWriter) add(location, movement []byte) {
	if len(w.page)+len(w.movements) >= movementPageBytes {
		w.endPage()
	}
	if !bytes.Equal(location, w.location) {
		w.endRow()
		w.location = location
	}
	if isFirst := len(w.page)+len(w.movements) == 0; isFirst {
		w.described = movementPage{highest: prefixOf(location)}
	}
	w.movements = append(w.movements, movement...)
	w.described.lowest = prefixOf(location)
	w.described.latestNanos = max(w.described.latestNanos, nanosOf(movement))
}

func (w *runWriter) endRow() {
	if len(w.movements) > 0 {
		w.page = w.page.Add(w.location, w.movements)
		w.movements = w.movements[:0]
	}
}

func (w *runWriter) endPage() {
	w.endRow()
	w.described.PageSpan = w.file.Add(w.page)
	w.run.pages = append(w.run.pages, w.described)
	w.page = w.page[:0]
}

// putDirectory makes the run count.
func (r *movementRun) putDirectory(w *store.Write) {
	value := store.AppendNumbers(nil, r.latestNanos)
	for _, page := range r.pages {
		value = store.AppendNumbers(value, int64(page.Offset), int64(page.Length))
		value = store.AppendNumbers(value, int64(page.highest), int64(page.lowest), page.latestNanos)
	}
	w.Put(runRow, runKey(r.number), value)
}

func (s *Store) loadRuns() (runs []movementRun, err error) {
	err = s.db.Scan(context.Background(), []byte{runRow}, nil, func(key, value []byte) bool {
		row := store.Reader(value)
		run := movementRun{number: int64(binary.BigEndian.Uint64(key)), latestNanos: row.Number()}
		for len(row) > 0 {
			var page movementPage
			page.Offset = uint32(row.Number())
			page.Length = uint32(row.Number())
			page.highest = uint32(row.Number())
			page.lowest = uint32(row.Number())
			page.latestNanos = row.Number()
			run.pages = append(run.pages, page)
		}
		runs = append(runs, run)
		return true
	})
	return runs, err
}

// MovedAfter implements ledger.Movements. Only the goroutine that stages may call it.
func (s *Store) MovedAfter(keyed ledger.KeyedLocation, nanos int64, visit func(quantity int64)) error {
	s.runsInUse.RLock()
	defer s.runsInUse.RUnlock()
	s.mu.Lock()
	sealed, runs := s.sealed, s.runs
	s.mu.Unlock()
	location := locationKey(nil, keyed)
	s.filling.movements.movedAfter(location, nanos, visit)
	if sealed != nil {
		sealed.movements.movedAfter(location, nanos, visit)
	}
	for i := range runs {
		if runs[i].latestNanos <= nanos {
			continue
		}
		if err := s.movedInRun(&runs[i], location, nanos, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) movedInRun(run *movementRun, location []byte, after int64, visit func(quantity int64)) error {
	prefix := prefixOf(location)
	first, _ := slices.BinarySearchFunc(run.pages, prefix, func(page movementPage, prefix uint32) int {
		return cmp.Compare(prefix, page.lowest)
	})
	for n := first; n < len(run.pages) && run.pages[n].highest >= prefix; n++ {
		if run.pages[n].latestNanos <= after {
			continue
		}
		page, err := s.db.ReadPage(run.number, run.pages[n].PageSpan, s.lastPage)
		if err != nil {
			return err
		}
		s.lastPage = page
		for key, movements := range page.All() {
			if bytes.Equal(key, location) {
				visitLater(movements, after, visit)
			}
		}
	}
	return nil
}

// forgetMovements deletes the runs that no count can need: one dated up to the horizon is too old.
func (s *Store) forgetMovements(horizonMillis int64) error {
	isForgotten := func(run movementRun) bool { return run.latestNanos/int64(time.Millisecond) <= horizonMillis }
	s.runsInUse.Lock()
	defer s.runsInUse.Unlock()
	s.mu.Lock()
	all := s.runs
	s.runs = slices.DeleteFunc(slices.Clone(all), isForgotten)
	s.mu.Unlock()
	return s.db.WriteTables(func(w *store.Write) error {
		for _, run := range all {
			if !isForgotten(run) {
				continue
			}
			if err := s.db.RemovePageFile(run.number); err != nil {
				return err
			}
			w.Put(runRow, runKey(run.number), nil)
		}
		return nil
	})
}
