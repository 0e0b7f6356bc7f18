package orderindex

import (
	"bytes"

	"github.com/stockledger/stockledger/ledger"
)

// Fold folds a partition's next records, which reach a position. It returns the offsets
// of the strays among them, which change nothing.
func (s *Store) Fold(fold ledger.Fold, records []ledger.LoggedOrder, position int64) (strays []int64, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for i := range records {
		r := &records[i]
		// The database remembers a failure, so records that are half folded are never written.
		before, err := s.Order(r.OrderID)
		if err != nil {
			return nil, err
		}
		after := before
		if fold.NextOrder(&after, r) != 0 {
			strays = append(strays, r.Offset)
			continue
		}
		s.put(&before, &after, r)
		s.count(before.State, after.State)
	}
	s.positions[fold.Partition].Store(position)
	s.hasMoved = true
	if s.records.Unwritten()+s.orders.Unwritten()+s.answers.Unwritten()+s.due.Unwritten() >= s.cutBytes {
		_, err = s.staging.Flush()
	}
	return strays, err
}

// put sets the record, the order and then the answer, as Records and Answer need.
func (s *Store) put(before, after *ledger.Order, record *ledger.LoggedOrder) {
	encoded := ledger.AppendOrderRecord(make([]byte, 0, 256), &record.OrderRecord)
	s.records.Insert(recordKey(record.OrderID, record.Seq), encoded)
	s.orders.Put([]byte(after.OrderID), ledger.AppendOrder(make([]byte, 0, 256), after))
	if record.HasRequest() {
		id := record.ID()
		s.answers.Put(id[:], appendAnswer(make([]byte, 0, 32), record))
	}
	wasDue, isDue := dueKey(before), dueKey(after)
	if bytes.Equal(wasDue, isDue) {
		return
	}
	if isDue != nil {
		s.due.Insert(isDue, []byte{0})
	}
	if wasDue != nil {
		s.due.Delete(wasDue)
	}
}

func (s *Store) count(before, after ledger.OrderState) {
	if before != ledger.OrderUnknown {
		s.counts[before]--
	}
	if after != ledger.OrderUnknown {
		s.counts[after]++
	}
}
