package changelog

import (
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// DecodeOrder reads a record of the orders topic. One that it cannot read is a stray.
func DecodeOrder(r *kafka.Record, logged *ledger.LoggedOrder) error {
	logged.Offset, logged.Transactional = r.Offset, r.Transactional()
	if err := codec.DecodeOrderRecord(r.Value, &logged.OrderRecord); err != nil {
		return err
	}
	if logged.OrderID != string(r.Key) {
		return fmt.Errorf("the record is for order %.300q, which is not its key", logged.OrderID)
	}
	return nil
}
