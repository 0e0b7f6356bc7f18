package intake

import (
	"errors"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// ErrNoOrders says that a flow's format is too old for orders.
var ErrNoOrders = errors.New("this flow has format 1, which has no orders; run `stockledger upgrade`")

// orderRecord returns the record that sends a checked order, or an action on one, to its owner.
func (s *Sender) orderRecord(request *ledger.OrderRequest) kafka.Record {
	return kafka.Record{
		Topic: s.topic, Partition: ledger.OrderOwner(request.OrderID, s.flow.Partitions),
		Key: []byte(request.OrderID), Value: codec.AppendOrder(nil, request), Headers: s.headers,
	}
}
