package client

import (
	"context"
	"sync/atomic"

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
	// flow is replaced once it is seen to be upgraded.
	flow atomic.Pointer[flow.Flow]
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
	s := &Sender{input: input, kafka: target.Client}
	s.flow.Store(target)
	return s, nil
}

// Send returns once Kafka has the events. Their outcomes come later.
//
// It first checks every event as a processor would. If any is bad, none is sent
// and the error is a [*BadEventsError]. Each event needs its EventID, even in a
// flow that derives ids for other producers. In a flow of format 1, an event with a
// location, an origin or any operation but an adjustment is bad.
//
// It fails if the flow's input topic has been deleted or recreated, even since OpenSender.
//
// After any other error Kafka may have some of the events, and it is safe to send them all again.
func (s *Sender) Send(ctx context.Context, events ...ledger.Event) error {
	read, err := readEvents(s.flow.Load(), events)
	if err != nil && s.findsUpgrade(ctx) {
		read, err = readEvents(s.flow.Load(), events)
	}
	if err != nil {
		return err
	}
	wait := s.input.Start(ctx, read)
	return wait()
}

// findsUpgrade reports whether the flow's format has been raised since the sender last looked.
func (s *Sender) findsUpgrade(ctx context.Context) bool {
	known := s.flow.Load()
	if known.Format() == ledger.LatestFormat {
		return false
	}
	latest, err := known.Latest(ctx)
	if err != nil || latest.Format() == known.Format() {
		return false
	}
	s.flow.Store(latest)
	return true
}

// Close ends the sender's connections. A Send that is still waiting fails.
func (s *Sender) Close() {
	s.input.Close()
	s.kafka.Close()
}

// readEvents returns events as a processor would read them, so that each goes to the owner of its key.
func readEvents(f *flow.Flow, events []ledger.Event) ([]ledger.Event, error) {
	var bad []BadEvent
	read := f.PresentDecoder().Reread(events, func(index int, fault *codec.Fault) {
		bad = append(bad, BadEvent{Index: index, Reason: fault.Reason, Detail: fault.Detail})
	})
	if len(bad) > 0 {
		return nil, &BadEventsError{Bad: bad, Total: len(events)}
	}
	return read, nil
}
