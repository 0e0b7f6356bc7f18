package orderindex

import (
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
)

// unwritten is a store as a store.Unwritten. Its positions take the place of a checkpoint.
type unwritten struct{ *Store }

func (s unwritten) HasRows() bool { return s.hasMoved }

// DropRows is never needed, because a view stages nothing.
func (unwritten) DropRows() error { return nil }

func (s unwritten) SealRows() (write func(changelog.Checkpoint)) {
	var numbers store.Page
	for p := range s.positions {
		numbers = numbers.Add(store.PositionKey(int32(p)), store.AppendNumbers(nil, s.positions[p].Load()))
	}
	for state, count := range s.counts {
		numbers = numbers.Add(countKey(state), store.AppendNumbers(nil, count))
	}
	s.hasMoved = false
	cut := store.SealTables(s.records, s.orders, s.due, s.answers)
	return func(changelog.Checkpoint) {
		cut.Write(s.db, func(w *store.Write) {
			for key, value := range numbers.All() {
				w.Put(store.MetaRow, key, value)
			}
		})
	}
}
