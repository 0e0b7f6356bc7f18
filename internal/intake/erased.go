package intake

import (
	"slices"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// erasedDetail is the same for every rejection that would otherwise tell of an erased seller.
const erasedDetail = "the record names a seller who has been erased, so nothing of it is kept"

var erasedFault = &ledger.Fault{Reason: ledger.Erased, Detail: erasedDetail}

// erase takes the erased sellers out of an item that has just been read, and returns its key.
func erase(erased erasure.Sellers, item *engine.Item, key []byte) []byte {
	switch {
	case item.Order != nil:
		item.Order.Lines, _ = ledger.EraseLines(item.Order.Lines, erased.Has)
	case erased.Has(item.SellerID) || hasErasedFault(item):
		item.Event, item.ID, item.Fault = ledger.Event{}, ledger.ID{}, erasedFault
		return nil
	}
	return key
}

func hasErasedFault(item *engine.Item) bool {
	return item.Fault != nil && item.Fault.Reason == ledger.Erased
}

// mayTellOfErased reports whether the rejection of a record that could not be read must keep nothing
// of it. The rejection's own texts count too, since the record may have the name in escapes.
func mayTellOfErased(erased erasure.Sellers, r *kafka.Record, item *engine.Item, rejection *ledger.Rejection) bool {
	if len(erased) == 0 || item.Fault == nil {
		return false
	}
	if hasErasedFault(item) || item.Order != nil && slices.Contains(item.Order.Lines, ledger.ErasedLine) {
		return true
	}
	texts := [][]byte{r.Key, r.Value, rejection.Original, []byte(rejection.Detail)}
	return slices.ContainsFunc(texts, erased.AreNamedIn)
}

// erasedEventRecord stands in the loop topic for a sent event of an erased seller, and is rejected like one.
func erasedEventRecord(sent *kafka.Record) kafka.Record {
	headers := append(slices.Clone(sent.Headers), faultHeaderOf(erasedFault))
	return kafka.Record{Topic: sent.Topic, Partition: sent.Partition, Value: []byte("{}"), Headers: headers}
}
