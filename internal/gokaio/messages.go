package gokaio

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/IBM/sarama"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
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
	m.values = appendItem(m.values, item)
	m.list = append(m.list, sarama.ConsumerMessage{
		Topic: topic, Partition: partition, Offset: offset, Key: key, Value: m.values[start:],
	})
}

// Reserve makes room for the values of n messages.
func (m *Messages) Reserve(n int) {
	const usualValueBytes = 84
	m.values = slices.Grow(m.values, n*usualValueBytes)
}

// Len is the number of messages.
func (m *Messages) Len() int { return len(m.list) }

// Reset takes every message out. The values' memory is not used again: texts may still point into it.
func (m *Messages) Reset() {
	clear(m.list)
	m.list, m.values = m.list[:0], nil
}

// valueFields are an event's fields without those of the key.
var valueFields = ledger.FieldsExcept(ledger.FieldSellerID, ledger.FieldSKU)

func appendItem(dst []byte, item *engine.Item) []byte {
	dst = append(dst, byte(item.Kind))
	switch item.Kind {
	case engine.Tick:
		return store.AppendNumbers(dst, item.HorizonMillis)
	case engine.Repair:
		dst = store.AppendNumbers(dst, item.Repair.Seq, item.Repair.Sum, item.Repair.Recorded)
		return store.AppendText(dst, item.Repair.ReplayID)
	}
	var beforeUpgrade byte
	if item.BeforeUpgrade {
		beforeUpgrade = 1
	}
	dst = append(dst, byte(item.Format), beforeUpgrade)
	dst = store.AppendNumbers(dst, int64(item.Source.Partition), item.Source.Offset)
	dst = append(dst, item.ID[:]...)
	return ledger.AppendFields(dst, &item.Event, valueFields)
}

func readItem(value store.Reader, item *engine.Item) {
	*item = engine.Item{Kind: engine.Kind(value.Byte())}
	switch item.Kind {
	case engine.Tick:
		item.HorizonMillis = value.Number()
	case engine.Repair:
		item.Repair.Seq = value.Number()
		item.Repair.Sum = value.Number()
		item.Repair.Recorded = value.Number()
		item.Repair.ReplayID = value.Text()
	default:
		item.Format = ledger.Format(value.Byte())
		item.BeforeUpgrade = value.Byte() == 1
		item.Source.Partition = int32(value.Number())
		item.Source.Offset = value.Number()
		item.ID = ledger.ID(value)
		// A message's value never changes, so the event's texts need no copy.
		ledger.ReadFields(sharedText(value[len(item.ID):]), &item.Event)
	}
}

// sharedText returns bytes as a text, with no copy. They must not change while it is in use.
func sharedText(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// itemCodec is the codec of the group's input and loop streams.
type itemCodec struct{}

// items are given back when the callback ends.
var items = sync.Pool{New: func() any { return new(engine.Item) }}

func (itemCodec) Encode(value any) ([]byte, error) { return appendItem(nil, value.(*engine.Item)), nil }

func (itemCodec) Decode(value []byte) (any, error) {
	item := items.Get().(*engine.Item)
	readItem(value, item)
	return item, nil
}
