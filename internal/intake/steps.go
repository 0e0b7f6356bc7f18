package intake

import (
	"bytes"
	"iter"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/steps"
	"github.com/stockledger/stockledger/ledger"
)

// A record of steps takes no more once it has this many, or this many bytes. The count is
// in its first byte, so that a reader can tell its work before it reads it.
const (
	maxStepsPerRecord = 128
	fullStepsBytes    = 8 << 10
)

var stepsHeaders = []kafka.Header{{Key: stepsHeader}}

// An Outbox packs steps into few loop records. Those for one partition stay in order.
type Outbox struct {
	Records []kafka.Record
	// Bytes is the size of all the steps.
	Bytes int
	// open has the index in Records of each partition's latest record.
	open map[int32]int
	// spare has the values of earlier records.
	spare [][]byte
}

// Add puts a step in the outbox.
func (o *Outbox) Add(f *flow.Flow, step *engine.OrderStep) {
	record := o.recordFor(f, step.Owner(f.Partitions))
	o.Bytes -= len(record.Value)
	record.Value = steps.Append(record.Value, step)
	record.Value[0]++
	o.Bytes += len(record.Value)
}

func (o *Outbox) recordFor(f *flow.Flow, partition int32) *kafka.Record {
	if i, isOpen := o.open[partition]; isOpen {
		if value := o.Records[i].Value; value[0] < maxStepsPerRecord && len(value) < fullStepsBytes {
			return &o.Records[i]
		}
	}
	if o.open == nil {
		o.open = map[int32]int{}
	}
	o.open[partition] = len(o.Records)
	o.Records = append(o.Records, kafka.Record{
		Topic: f.Name.Loop(), Partition: partition, Value: append(o.takeSpare(), 0), Headers: stepsHeaders,
	})
	return &o.Records[len(o.Records)-1]
}

func (o *Outbox) takeSpare() (value []byte) {
	if len(o.spare) == 0 {
		return nil
	}
	last := len(o.spare) - 1
	value, o.spare = o.spare[last], o.spare[:last]
	return value[:0]
}

// Reset empties an outbox whose records Kafka has taken, and keeps their memory.
func (o *Outbox) Reset() {
	for i := range o.Records {
		o.spare = append(o.spare, o.Records[i].Value)
	}
	clear(o.Records)
	clear(o.open)
	o.Records, o.Bytes = o.Records[:0], 0
}

// IsSteps reports whether a record holds steps of orders. ReadSteps reads those, and Read the others.
func IsSteps(f *flow.Flow, r *kafka.Record) bool {
	return len(r.Headers) > 0 && r.Headers[0].Key == stepsHeader && r.Topic != f.Input && f.Format().HasOrders()
}

// CountItems returns about how many items a record has.
func CountItems(f *flow.Flow, r *kafka.Record) int {
	if f.PresentDecoder().HasEach() && r.Topic == f.Input { // each element is an object
		return min(max(bytes.Count(r.Value, []byte("{")), 1), codec.MaxElements)
	}
	if !IsSteps(f, r) || len(r.Value) == 0 {
		return 1
	}
	return max(int(r.Value[0]), 1)
}

// ReadSteps yields the key and the item of each of a record's steps. An item is valid until
// the next. If some cannot be read, the last item has that fault.
func ReadSteps(f *flow.Flow, r *kafka.Record) iter.Seq2[[]byte, *engine.Item] {
	return func(yield func([]byte, *engine.Item) bool) {
		var step engine.OrderStep
		var item engine.Item
		rest := string(r.Value[min(len(r.Value), 1):])
		keys := make([]byte, 0, len(rest)/2)
		for range CountItems(f, r) {
			var err error
			rest, err = steps.Read(rest, &step)
			item = engine.Item{Kind: step.Kind, Owner: step.Owner(f.Partitions), Step: &step, Place: placeOf(f, r)}
			item.Source = ledger.NoSource
			if err != nil || item.Owner != r.Partition {
				item.Fault = ledger.Faultf(ledger.Malformed, "%v", steps.ErrUnreadable)
			}
			keyStart := len(keys)
			keys = step.AppendKey(keys)
			if !yield(keys[keyStart:], &item) || item.Fault != nil {
				return
			}
		}
	}
}
