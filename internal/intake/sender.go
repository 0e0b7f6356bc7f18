package intake

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A Sender produces events to a flow's input topic, each on its owner's partition.
type Sender struct {
	producer   *kafka.Producer
	topic      string
	partitions int32
}

// NewSender returns a sender to a flow.
func NewSender(f *flow.Flow) (*Sender, error) {
	producer, err := kafka.NewProducer(f.Client.Config)
	if err != nil {
		return nil, err
	}
	return &Sender{producer: producer, topic: f.Input, partitions: f.Partitions}, nil
}

// Close ends the sender's connections.
func (s *Sender) Close() { s.producer.Close() }

var plainHeaders = []kafka.Header{{Key: plainHeader}}

// usualEventBytes is room for an event's key and value.
const usualEventBytes = 192

// Start produces events and returns a function that waits until Kafka has all
// of them. The events may be reused as soon as Start returns.
func (s *Sender) Start(ctx context.Context, events []ledger.Event) (wait func() error) {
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
			Topic: s.topic, Partition: ledger.Owner(key, s.partitions),
			Key: key, Value: buffer[valueStart:], Headers: plainHeaders,
		}
	}
	delivered := s.producer.Start(ctx, records)
	return func() error {
		if err := delivered(); err != nil {
			return fmt.Errorf("send events: %w", err)
		}
		return nil
	}
}
