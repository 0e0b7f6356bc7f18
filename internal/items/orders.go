package items

import (
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

func appendOrder(dst []byte, item *engine.Item) []byte {
	dst = store.AppendNumbers(dst, int64(item.Source.Partition), item.Source.Offset)
	return ledger.AppendOrderRequest(dst, item.Order)
}

func readOrder(value store.Reader, item *engine.Item) {
	item.Source.Partition = int32(value.Number())
	item.Source.Offset = value.Number()
	item.Order = new(ledger.ReadOrderRequest(store.SharedText(value)))
}
