package store

import (
	"encoding/binary"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
)

// AppendRecord appends a Kafka record's offset, time, key, value and headers.
func AppendRecord(row []byte, r *kafka.Record) []byte {
	row = AppendNumbers(row, r.Offset, r.Timestamp.UnixMilli(), int64(len(r.Headers)))
	for _, header := range r.Headers {
		row = appendBytes(AppendText(row, header.Key), header.Value)
	}
	return appendBytes(appendBytes(row, r.Key), r.Value)
}

// Record takes what AppendRecord wrote. The record shares the row's memory.
func (r *Reader) Record() (record kafka.Record) {
	record.Offset = r.Number()
	record.Timestamp = time.UnixMilli(r.Number())
	for range r.Number() {
		record.Headers = append(record.Headers, kafka.Header{Key: r.Text(), Value: r.bytes()})
	}
	record.Key = r.bytes()
	record.Value = r.bytes()
	return record
}

// nilLength tells nil from empty, as Kafka does.
const nilLength = -1

func appendBytes(row, value []byte) []byte {
	if value == nil {
		return binary.AppendVarint(row, nilLength)
	}
	return append(binary.AppendVarint(row, int64(len(value))), value...)
}

func (r *Reader) bytes() []byte {
	length := r.Number()
	if length == nilLength {
		return nil
	}
	value := (*r)[:length:length]
	*r = (*r)[length:]
	return value
}
