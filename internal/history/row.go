package history

import (
	"encoding/binary"
	"math"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// keyEnd follows the ledger key in an entry's row key. Its first byte keeps the rows in the
// order of their ledger keys, so a report reads a seller's in one pass. No text has its second.
const keyEnd = "\x00\xff"

const offsetBytes = 8

// entryRowKey makes a key's entries sort newest first. Their seq would not do:
// a format 1 history may have the same one twice.
func entryRowKey(dst []byte, key string, offset int64) []byte {
	return appendOffset(append(append(dst, key...), keyEnd...), offset)
}

func appendOffset(rowKey []byte, offset int64) []byte {
	return binary.BigEndian.AppendUint64(rowKey, uint64(math.MaxInt64-offset))
}

func ledgerKeyOf(rowKey []byte) []byte { return rowKey[:len(rowKey)-offsetBytes-len(keyEnd)] }

func offsetOf(rowKey []byte) int64 {
	return math.MaxInt64 - int64(binary.BigEndian.Uint64(rowKey[len(rowKey)-offsetBytes:]))
}

// notApplied stands in a row for the cause of an entry that is no movement.
const notApplied = math.MaxUint8

// appendRow puts the entry's movement in front of it, so that a scan need not decode the rest.
func appendRow(row []byte, e *ledger.Entry) []byte {
	m, isApplied := e.Movement()
	if !isApplied {
		m.Cause = notApplied
	}
	row = append(row, byte(m.Cause))
	row = binary.LittleEndian.AppendUint64(row, uint64(m.EventNanos))
	row = binary.LittleEndian.AppendUint64(row, uint64(m.AcceptedNanos))
	row = store.AppendNumbers(row, m.Seq, m.Change, m.HeldChange)
	row = store.AppendText(store.AppendText(row, m.LocationID), m.ToLocationID)
	if m.Cause == ledger.ByCount {
		row = store.AppendNumbers(row, m.Counted)
		row = store.AppendText(store.AppendText(row, m.EventID), m.Origin)
	}
	return ledger.AppendEntry(row, e)
}

// A Row is a stored entry, with only its movement decoded. It is valid until the
// function that was given it returns.
type Row struct {
	// Offset is the entry's in the changelog.
	Offset int64
	// Movement has the times and the locations even of an entry that is not applied.
	ledger.Movement
	entry []byte
}

func (row *Row) read(offset int64, value store.Reader) {
	*row = Row{Offset: offset}
	row.Cause = ledger.Cause(value.Byte())
	row.EventNanos = int64(binary.LittleEndian.Uint64(value))
	row.AcceptedNanos = int64(binary.LittleEndian.Uint64(value[8:]))
	value = value[16:]
	row.Seq = value.Number()
	row.Change = value.Number()
	row.HeldChange = value.Number()
	row.LocationID = value.Text()
	row.ToLocationID = value.Text()
	if row.Cause == ledger.ByCount {
		row.Counted = value.Number()
		row.EventID = value.Text()
		row.Origin = value.Text()
	}
	row.entry = value
}

// IsApplied reports whether the row's Movement counts.
func (row *Row) IsApplied() bool { return row.Cause != notApplied }

// IsIn reports whether the entry is in a location, or is a transfer to it.
func (row *Row) IsIn(locationID string) bool {
	return row.LocationID == locationID || locationID != "" && row.ToLocationID == locationID
}

// Entry decodes the whole row, which is one of a ledger key's.
func (row *Row) Entry(key string) (e ledger.Entry) {
	ledger.ReadEntry(string(row.entry), &e)
	e.SellerID, e.SKU = ledger.SplitKey(key)
	return e
}
