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

// ErrNoOrders says that a flow's format is too old for orders.
var ErrNoOrders = errors.New("this flow has format 1, which has no orders; run `stockledger upgrade`")

// A Sender produces events and orders to a flow, each on its owner's partition. They go to the
// input topic or, if the flow took that over from another program, to the loop topic.
type Sender struct {
	flow  *flow.Flow
	route route
	// ready says that events may be sent, as far as the flow's start goes.
	ready atomic.Bool
	// verifiedAt is when the input topic was last seen to be the flow's.
	verifiedAt atomic.Pointer[time.Time]
	// orderDecoder is nil until an order is sent.
	orderDecoder atomic.Pointer[codec.Decoder]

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
	s := &Sender{flow: f, producer: producer, route: inputRoute(f)}
	if f.ID != "" && f.TookOver() {
		s.route = loopRoute(f)
	}
	// An event that came before the earlier ids in the loop topic could repeat one of them unnoticed.
	s.ready.Store(f.Opened || !f.KnowsEarlierIDs && !f.IsImporting())
	return s, nil
}

// Topic is the one that the sender writes.
func (s *Sender) Topic() string { return s.route.topic }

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
	waitForSources := s.StartWithSources(ctx, events)
	return func() error {
		_, err := waitForSources()
		return err
	}
}

// StartWithSources is Start whose wait also returns the source that each event's entry or rejection will name.
func (s *Sender) StartWithSources(ctx context.Context, events []ledger.Event) (wait func() ([]ledger.Source, error)) {
	return s.startVerified(ctx, "events", s.route.eventRecords(events))
}

// StartOrders is StartWithSources for checked orders, and actions on them.
func (s *Sender) StartOrders(
	ctx context.Context, requests []ledger.OrderRequest,
) (wait func() ([]ledger.Source, error)) {
	records := make([]kafka.Record, len(requests))
	for i := range requests {
		records[i] = s.route.orderRecord(&requests[i])
	}
	return s.startVerified(ctx, "orders", records)
}

// OrderDecoder returns the decoder that checks orders for the flow, or ErrNoOrders.
func (s *Sender) OrderDecoder(ctx context.Context) (*codec.Decoder, error) {
	if decoder := s.orderDecoder.Load(); decoder != nil {
		return decoder, nil
	}
	f := s.flow
	if !f.Format().HasOrders() { // it may have been upgraded since it was read
		latest, err := f.Latest(ctx)
		if err != nil {
			return nil, err
		}
		f = latest
	}
	if !f.Format().HasOrders() {
		return nil, ErrNoOrders
	}
	s.orderDecoder.Store(f.PresentDecoder())
	return f.PresentDecoder(), nil
}

// SendOrder sends one checked request, and spares the check that follows a write. The
// caller must see the request's outcome, or call Verify, before it says that it was sent.
func (s *Sender) SendOrder(ctx context.Context, request *ledger.OrderRequest) (ledger.Source, error) {
	if err := s.checkBefore(ctx); err != nil {
		return ledger.NoSource, fmt.Errorf("send the order: %w", err)
	}
	wait := s.produce(ctx, []kafka.Record{s.route.orderRecord(request)})
	sources, err := wait()
	if err != nil {
		return ledger.NoSource, fmt.Errorf("send the order: %w", cmp.Or(s.Verify(ctx), err))
	}
	return sources[0], nil
}

func (s *Sender) startVerified(
	ctx context.Context, what string, records []kafka.Record,
) (wait func() ([]ledger.Source, error)) {
	if err := s.checkBefore(ctx); err != nil {
		return func() ([]ledger.Source, error) { return nil, fmt.Errorf("send %s: %w", what, err) }
	}
	delivered := s.produce(ctx, records)
	return func() ([]ledger.Source, error) {
		sources, deliveryErr := delivered()
		// Only a check after the write shows that it went to the topic that the flow reads.
		// If both fail, the check has the cause.
		if err := cmp.Or(s.Verify(ctx), deliveryErr); err != nil {
			return nil, fmt.Errorf("send %s: %w", what, err)
		}
		return sources, nil
	}
}

func (s *Sender) produce(ctx context.Context, records []kafka.Record) (wait func() ([]ledger.Source, error)) {
	producer := s.currentProducer()
	delivered := producer.Start(ctx, records)
	return func() ([]ledger.Source, error) {
		err := delivered()
		if errors.Is(err, kafka.ErrTooLarge) || kafka.Gone(err) {
			s.replaceProducer(producer)
		}
		if err != nil {
			return nil, err
		}
		sources := make([]ledger.Source, len(records))
		for i := range records {
			sources[i] = s.sourceOf(&records[i])
		}
		return sources, nil
	}
}

// sourceOf is for a record that Kafka has taken.
func (s *Sender) sourceOf(r *kafka.Record) ledger.Source {
	if s.route.topic == s.flow.Input {
		return ledger.Source{Partition: r.Partition, Offset: r.Offset}
	}
	return ledger.SentAt(r.Offset)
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
		if latest.IsImporting() {
			return flow.ErrImporting
		}
		if !latest.Opened {
			return ErrNotOpened
		}
		s.ready.Store(true)
	}
	at := s.verifiedAt.Load()
	if at != nil && time.Since(*at) < verifiedFor {
		return nil
	}
	// One caller checks again. The others go by the last check, which a failure wipes out.
	if at != nil && !s.verifiedAt.CompareAndSwap(at, new(time.Now())) {
		return nil
	}
	return s.Verify(ctx)
}

// Verify refuses an input topic that is not the flow's own. That also matters to a sender
// to the loop topic: no processor runs without the flow's input.
func (s *Sender) Verify(ctx context.Context) error {
	if err := s.flow.VerifyInput(ctx); err != nil {
		s.verifiedAt.Store(nil)
		return err
	}
	s.verifiedAt.Store(new(time.Now()))
	return nil
}
