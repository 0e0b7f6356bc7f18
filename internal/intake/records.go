// Package intake writes and reads the records that processors take in: those of
// the input topic and of the loop topic.
package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// The record headers that stockledger reads.
const (
	plainHeader    = "stockledger-plain"   // a record in the plain form
	sourceHeader   = "stockledger-source"  // a loop record's PARTITION:OFFSET in the input, and from format 2 :MILLIS
	earlierHeader  = "stockledger-earlier" // a loop record from before the starting point
	faultHeader    = "stockledger-fault"   // a loop record that only format 1 reads, or is erased: REASON:DETAIL
	repairHeader   = "stockledger-repair"  // a loop record that is a repair
	stepsHeader    = "stockledger-steps"   // a loop record that holds steps of orders
	idHeader       = "ce_id"
	timeHeader     = "ce_time"
	originHeader   = "ce_source"
	outboxIDHeader = "id"
)

// usualEventBytes is room for an event's key and value, or for its source and value.
const usualEventBytes = 208

// Forward returns the loop record that takes an event or an order to its owner. It holds only
// the fields that were read, so it is small whatever the input record was.
func Forward(f *flow.Flow, item *engine.Item, key []byte) kafka.Record {
	buffer := appendSource(make([]byte, 0, usualEventBytes), item.Source)
	if f.Format() > ledger.Format1 {
		buffer = strconv.AppendInt(append(buffer, ':'), item.Arrival.Micros/engine.MicrosPerMilli, 10)
	}
	valueStart := len(buffer)
	buffer = appendPlain(buffer, item)
	headers := []kafka.Header{{Key: sourceHeader, Value: buffer[:valueStart]}, {Key: plainHeader}}
	if item.Kind == engine.Earlier {
		headers = append(headers, kafka.Header{Key: earlierHeader})
	}
	if item.Fault != nil { // the field that has the fault is not in the plain form
		headers = append(headers, faultHeaderOf(item.Fault))
	}
	return kafka.Record{
		Topic: f.Name.Loop(), Partition: item.Owner, Key: key, Value: buffer[valueStart:], Headers: headers,
	}
}

func faultHeaderOf(fault *ledger.Fault) kafka.Header {
	return kafka.Header{Key: faultHeader, Value: []byte(string(fault.Reason) + ":" + fault.Detail)}
}

func appendPlain(dst []byte, item *engine.Item) []byte {
	if item.Order != nil {
		return codec.AppendOrder(dst, item.Order)
	}
	return codec.AppendEvent(dst, &item.Event)
}

// CopyEarlier returns the loop records that tell their owners of the events in a record
// from before the starting point. They share no memory with r.
func CopyEarlier(f *flow.Flow, r *kafka.Record) (copies []kafka.Record) {
	var item engine.Item
	for key := range Read(f, r, &item) {
		if item.Fault == nil && item.Kind != engine.Order {
			item.Kind = engine.Earlier
			copies = append(copies, Forward(f, &item, bytes.Clone(key)))
		}
	}
	return copies
}

func appendSource(dst []byte, source ledger.Source) []byte {
	dst = strconv.AppendInt(dst, int64(source.Partition), 10)
	return strconv.AppendInt(append(dst, ':'), source.Offset, 10)
}

// ForwardedFrom returns the source of a loop record that is an event or an order.
func ForwardedFrom(r *kafka.Record) (ledger.Source, bool) {
	if len(r.Headers) == 0 || r.Headers[0].Key != sourceHeader {
		return ledger.NoSource, false
	}
	left, right, _ := bytes.Cut(r.Headers[0].Value, []byte(":"))
	right, _, _ = bytes.Cut(right, []byte(":"))
	partition, errPartition := strconv.ParseInt(string(left), 10, 32)
	offset, errOffset := strconv.ParseInt(string(right), 10, 64)
	if errPartition != nil || errOffset != nil {
		return ledger.NoSource, false
	}
	source := ledger.Source{Partition: int32(partition), Offset: offset}
	if source == ledger.NoSource { // a sender cannot know the offset that its record will get
		return ledger.SentAt(r.Offset), true
	}
	return source, true
}

// arrivalOf returns the time that a forwarded event's input record had.
func arrivalOf(r *kafka.Record) (millis int64, isGiven bool) {
	source := r.Headers[0].Value
	if bytes.Count(source, []byte(":")) < 2 {
		return 0, false
	}
	millis, err := strconv.ParseInt(string(source[bytes.LastIndexByte(source, ':')+1:]), 10, 64)
	return millis, err == nil
}

func isRepair(r *kafka.Record) bool { return len(r.Headers) > 0 && r.Headers[0].Key == repairHeader }

// A Command is a repair for the owner of a partition.
type Command struct {
	Partition int32
	Key       string
	ledger.Repair
}

// SendRepairs puts commands in the loop topic.
func SendRepairs(ctx context.Context, f *flow.Flow, commands []Command) error {
	records := make([]kafka.Record, len(commands))
	for i, c := range commands {
		value, err := json.Marshal(c.Repair)
		if err != nil {
			return err
		}
		records[i] = kafka.Record{
			Topic: f.Name.Loop(), Partition: c.Partition, Key: []byte(c.Key), Value: value,
			Headers: []kafka.Header{{Key: repairHeader}},
		}
	}
	return f.Client.Publish(ctx, records...)
}
