// Package intake writes and reads the records that processors take in: those of
// the input topic and of the loop topic.
package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// The record headers that stockledger reads.
const (
	plainHeader  = "stockledger-plain"  // an input record in the plain form
	sourceHeader = "stockledger-source" // a forwarded record's PARTITION:OFFSET
	repairHeader = "stockledger-repair" // a loop record that is a repair
	idHeader     = "ce_id"
	timeHeader   = "ce_time"
)

// Decode reads an input record, or a forwarded copy of one.
func Decode(f *flow.Flow, r *kafka.Record) (ledger.Event, *codec.Fault) {
	var h codec.Headers
	for _, header := range r.Headers {
		switch header.Key {
		case plainHeader:
			h.Plain = true
		case idHeader:
			h.ID = header.Value
		case timeHeader:
			h.Time = header.Value
		}
	}
	return f.Decoder.Decode(r.Value, h)
}

// Forward returns the loop record that takes an input record to its owner. It
// keeps the original value, and shares memory with r.
func Forward(f *flow.Flow, r *kafka.Record, key []byte, owner int32) kafka.Record {
	source := append(strconv.AppendInt(make([]byte, 0, 24), int64(r.Partition), 10), ':')
	headers := []kafka.Header{{Key: sourceHeader, Value: strconv.AppendInt(source, r.Offset, 10)}}
	for _, h := range r.Headers {
		// The event decoded, so a header past the limit played no part in it.
		if (h.Key == plainHeader || h.Key == idHeader || h.Key == timeHeader) && len(h.Value) <= ledger.MaxTextBytes {
			headers = append(headers, h)
		}
	}
	return kafka.Record{Topic: f.Name.Loop(), Partition: owner, Key: key, Value: r.Value, Headers: headers}
}

// ForwardedFrom returns the source of a loop record that is a forwarded event.
func ForwardedFrom(r *kafka.Record) (ledger.Source, bool) {
	if len(r.Headers) == 0 || r.Headers[0].Key != sourceHeader {
		return ledger.NoSource, false
	}
	left, right, _ := bytes.Cut(r.Headers[0].Value, []byte(":"))
	partition, errPartition := strconv.ParseInt(string(left), 10, 32)
	offset, errOffset := strconv.ParseInt(string(right), 10, 64)
	return ledger.Source{Partition: int32(partition), Offset: offset}, errPartition == nil && errOffset == nil
}

// IsRepair reports whether a loop record is a repair.
func IsRepair(r *kafka.Record) bool { return len(r.Headers) > 0 && r.Headers[0].Key == repairHeader }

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

// RejectionKey is the identity of an input record.
func RejectionKey(f *flow.Flow, s ledger.Source) []byte {
	return fmt.Appendf(nil, "%s:%d:%d", f.InputID, s.Partition, s.Offset)
}
