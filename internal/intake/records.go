// Package intake writes and reads the records that processors take in: those of
// the input topic and of the loop topic.
package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"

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

// Forward returns the loop record that takes an input record to its owner. It
// keeps the original value, for the owner's rejection, and shares memory with r.
func Forward(f *flow.Flow, r *kafka.Record, key []byte, owner int32) kafka.Record {
	source := strconv.AppendInt(make([]byte, 0, 24), int64(r.Partition), 10)
	source = strconv.AppendInt(append(source, ':'), r.Offset, 10)
	headers := []kafka.Header{{Key: sourceHeader, Value: source}}
	for _, h := range r.Headers {
		switch {
		case h.Key == plainHeader: // its value is never read
			headers = append(headers, kafka.Header{Key: plainHeader})
		case len(h.Value) > ledger.MaxTextBytes: // the event decoded, so this played no part in it
		case h.Key == idHeader || h.Key == timeHeader:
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
	if errPartition != nil || errOffset != nil {
		return ledger.NoSource, false
	}
	return ledger.Source{Partition: int32(partition), Offset: offset}, true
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
