package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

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

func readRow(seq int64, r reader) Row {
	row := Row{Kind: kinds[r.byte()], Seq: seq}
	row.Delta, row.EventNanos, row.AcceptedNanos = r.number(), r.number(), r.number()
	row.rest = r
	return row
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
	start := historyKey([]byte{historyRow}, key, seq)
	seqAt := len(start) - 8
	rows := s.db.NewIterator(nil, noCache) // see Levels
	defer rows.Release()
	for ok := rows.Seek(start); ok && bytes.HasPrefix(rows.Key(), start[:seqAt]); ok = rows.Next() {
		if !visit(readRow(math.MaxInt64-int64(binary.BigEndian.Uint64(rows.Key()[seqAt:])), rows.Value())) {
			break
		}
	}
	return s.fail(s.db.explain(rows.Error()))
}

// Entry returns an event's entry, or nil if the disk has none. Sync first for an
// answer that takes in the newest entries.
func (s *Store) Entry(sellerID, sku, eventID string) (*ledger.Entry, error) {
	key := ledger.Key(sellerID, sku)
	id := ledger.NewID(key, eventID)
	seq, err := s.db.number(append([]byte{idRow}, id[:]...))
	if seq == 0 {
		return nil, s.fail(err)
	}
	value, err := s.db.get(historyKey([]byte{historyRow}, key, seq), noCache)
	if value == nil {
		return nil, s.fail(err)
	}
	return new(readRow(seq, value).Entry(sellerID, sku)), nil
}
