package history

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

var kinds = []ledger.Kind{ledger.Applied, ledger.Refused, ledger.Correction}

// detailFields are the event's fields that neither a row's key nor its head has.
var detailFields = ledger.FieldsExcept(
	ledger.FieldSellerID, ledger.FieldSKU, ledger.FieldDeltaQuantity, ledger.FieldEventTime)

func keyHash(key string) ledger.ID { return ledger.NewID(key, "") }

// appendOffset makes a key's entries sort newest first. Their seq would not do:
// a format 1 history may have the same one twice.
func appendOffset(rowKey []byte, offset int64) []byte {
	return binary.BigEndian.AppendUint64(rowKey, uint64(math.MaxInt64-offset))
}

func readOffset(encoded []byte) int64 { return math.MaxInt64 - int64(binary.BigEndian.Uint64(encoded)) }

func (s *Store) add(e *changelog.Entry) {
	hash := keyHash(string(e.RecordKey))
	rowKey := appendOffset(append(make([]byte, 0, 24), hash[:]...), e.Offset)
	s.entries.Add(rowKey, appendEntry(make([]byte, 0, 256), &e.Entry))
	// An id leads to its own entry, not to those of the conflicts with it.
	if e.Kind != ledger.Correction && !e.IsConflict() {
		s.ids.Add(e.ID[:], store.AppendNumbers(rowKey[:0], e.Offset+1))
	}
}

func appendEntry(row []byte, e *ledger.Entry) []byte {
	row = append(row, byte(slices.Index(kinds, e.Kind)))
	row = store.AppendNumbers(row, e.Seq, e.DeltaQuantity, e.EventTime.UnixNano(), e.AcceptedAt.UnixNano())
	row = store.AppendNumbers(row, e.Quantity, int64(e.Source.Partition), e.Source.Offset)
	row = store.AppendText(row, e.Operation)
	row = store.AppendText(row, string(e.Reason))
	row = store.AppendText(row, e.ReplayID)
	return ledger.AppendFields(row, &e.Event, detailFields)
}

// A Row is a stored entry, with only its head decoded. It is valid until the
// function that was given it returns.
type Row struct {
	// Offset is the entry's in the changelog.
	Offset int64
	Kind   ledger.Kind
	// Movement has the entry's deltaQuantity as its Change, whatever its kind.
	ledger.Movement
	rest store.Reader
}

func readRow(offset int64, value store.Reader) (row Row) {
	row.Offset = offset
	row.Kind = kinds[value.Byte()]
	row.Seq = value.Number()
	row.Change = value.Number()
	row.EventNanos = value.Number()
	row.AcceptedNanos = value.Number()
	row.rest = value
	return row
}

// Entry decodes the whole row.
func (row Row) Entry(sellerID, sku string) ledger.Entry {
	e := ledger.Entry{V: ledger.EntryVersion, Kind: row.Kind, Seq: row.Seq}
	e.SellerID, e.SKU = sellerID, sku
	e.DeltaQuantity = row.Change
	e.EventTime = time.Unix(0, row.EventNanos).UTC()
	e.AcceptedAt = time.Unix(0, row.AcceptedNanos).UTC()
	e.Quantity = row.rest.Number()
	e.Source.Partition = int32(row.rest.Number())
	e.Source.Offset = row.rest.Number()
	e.Operation = row.rest.Text()
	e.Reason = ledger.Reason(row.rest.Text())
	e.ReplayID = row.rest.Text()
	ledger.ReadFields(string(row.rest), &e.Event)
	return e
}

// Scan visits a key's entries from an offset downwards, until visit returns false or ctx ends.
func (s *Store) Scan(ctx context.Context, key string, offset int64, visit func(Row) (more bool)) error {
	if err := s.Sync(); err != nil {
		return err
	}
	hash := keyHash(key)
	return s.db.Scan(ctx, store.RowKey(entryRow, hash[:]), appendOffset(nil, offset), func(at, value []byte) bool {
		return visit(readRow(readOffset(at), value))
	})
}

// Entry returns an event's entry, or nil if the disk has none. Sync first for an
// answer that takes in the newest entries.
func (s *Store) Entry(sellerID, sku, eventID string) (*ledger.Entry, error) {
	key := ledger.Key(sellerID, sku)
	id := ledger.NewID(key, eventID)
	next, err := s.db.Number(store.RowKey(idRow, id[:]))
	if next == 0 {
		return nil, err
	}
	offset := next - 1
	hash := keyHash(key)
	value, err := s.db.GetOnce(appendOffset(store.RowKey(entryRow, hash[:]), offset))
	if value == nil {
		return nil, err
	}
	return new(readRow(offset, value).Entry(sellerID, sku)), nil
}
