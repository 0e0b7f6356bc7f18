package store

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/syndtr/goleveldb/leveldb/comparer"
	"github.com/syndtr/goleveldb/leveldb/iterator"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/stockledger/stockledger/ledger"
)

var kinds = []ledger.Kind{ledger.Applied, ledger.Refused, ledger.Correction}

func historyKey(b []byte, key string, seq int64) []byte {
	hash := ledger.NewID(key, "")
	return binary.BigEndian.AppendUint64(append(b, hash[:]...), uint64(math.MaxInt64-seq))
}

func (c *Cut) addHistory(key string, id ledger.ID, e *ledger.Entry) {
	b := historyKey(make([]byte, 0, 256), key, e.Seq)
	keyLen := len(b)
	content := e.Content()
	b = append(b, byte(slices.Index(kinds, e.Kind)))
	for _, n := range [...]int64{e.DeltaQuantity, e.EventTime.UnixNano(), e.AcceptedAt.UnixNano(), e.Quantity, int64(e.Source.Partition), e.Source.Offset} {
		b = binary.AppendVarint(b, n)
	}
	for _, s := range [...]string{e.EventID, e.Reference, string(e.Reason), e.ReplayID} {
		s = s[:min(len(s), 4*ledger.MaxTextBytes)]
		b = append(binary.AppendVarint(b, int64(len(s))), s...)
	}
	if content.HasMin {
		b = binary.AppendVarint(b, content.Min)
	}
	c.history.add(b[:keyLen], b[keyLen:])
	if e.Kind != ledger.Correction {
		c.ids.add(id[:], binary.AppendVarint(b[:0], e.Seq))
	}
}

// A Row is a stored entry, with only what a scan needs decoded. It is valid
// until the function that was given it returns.
type Row struct {
	Kind                      ledger.Kind
	Seq, Delta                int64
	EventNanos, AcceptedNanos int64
	rest                      reader
}

// Entry decodes the whole row.
func (row Row) Entry(sellerID, sku string) ledger.Entry {
	r := row.rest
	e := ledger.Entry{
		V: ledger.Version, Kind: row.Kind, Seq: row.Seq, AcceptedAt: time.Unix(0, row.AcceptedNanos).UTC(),
		Event: ledger.Event{SellerID: sellerID, SKU: sku, DeltaQuantity: row.Delta, EventTime: time.Unix(0, row.EventNanos).UTC()},
	}
	e.Quantity, e.Source.Partition, e.Source.Offset = r.number(), int32(r.number()), r.number()
	e.EventID, e.Reference, e.Reason, e.ReplayID = r.text(), r.text(), ledger.Reason(r.text()), r.text()
	if len(r) > 0 {
		minimum := r.number()
		e.MinQuantity = &minimum
	}
	return e
}

// History visits a key's entries from seq downwards, until visit returns false.
func (s *Store) History(key string, seq int64, visit func(Row) bool) error {
	if err := s.Sync(); err != nil {
		return err
	}
	rows := s.db.NewIterator(&util.Range{Start: historyKey([]byte{historyRow}, key, seq), Limit: historyKey([]byte{historyRow}, key, 0)}, noCache)
	defer rows.Release()
	for rows.Next() {
		r, k := reader(rows.Value()), rows.Key()
		row := Row{Kind: kinds[r.byte()], Seq: math.MaxInt64 - int64(binary.BigEndian.Uint64(k[len(k)-8:]))}
		row.Delta, row.EventNanos, row.AcceptedNanos = r.number(), r.number(), r.number()
		if row.rest = r; !visit(row) {
			break
		}
	}
	return s.fail(s.db.explain(rows.Error()))
}

// SeqOf returns the seq of an event's entry, or zero if the disk has none. Sync
// first for an answer that takes in the newest entries.
func (s *Store) SeqOf(key, eventID string) (int64, error) {
	id := ledger.NewID(key, eventID)
	seq, err := s.db.number(append([]byte{idRow}, id[:]...))
	return seq, s.fail(err)
}

// Levels iterates over the stock rows of some stores, in the order of their keys.
type Levels struct {
	rows   iterator.Iterator
	stores []*Store
	each   []iterator.Iterator
}

// List returns the rows of all stores whose keys are from start up to, but not
// including, limit. An empty limit is no limit.
func List(stores []*Store, start, limit string) (*Levels, error) {
	keys := &util.Range{Start: rowKey(stockRow, start), Limit: rowKey(stockRow, limit)}
	if limit == "" {
		keys.Limit = []byte{stockRow + 1}
	}
	var err error
	for _, s := range stores {
		err = errors.Join(err, s.Sync())
	}
	if err != nil {
		return nil, err
	}
	each := make([]iterator.Iterator, len(stores))
	for i, s := range stores {
		each[i] = s.db.NewIterator(keys, nil)
	}
	return &Levels{iterator.NewMergedIterator(slices.Clone(each), comparer.DefaultComparer, true), stores, each}, nil
}

// Next moves to the next row and reports whether there is one.
func (l *Levels) Next() bool { return l.rows.Next() }

// Seek moves to the first row at or after key and reports whether there is one.
func (l *Levels) Seek(key []byte) bool { return l.rows.Seek(rowKey(stockRow, string(key))) }

// Key is the current row's ledger key.
func (l *Levels) Key() []byte {
	if !l.rows.Valid() {
		return nil
	}
	return slices.Clone(l.rows.Key()[1:])
}

// Stock is the current row.
func (l *Levels) Stock() ledger.Stock {
	return readLevel(l.rows.Value()).Stock(ledger.SplitKey(string(l.rows.Key()[1:])))
}

// Err returns what ended the iteration early.
func (l *Levels) Err() error {
	for i, s := range l.stores {
		if err := l.each[i].Error(); err != nil {
			return s.fail(s.db.explain(err))
		}
	}
	return nil
}

// Release ends the iteration.
func (l *Levels) Release() { l.rows.Release() }

// A reader takes values off the front of a row, which LevelDB has checksummed.
type reader []byte

func (r *reader) byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

func (r *reader) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) text() string {
	n := r.number()
	s := string((*r)[:n])
	*r = (*r)[n:]
	return s
}
