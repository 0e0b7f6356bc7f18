package gokaio

import (
	"sync"

	"github.com/IBM/sarama"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/items"
)

// Messages are items on their way to Goka.
//
// A record cannot be given to Goka as it is: Goka reads and writes the table under
// a message's key, and the ledger key is in the value. So each message has the
// ledger key, and as its value the item that was decoded from the record.
type Messages struct {
	list   []sarama.ConsumerMessage
	values []byte
}

// Add appends the item of the record at an offset. The key must not change until
// the item has been decided.
func (m *Messages) Add(topic string, partition int32, offset int64, key []byte, item *engine.Item) {
	start := len(m.values)
	m.values = items.Append(m.values, item)
	m.list = append(m.list, sarama.ConsumerMessage{
		Topic: topic, Partition: partition, Offset: offset, Key: key, Value: m.values[start:],
	})
}

// Len is the number of messages.
func (m *Messages) Len() int { return len(m.list) }

// Reset takes every message out. No text of their items may be in use any more.
func (m *Messages) Reset() {
	clear(m.list)
	m.list, m.values = m.list[:0], m.values[:0]
}

// itemCodec is the codec of the group's input and loop streams.
type itemCodec struct{}

// A decodedItem is an item, with the memory for its step.
type decodedItem struct {
	engine.Item
	step engine.OrderStep
}

// spareItems are given back when the callback ends.
var spareItems = sync.Pool{New: func() any { return new(decodedItem) }}

func (itemCodec) Encode(value any) ([]byte, error) {
	return items.Append(nil, value.(*engine.Item)), nil
}

func (itemCodec) Decode(value []byte) (any, error) {
	decoded := spareItems.Get().(*decodedItem)
	items.Read(value, &decoded.Item, &decoded.step)
	return decoded, nil
}
