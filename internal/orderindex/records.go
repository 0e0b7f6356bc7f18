package orderindex

import (
	"encoding/binary"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// maxRecordsBytes ends a list of large records early. Each conflict has all its lines.
const maxRecordsBytes = 256 << 10

// recordKey has a byte between the id and the seq that no id has, because it is not UTF-8.
func recordKey(orderID string, seq int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(orderID+"\xff"), uint64(seq))
}

// Records returns the records that made an order which Order has returned, oldest first.
// Of more than limit, or of too many large ones, it returns the first and the latest.
func (s *Store) Records(order *ledger.Order, limit int) (records []ledger.OrderRecord, err error) {
	size := 0
	for seq := order.Seq; seq > 0; seq-- {
		if len(records) >= limit-1 || size > maxRecordsBytes {
			seq = 1
		}
		value, err := s.records.Get(recordKey(order.OrderID, seq))
		if value == nil {
			return nil, s.db.Damaged(err, "an order lacks one of its records")
		}
		size += len(value)
		records = append(records, ledger.ReadOrderRecord(store.SharedText(value)))
	}
	slices.Reverse(records)
	return records, nil
}
