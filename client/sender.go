package client

import (
	"context"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// ErrNoFlow is the error of [OpenSender], for errors.Is, if the flow has not been created.
var ErrNoFlow error = flow.ErrNoFlow

// SenderConfig says which flow to send to. The zero config means the default flow on a local broker.
type SenderConfig struct {
	Kafka cluster.Config
	// Flow defaults to "inventory".
	Flow string
}

// A Sender writes events to a flow, each on the partition of the processor that owns
// its key. It never writes to an input topic that the flow took over from another
// program. It is safe for concurrent use.
type Sender struct {
	input *intake.Sender
	kafka *kafka.Client
}

// OpenSender looks up a flow in Kafka and returns a sender to it. ctx bounds only the look-up.
func OpenSender(ctx context.Context, config SenderConfig) (*Sender, error) {
	target, err := flow.Open(ctx, config.Kafka, config.Flow)
	if err != nil {
		return nil, err
	}
	input, err := intake.NewSender(target)
	if err != nil {
		target.Client.Close()
		return nil, err
	}
	return &Sender{input: input, kafka: target.Client}, nil
}

// Send returns once Kafka has the events. Their outcomes come later.
//
// It first checks every event as a processor would. If any is bad, none is sent
// and the error is a [*BadEventsError]. Each event needs its EventID, even in a
// flow that derives ids for other producers.
//
// It fails if the flow's input topic has been deleted or recreated, even since OpenSender.
//
// After any other error Kafka may have some of the events, and it is safe to send them all again.
func (s *Sender) Send(ctx context.Context, events ...ledger.Event) error {
	if err := checkEvents(events); err != nil {
		return err
	}
	wait := s.input.Start(ctx, events)
	return wait()
}

// Close ends the sender's connections. A Send that is still waiting fails.
func (s *Sender) Close() {
	s.input.Close()
	s.kafka.Close()
}

// checkEvents decodes the very bytes that a processor would read.
func checkEvents(events []ledger.Event) error {
	var bad []BadEvent
	var encoded []byte
	for i := range events {
		encoded = codec.AppendEvent(encoded[:0], &events[i])
		_, fault := codec.Plain.Decode(encoded, codec.Headers{})
		if fault != nil {
			bad = append(bad, BadEvent{Index: i, Reason: fault.Reason, Detail: fault.Detail})
		}
	}
	if len(bad) > 0 {
		return &BadEventsError{Bad: bad, Total: len(events)}
	}
	return nil
}
