package processor

import (
	"slices"
	"sync"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// stockRecords are one transaction's records for the stock topic: the last
// change of each key.
type stockRecords struct {
	records []kafka.Record
	// bytes backs the records' keys and values.
	bytes   []byte
	written map[string]bool
}

var stockRecordPool = sync.Pool{New: func() any { return &stockRecords{written: map[string]bool{}} }}

func newStockRecords(topic string, batches []*batch) *stockRecords {
	const usualRecordBytes = 160
	changes := 0
	for _, b := range batches {
		changes += len(b.stock)
	}
	s := stockRecordPool.Get().(*stockRecords)
	s.records = slices.Grow(s.records, changes)
	s.bytes = slices.Grow(s.bytes, changes*usualRecordBytes)
	for _, b := range slices.Backward(batches) {
		for _, change := range slices.Backward(b.stock) {
			s.written[change.key] = true
			if isFirstTime := len(s.written) > len(s.records); isFirstTime {
				s.add(kafka.Record{Topic: topic, Partition: b.Partition, Timestamp: b.now}, change)
			}
		}
	}
	return s
}

func (s *stockRecords) add(record kafka.Record, change stockChange) {
	keyStart := len(s.bytes)
	s.bytes = append(s.bytes, change.key...)
	record.Key = s.bytes[keyStart:]
	if change.level.Seq > 0 {
		valueStart := len(s.bytes)
		stock := change.level.Stock(ledger.SplitKey(change.key))
		s.bytes = codec.AppendStock(s.bytes, &stock)
		record.Value = s.bytes[valueStart:]
	}
	s.records = append(s.records, record)
}

func (s *stockRecords) recycle() {
	clear(s.records)
	clear(s.written)
	s.records, s.bytes = s.records[:0], s.bytes[:0]
	stockRecordPool.Put(s)
}
