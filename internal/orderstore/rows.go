package orderstore

import (
	"context"
	"encoding/binary"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// The kinds of row, besides the checkpoint.
const (
	orderRow   = 'o' // orderId → the order
	answerRow  = 'a' // request's ID → its source, and its reason if it was refused
	pendingRow = 'p' // arrival, orderId → the lines that are granted
	heldRow    = 'h' // expiry, orderId → a byte, since a row cannot be empty
)

var arrivalsKey = []byte("arrivals")

// rows are the store's tables, as an engine.OrderMemory and a store.Unwritten.
type rows struct {
	db                             *store.DB
	orders, answers, pending, held *store.Table
	arrivals                       engine.Arrivals
	// encoded and placeKey are used again for the next order.
	encoded, placeKey []byte
}

func newRows(db *store.DB, budget store.Budget) *rows {
	r := &rows{
		db:      db,
		orders:  store.NewTable(db, orderRow, budget.Share(32)),
		answers: store.NewTable(db, answerRow, budget.Share(256)),
		pending: store.NewTable(db, pendingRow, budget.Share(128)),
		held:    store.NewTable(db, heldRow, 0),
	}
	r.orders.LoadFilter(budget.Share(64))
	return r
}

func (r *rows) tables() []*store.Table { return []*store.Table{r.pending, r.orders, r.held, r.answers} }

// DropRows implements store.Unwritten.
func (r *rows) DropRows() error {
	for _, table := range r.tables() {
		table.Reset()
	}
	value, err := r.db.Get(store.RowKey(store.MetaRow, arrivalsKey))
	r.arrivals = engine.Arrivals{}
	for row := store.Reader(value); len(row) > 0; {
		partition := int32(row.Number())
		r.arrivals[partition] = row.Number()
	}
	return err
}

func (r *rows) unwritten() (bytes int) {
	for _, table := range r.tables() {
		bytes += table.Unwritten()
	}
	return bytes
}

// HasRows implements store.Unwritten.
func (r *rows) HasRows() bool { return r.unwritten() > 0 }

// SealRows implements store.Unwritten.
func (r *rows) SealRows() (write func(changelog.Checkpoint)) {
	var arrivals []byte
	for partition, micros := range r.arrivals {
		arrivals = store.AppendNumbers(arrivals, int64(partition), micros)
	}
	cut := store.SealTables(r.tables()...)
	return func(checkpoint changelog.Checkpoint) {
		cut.Write(r.db, func(w *store.Write) {
			w.Put(store.MetaRow, arrivalsKey, arrivals)
			w.PutCheckpoint(checkpoint)
		})
	}
}

func (r *rows) put(change *engine.OrderChange) {
	before, after := &change.Before, &change.After
	r.encoded = ledger.AppendOrder(r.encoded[:0], after)
	r.orders.Put([]byte(after.OrderID), r.encoded)
	if request, answer, isAnswer := change.Answered(); isAnswer {
		value := store.AppendNumbers(nil, int64(answer.Source.Partition), answer.Source.Offset)
		r.answers.Put(request[:], store.AppendText(value, string(answer.Reason)))
	}
	if before.State == after.State && before.ExpiresAt.Equal(after.ExpiresAt) {
		return
	}
	switch before.State {
	case ledger.OrderPending:
		r.pending.Delete(r.keyOf(engine.PlaceOf(before)))
	case ledger.OrderHeld:
		r.held.Delete(r.keyOf(engine.PlaceOf(before)))
	}
	switch after.State {
	case ledger.OrderPending:
		r.pending.Insert(r.keyOf(engine.PlaceOf(after)), noneGranted[:])
		r.arrivals.Note(&change.Record)
	case ledger.OrderHeld:
		r.held.Insert(r.keyOf(engine.PlaceOf(after)), []byte{0})
	}
}

var noneGranted engine.LineSet

const timeBytes = 8

func appendPlace(dst []byte, place engine.OrderPlace) []byte {
	return append(binary.BigEndian.AppendUint64(dst, uint64(place.Time)), place.OrderID...)
}

// keyOf returns a row's key, which is valid until the next.
func (r *rows) keyOf(place engine.OrderPlace) []byte {
	r.placeKey = appendPlace(r.placeKey[:0], place)
	return r.placeKey
}

// Order implements engine.OrderMemory.
func (r *rows) Order(orderID string) (ledger.Order, error) {
	value, err := r.orders.Get([]byte(orderID))
	return ledger.ReadOrder(orderID, store.SharedText(value)), err
}

// Answer implements engine.OrderMemory.
func (r *rows) Answer(request ledger.ID) (answer engine.Answer, found bool, err error) {
	value, err := r.answers.Get(request[:])
	if value == nil {
		return answer, false, err
	}
	row := store.Reader(value)
	answer.Source.Partition = int32(row.Number())
	answer.Source.Offset = row.Number()
	answer.Reason = ledger.Reason(row.Text())
	return answer, true, nil
}

// LastArrivals implements engine.OrderMemory.
func (r *rows) LastArrivals() engine.Arrivals { return r.arrivals }

// PendingOrders implements engine.OrderMemory.
func (r *rows) PendingOrders(from engine.OrderPlace, toMicros int64, visit func(engine.OrderPlace) bool) error {
	return scanPlaces(r.pending, from, toMicros, visit)
}

// HeldOrders implements engine.OrderMemory.
func (r *rows) HeldOrders(from engine.OrderPlace, toMillis int64, visit func(engine.OrderPlace) bool) error {
	return scanPlaces(r.held, from, toMillis, visit)
}

func scanPlaces(table *store.Table, from engine.OrderPlace, to int64, visit func(engine.OrderPlace) bool) error {
	start := string(appendPlace(nil, from))
	limit := string(appendPlace(nil, engine.OrderPlace{Time: to + 1}))
	if limit <= start {
		return nil
	}
	return table.Scan(context.Background(), start, limit, func(key string, _ []byte) bool {
		at := binary.BigEndian.Uint64([]byte(key[:timeBytes]))
		return visit(engine.OrderPlace{Time: int64(at), OrderID: key[timeBytes:]})
	})
}

// Granted implements engine.OrderMemory.
func (r *rows) Granted(pending engine.OrderPlace) (granted engine.LineSet, err error) {
	value, err := r.pending.Get(r.keyOf(pending))
	copy(granted[:], value)
	return granted, err
}

// SetGranted implements engine.OrderMemory.
func (r *rows) SetGranted(pending engine.OrderPlace, granted engine.LineSet) {
	r.pending.Put(r.keyOf(pending), granted[:])
}
