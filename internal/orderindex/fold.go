package orderindex

import (
	"bytes"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A change is one order before and after some records.
type change struct{ before, after ledger.Order }

// Fold folds a partition's next records, which reach a position, in one write. It returns
// the offsets of the strays among them, which change nothing.
func (s *Store) Fold(fold ledger.Fold, records []ledger.LoggedOrder, position int64) (strays []int64, err error) {
	changes := make(map[string]*change, len(records))
	var answers store.Page
	for i := range records {
		r := &records[i]
		if changes[r.OrderID] == nil {
			stored, err := s.Order(r.OrderID)
			if err != nil {
				return nil, err
			}
			changes[r.OrderID] = &change{before: stored, after: stored}
		}
		flaws := fold.NextOrder(&changes[r.OrderID].after, r)
		switch {
		case flaws != 0:
			strays = append(strays, r.Offset)
		case r.HasRequest():
			id := r.ID()
			answers = answers.Add(id[:], appendAnswer(nil, &r.OrderRecord))
		}
	}
	return strays, s.write(fold.Partition, changes, answers, position)
}

func (s *Store) write(partition int32, changes map[string]*change, answers store.Page, position int64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	err := s.db.WritePromptly(func(w *store.Write) {
		for _, c := range changes {
			if c.after.Seq != c.before.Seq {
				c.put(w)
				s.count(c)
			}
		}
		for id, answer := range answers.All() {
			w.Put(answerRow, id, answer)
		}
		for state, count := range s.counts {
			w.Put(store.MetaRow, countKey(state), store.AppendNumbers(nil, count))
		}
		w.Put(store.MetaRow, positionKey(partition), store.AppendNumbers(nil, position))
	})
	if err == nil {
		s.positions[partition].Store(position)
	}
	return err
}

func (c *change) put(w *store.Write) {
	w.Put(orderRow, []byte(c.after.OrderID), ledger.AppendOrder(make([]byte, 0, 256), &c.after))
	wasDue, isDue := dueKey(&c.before), dueKey(&c.after)
	if bytes.Equal(wasDue, isDue) {
		return
	}
	if wasDue != nil {
		w.Put(dueRow, wasDue, nil)
	}
	if isDue != nil {
		w.Put(dueRow, isDue, []byte{})
	}
}

func (s *Store) count(c *change) {
	if c.before.State != ledger.OrderUnknown {
		s.counts[c.before.State]--
	}
	if c.after.State != ledger.OrderUnknown {
		s.counts[c.after.State]++
	}
}
