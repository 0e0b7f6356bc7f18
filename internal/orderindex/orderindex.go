// Package orderindex is a view's store for the orders topic: each order as it stands, its records,
// the answer to each request, and the orders that have not ended.
package orderindex

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("orderindex-4")

// The kinds of row, besides the positions and the counts.
const (
	orderRow  = 'o' // orderId → order
	recordRow = 'r' // orderId, seq → record
	answerRow = 'a' // a request's ID → Answer
	dueRow    = 'd' // due time, orderId → a byte, since a row cannot be empty
)

// A Store is the fold of all partitions of the orders topic. New rows can be read at once.
// They collect in memory, and go to disk in one write with the positions that they reach.
type Store struct {
	db                            *store.DB
	staging                       *store.Staging
	cutBytes                      int
	records, orders, answers, due *store.Table
	positions                     []atomic.Int64

	// changing is held to change rows, and guards the rest.
	changing sync.Mutex
	counts   map[ledger.OrderState]int64
	// hasMoved says that the positions are past those of the last cut.
	hasMoved bool
}

// An Answer is what the record of a request says of it.
type Answer struct {
	// Reason is set if the request was refused.
	Reason ledger.Reason
	// Source is that of the request's first copy.
	Source ledger.Source
	// Offset is that of the record, in the partition of its order.
	Offset int64
}

// Open opens a store by name. It has a record log for each partition.
func Open(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	cutBytes := min(budget.Memory/128, store.MaxCutBytes)
	tuning := store.Tuning{TableBytes: cutBytes, MergeAt: 16, BlockCacheBytes: 2 * cutBytes, OpenFiles: 128}
	db, err := dir.OpenWithLogs(name, layout, tuning, func(db *store.DB) ([]int64, error) {
		return db.Positions(budget.Partitions)
	})
	if err != nil {
		return nil, err
	}
	s := &Store{
		db: db, cutBytes: cutBytes,
		records:   store.NewTable(db, recordRow, 0),
		orders:    store.NewTable(db, orderRow, cutBytes/2),
		answers:   store.NewTable(db, answerRow, cutBytes/4),
		due:       store.NewTable(db, dueRow, 0),
		positions: make([]atomic.Int64, budget.Partitions),
		counts:    map[ledger.OrderState]int64{},
	}
	s.orders.LoadFilter(cutBytes)
	s.answers.LoadFilter(cutBytes)
	s.staging, err = store.NewStaging(db, unwritten{s})
	if err := errors.Join(err, s.load()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *Store) load() error {
	positions, err := s.db.Positions(int32(len(s.positions)))
	if err != nil {
		return err
	}
	for p, position := range positions {
		s.positions[p].Store(position)
	}
	for _, state := range ledger.OrderStates {
		count, err := s.db.Number(store.RowKey(store.MetaRow, countKey(state)))
		if err != nil {
			return err
		}
		s.counts[state] = count
	}
	return nil
}

// Keep puts a chunk in its partition's record log. It must come before the chunk is folded.
func (s *Store) Keep(partition int32, chunk kafka.Chunk) error {
	return s.db.Keep(int(partition), chunk, (*kafka.Record).Transactional)
}

func countKey(state ledger.OrderState) []byte { return []byte("count-" + state) }

// Position is the offset that the store needs next in a partition.
func (s *Store) Position(partition int32) int64 { return s.positions[partition].Load() }

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error { return s.db.Err() }

// Close writes and closes the store. Err then has any failure.
func (s *Store) Close() { s.staging.Close() }

// Order returns an order, whose Seq is zero if it has no record.
func (s *Store) Order(orderID string) (ledger.Order, error) {
	value, err := s.orders.Get([]byte(orderID))
	return ledger.ReadOrder(orderID, store.SharedText(value)), err
}

// Answer returns the answer to a request, if a record has it. An order that is read
// afterwards stands at that record or later.
func (s *Store) Answer(request ledger.ID) (answer Answer, found bool, err error) {
	value, err := s.answers.Get(request[:])
	if value == nil {
		return answer, false, err
	}
	row := store.Reader(value)
	answer.Source.Partition = int32(row.Number())
	answer.Source.Offset = row.Number()
	answer.Offset = row.Number()
	answer.Reason = ledger.Reason(row.Text())
	return answer, true, nil
}

func appendAnswer(row []byte, r *ledger.LoggedOrder) []byte {
	row = store.AppendNumbers(row, int64(r.Source.Partition), r.Source.Offset, r.Offset)
	return store.AppendText(row, string(r.Reason))
}

// Counts returns the number of orders in each state.
func (s *Store) Counts() map[ledger.OrderState]int64 {
	s.changing.Lock()
	defer s.changing.Unlock()
	return maps.Clone(s.counts)
}

const dueBytes = 8

// dueKey is nil for an order that needs nothing more of its owner.
func dueKey(o *ledger.Order) []byte {
	var due time.Time
	switch o.State {
	case ledger.OrderPending:
		due = o.AcceptedAt
	case ledger.OrderHeld:
		due = o.ExpiresAt
	default:
		return nil
	}
	return append(binary.BigEndian.AppendUint64(nil, uint64(due.UnixMilli())), o.OrderID...)
}

// Due visits the ids of the orders that have been pending, or held past their expiry, since
// before a time. The longest overdue comes first.
func (s *Store) Due(ctx context.Context, before time.Time, visit func(orderID string) (more bool)) error {
	return s.due.Scan(ctx, "", "", func(key string, _ []byte) bool {
		dueMillis := int64(binary.BigEndian.Uint64([]byte(key)))
		return dueMillis < before.UnixMilli() && visit(key[dueBytes:])
	})
}
