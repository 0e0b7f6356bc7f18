package state

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A late count needs its location's movements with later times. Each cut writes its
// movements once, as a run of pages that are sorted by location. A run's directory stays
// in memory, and says which pages can have a location's movements after a time. So a
// movement costs no row of its own, and a count that is not late reads nothing.

// movementPageBytes is small because a count reads a page of every run that it is late for.
const movementPageBytes = 2 << 10

// A movementLog is the movements of one cut, while they are in memory.
type movementLog struct {
	// rows have a location's ID as their key, and a time and a quantity as their value.
	rows        store.RowLog
	latestNanos int64

	// byLocation is filled only by a search. It covers the first indexed rows, of which
	// the last is at lastPlace.
	byLocation map[ledger.ID][]indexedMovement
	indexed    int
	lastPlace  uint32
}

type indexedMovement struct {
	place uint32
	// latestNanos is the latest time of this and the location's earlier movements in the log.
	latestNanos int64
}

func (l *movementLog) add(location ledger.ID, nanos, quantity int64) {
	l.rows.Add(location[:], store.AppendNumbers(make([]byte, 0, 2*binary.MaxVarintLen64), nanos, quantity))
	l.latestNanos = max(l.latestNanos, nanos)
}

func readMovement(value store.Reader) (nanos, quantity int64) {
	nanos = value.Number()
	return nanos, value.Number()
}

func (l *movementLog) index() {
	if l.byLocation == nil {
		l.byLocation = map[ledger.ID][]indexedMovement{}
	}
	for place, key := range l.rows.From(l.lastPlace) {
		if l.indexed > 0 && place == l.lastPlace {
			continue
		}
		_, value := l.rows.At(place)
		latest, _ := readMovement(value)
		earlier := l.byLocation[ledger.ID(key)]
		if len(earlier) > 0 {
			latest = max(latest, earlier[len(earlier)-1].latestNanos)
		}
		l.byLocation[ledger.ID(key)] = append(earlier, indexedMovement{place: place, latestNanos: latest})
		l.lastPlace = place
		l.indexed++
	}
}

func (l *movementLog) movedAfter(location ledger.ID, after int64, visit func(quantity int64)) {
	if l.latestNanos <= after {
		return
	}
	l.index()
	for _, movement := range slices.Backward(l.byLocation[location]) {
		if movement.latestNanos <= after {
			return
		}
		_, value := l.rows.At(movement.place)
		if nanos, quantity := readMovement(value); nanos > after {
			visit(quantity)
		}
	}
}

// A movementRun is the directory of one cut's pages.
type movementRun struct {
	number      int64
	latestNanos int64
	pages       []movementPage
}

// A movementPage has the locations whose IDs start with highest down to lowest.
type movementPage struct {
	highest, lowest uint32
	latestNanos     int64
}

func prefixOf(location []byte) uint32 { return binary.BigEndian.Uint32(location) }

func runKey(run int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(run)) }

func movementPageKey(run int64, page int) []byte {
	return binary.BigEndian.AppendUint32(runKey(run), uint32(page))
}

// put writes the log as a run, and returns that. In a page, a row with no key is of the
// same location as the one before.
func (l *movementLog) put(w *store.Write, number int64) movementRun {
	run := movementRun{number: number, latestNanos: l.latestNanos}
	var page store.Page
	var location []byte
	endPage := func() {
		w.Put(movementRow, movementPageKey(number, len(run.pages)-1), page)
		page, location = page[:0], nil
	}
	for row := range l.rows.DescendingByHash() {
		if len(page) == 0 {
			run.pages = append(run.pages, movementPage{highest: prefixOf(row.Key)})
		}
		nanos, _ := readMovement(row.Value)
		last := &run.pages[len(run.pages)-1]
		last.lowest, last.latestNanos = prefixOf(row.Key), max(last.latestNanos, nanos)
		if string(row.Key) == string(location) {
			page = page.Add(nil, row.Value)
		} else {
			page, location = page.Add(row.Key, row.Value), row.Key
		}
		if len(page) >= movementPageBytes {
			endPage()
		}
	}
	if len(page) > 0 {
		endPage()
	}
	return run
}

// putDirectory makes the run count. Pages that a crash has left without it are written again.
func (r *movementRun) putDirectory(w *store.Write) {
	value := store.AppendNumbers(nil, r.latestNanos)
	for _, page := range r.pages {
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

// MovedAfter implements ledger.Movements.
func (s *Store) MovedAfter(location ledger.ID, nanos int64, visit func(quantity int64)) error {
	s.runsInUse.RLock()
	defer s.runsInUse.RUnlock()
	s.mu.Lock()
	s.filling.movements.movedAfter(location, nanos, visit)
	if s.sealed != nil {
		s.sealed.movements.movedAfter(location, nanos, visit)
	}
	runs := s.runs
	s.mu.Unlock()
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

func (s *Store) movedInRun(run *movementRun, location ledger.ID, after int64, visit func(quantity int64)) error {
	prefix := prefixOf(location[:])
	first, _ := slices.BinarySearchFunc(run.pages, prefix, func(page movementPage, prefix uint32) int {
		return cmp.Compare(prefix, page.lowest)
	})
	for n := first; n < len(run.pages) && run.pages[n].highest >= prefix; n++ {
		if run.pages[n].latestNanos <= after {
			continue
		}
		page, err := s.db.GetOnce(store.RowKey(movementRow, movementPageKey(run.number, n)))
		if page == nil {
			return s.db.Damaged(err, "a page of movements is missing")
		}
		isOurs := false
		for key, value := range store.Page(page).All() {
			if len(key) > 0 {
				isOurs = ledger.ID(key) == location
			}
			if !isOurs {
				continue
			}
			if nanos, quantity := readMovement(value); nanos > after {
				visit(quantity)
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
			w.Put(runRow, runKey(run.number), nil)
			for n := range run.pages {
				w.Put(movementRow, movementPageKey(run.number, n), nil)
			}
		}
		return nil
	})
}
