package state

import (
	"encoding/binary"
	"time"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// The flags in an id's row. Each but the first says that a part follows, in this order.
const (
	byFormat1Flag = 1 << iota
	refusedFlag
	reversibleFlag
	scopeFlag
	referenceFlag
)

func flagsOf(seen *ledger.Seen) (flags byte) {
	for flag, isSet := range [...]bool{
		seen.ByFormat1, seen.Refusal != "", seen.Reversible, seen.Content.Scope != ledger.Scope{},
		seen.Content.Reference != 0,
	} {
		if isSet {
			flags |= 1 << flag
		}
	}
	return flags
}

func appendSeen(row []byte, seen *ledger.Seen) []byte {
	happened := seen.Content.TimeMillis
	row = store.AppendNumbers(row,
		happened, seen.AcceptedMillis-happened, int64(seen.Source.Partition), seen.Source.Offset)
	flags := flagsOf(seen)
	row = store.AppendText(append(row, flags), seen.Content.Fields)
	if flags&refusedFlag != 0 {
		row = store.AppendText(row, string(seen.Refusal))
	}
	if flags&reversibleFlag != 0 {
		row = store.AppendNumbers(row, seen.Moved, seen.EventNanos-happened*int64(time.Millisecond))
		row = store.AppendText(row, seen.ToLocationID)
	}
	if flags&scopeFlag != 0 {
		row = store.AppendText(store.AppendText(row, seen.Content.LocationID), seen.Content.Origin)
	}
	if flags&referenceFlag != 0 {
		row = binary.LittleEndian.AppendUint64(row, seen.Content.Reference)
	}
	return row
}

// readSeen also returns the rest of the row, which on disk is its page's number.
func readSeen(row store.Reader) (seen ledger.Seen, rest store.Reader) {
	seen.Content.TimeMillis = row.Number()
	seen.AcceptedMillis = seen.Content.TimeMillis + row.Number()
	seen.Source.Partition = int32(row.Number())
	seen.Source.Offset = row.Number()
	flags := row.Byte()
	seen.ByFormat1 = flags&byFormat1Flag != 0
	seen.Content.Fields = row.Text()
	if flags&refusedFlag != 0 {
		seen.Refusal = ledger.Reason(row.Text())
	}
	if flags&reversibleFlag != 0 {
		seen.Reversible = true
		seen.Moved = row.Number()
		seen.EventNanos = seen.Content.TimeMillis*int64(time.Millisecond) + row.Number()
		seen.ToLocationID = row.Text()
	}
	if flags&scopeFlag != 0 {
		seen.Content.LocationID = row.Text()
		seen.Content.Origin = row.Text()
	}
	if flags&referenceFlag != 0 {
		seen.Content.Reference = binary.LittleEndian.Uint64(row)
		row = row[8:]
	}
	return seen, row
}
