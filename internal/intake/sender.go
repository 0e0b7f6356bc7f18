package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// ErrNotOpened says that a flow takes no events yet.
var ErrNotOpened = errors.New("the flow's start is not complete; if `stockledger init` is not running, run it again")

// A Sender produces events to a flow, each on its owner's partition. They go to the
// input topic or, if the flow took that over from another program, to the loop topic.
type Sender struct {
	flow    *flow.Flow
	topic   string
	headers []kafka.Header
	// ready says that events may be sent, as far as the flow's start goes.
	ready atomic.Bool
	// verifiedAt is when the input topic was last seen to be the flow's.
	verifiedAt atomic.Pointer[time.Time]

	mu       sync.Mutex
	producer *kafka.Producer
	closed   bool
}

// NewSender returns a sender to a flow, whose Client must outlive it. A flow that
// is only planned has no ID, and no topic but its input.
func NewSender(f *flow.Flow) (*Sender, error) {
	producer, err := kafka.NewProducer(f.Client.Config)
	if err != nil {
		return nil, err
	}
	s := &Sender{flow: f, producer: producer, topic: f.Input, headers: []kafka.Header{{Key: plainHeader}}}
	if f.ID != "" && f.TookOver() {
		s.topic = f.Name.Loop()
		s.headers = []kafka.Header{{Key: sourceHeader, Value: appendSource(nil, ledger.NoSource)}, {Key: plainHeader}}
	}
	// An event that came before the earlier ids in the loop topic could repeat one of them unnoticed.
	s.ready.Store(f.Opened || !f.KnowsEarlierIDs)
	return s, nil
}

// Topic is the one that the sender writes.
func (s *Sender) Topic() string { return s.topic }

// Close ends the sender's connections.
func (s *Sender) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.producer.Close()
}

func (s *Sender) currentProducer() *kafka.Producer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.producer
}

// replaceProducer gives later writes a producer that asks for the topic's id and size limit again.
func (s *Sender) replaceProducer(failed *kafka.Producer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.producer != failed {
		return
	}
	if fresh, err := kafka.NewProducer(s.flow.Client.Config); err == nil {
		s.producer = fresh
		failed.Close()
	}
}

// Start produces events and returns a function that waits until Kafka has all
// of them. The events may be reused as soon as Start returns.
func (s *Sender) Start(ctx context.Context, events []ledger.Event) (wait func() error) {
	if err := s.checkBefore(ctx); err != nil {
		return func() error { return fmt.Errorf("send events: %w", err) }
	}
	producer := s.currentProducer()
	delivered := producer.Start(ctx, s.records(events))
	return func() error {
		deliveryErr := delivered()
		if errors.Is(deliveryErr, kafka.ErrTooLarge) || kafka.Gone(deliveryErr) {
			s.replaceProducer(producer)
		}
		// Only a check after the write shows that it went to the topic that the flow reads.
		// If both fail, the check has the cause.
		if err := cmp.Or(s.verify(ctx), deliveryErr); err != nil {
			return fmt.Errorf("send events: %w", err)
		}
		return nil
	}
}

// verifiedFor spares a busy sender one of its two checks for each write.
const verifiedFor = time.Second

// checkBefore keeps events out of a topic where they would do no good.
func (s *Sender) checkBefore(ctx context.Context) error {
	if !s.ready.Load() {
		latest, err := flow.Load(ctx, s.flow.Client, s.flow.Name)
		if err != nil {
			return err
		}
		if !latest.Opened {
			return ErrNotOpened
		}
		s.ready.Store(true)
	}
	if at := s.verifiedAt.Load(); at != nil && time.Since(*at) < verifiedFor {
		return nil
	}
	return s.verify(ctx)
}

// verify also matters to a sender to the loop topic: no processor runs without the flow's input.
func (s *Sender) verify(ctx context.Context) error {
	if err := s.flow.VerifyInput(ctx); err != nil {
		s.verifiedAt.Store(nil)
		return err
	}
	s.verifiedAt.Store(new(time.Now()))
	return nil
}

func (s *Sender) records(events []ledger.Event) []kafka.Record {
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
			Topic: s.topic, Partition: ledger.Owner(key, s.flow.Partitions),
			Key: key, Value: buffer[valueStart:], Headers: s.headers,
		}
	}
	return records
}
