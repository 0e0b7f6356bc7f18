package intake

import (
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A route is the way by which sent events and orders reach their owners.
type route struct {
	topic      string
	partitions int32
	headers    []kafka.Header
	// erased are kept out of the records. Only the loop topic has a way to say that an event was theirs.
	erased erasure.Sellers
}

func inputRoute(f *flow.Flow) route {
	return route{topic: f.Input, partitions: f.Partitions, headers: []kafka.Header{{Key: plainHeader}}}
}

func loopRoute(f *flow.Flow) route {
	headers := []kafka.Header{{Key: sourceHeader, Value: appendSource(nil, ledger.NoSource)}, {Key: plainHeader}}
	return route{topic: f.Name.Loop(), partitions: f.Partitions, headers: headers, erased: f.Erased()}
}

// SentRecord returns the loop record that sends an item's Order, or else its Event, to its owner.
// It then has no place in the input: its source is the loop record itself.
func SentRecord(f *flow.Flow, item *engine.Item) kafka.Record {
	if item.Order != nil {
		return loopRoute(f).orderRecord(item.Order)
	}
	return loopRoute(f).eventRecords([]ledger.Event{item.Event})[0]
}

// orderRecord returns the record that sends a checked order, or an action on one, to its owner.
func (r route) orderRecord(request *ledger.OrderRequest) kafka.Record {
	sent := *request
	sent.Lines, _ = ledger.EraseLines(request.Lines, r.erased.Has)
	return kafka.Record{
		Topic: r.topic, Partition: ledger.OrderOwner(request.OrderID, r.partitions),
		Key: []byte(request.OrderID), Value: codec.AppendOrder(nil, &sent), Headers: r.headers,
	}
}

func (r route) eventRecords(events []ledger.Event) []kafka.Record {
	records := make([]kafka.Record, len(events))
	buffer := make([]byte, 0, usualEventBytes*len(events))
	for i := range events {
		event := &events[i]
		keyStart := len(buffer)
		buffer = ledger.AppendKey(buffer, event.SellerID, event.SKU)
		valueStart := len(buffer)
		buffer = codec.AppendEvent(buffer, event)
		key := buffer[keyStart:valueStart]
		records[i] = kafka.Record{
			Topic: r.topic, Partition: ledger.Owner(key, r.partitions),
			Key: key, Value: buffer[valueStart:], Headers: r.headers,
		}
		if r.erased.Has(event.SellerID) {
			records[i] = erasedEventRecord(&records[i])
		}
	}
	return records
}
