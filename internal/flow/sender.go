package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A Sender produces events to a flow's input topic, each on its owner's partition.
type Sender struct {
	kgo        *kgo.Client
	partitions int32
}

// NewSender returns a sender to a topic whose keys are hashed over partitions.
func NewSender(config kafka.Config, topic string, partitions int32) (*Sender, error) {
	cl, err := config.NewClient(
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(2*time.Millisecond), kgo.MaxBufferedRecords(50_000),
		// An event that may or may not have arrived is safe to send again.
		kgo.RecordDeliveryTimeout(publishTimeout), kgo.AllowIdempotentProduceCancellation(),
	)
	return &Sender{cl, partitions}, err
}

// Close ends the sender's connections.
func (s *Sender) Close() { s.kgo.Close() }

var plainHeaders = []kgo.RecordHeader{{Key: plainHeader}}

// Start produces events and returns a function that waits until Kafka has all
// of them. The events may be reused as soon as Start returns.
func (s *Sender) Start(ctx context.Context, events []ledger.Event) (wait func() error) {
	var acks kafka.Acks
	promise := acks.Expect(len(events))
	records, buf := make([]kgo.Record, len(events)), make([]byte, 0, 192*len(events))
	for i := range events {
		e, start := &events[i], len(buf)
		buf = ledger.AppendKey(buf, e.SellerID, e.SKU)
		key := buf[start:]
		buf = codec.AppendEvent(buf, e)
		records[i] = kgo.Record{Partition: ledger.Owner(key, s.partitions), Key: key, Value: buf[start+len(key):], Headers: plainHeaders}
		s.kgo.Produce(ctx, &records[i], promise)
	}
	return func() error {
		if err := acks.Wait(); err != nil {
			return fmt.Errorf("send events: %w", err)
		}
		return nil
	}
}
