package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// Receipt says that Kafka has the events. Their outcomes come later.
type Receipt struct {
	Received int `json:"received"`
}

// PostEvents sends up to MaxEvents events through the server, and returns once
// Kafka has them. [Client.Event] gives an event's outcome.
//
// If any event is bad, none is sent and the error is a [*BadEventsError]. A seller
// that keeps posting only known events gets ErrThrottled.
func (c *Client) PostEvents(ctx context.Context, events ...ledger.Event) (Receipt, error) {
	// The codec leaves invalid UTF-8 for the server to refuse. encoding/json would
	// replace it, and so give two different events one id.
	body := []byte{'['}
	for i := range events {
		if i > 0 {
			body = append(body, ',')
		}
		body = codec.AppendEvent(body, &events[i])
	}
	body = append(body, ']')

	receipt, err := post[Receipt](ctx, c, nil, body, "events")
	if problem, ok := errors.AsType[*Problem](err); ok {
		if bad := badEventsOf(problem); len(bad) > 0 {
			return Receipt{}, &BadEventsError{Bad: bad, Total: len(events), problem: problem}
		}
	}
	return receipt, err
}

// badEventsOf returns the items of a posted array that a problem names.
func badEventsOf(problem *Problem) []BadEvent {
	var named []BadEvent
	for _, detail := range problem.Errors {
		bad := BadEvent{Detail: detail.Message}
		if _, err := fmt.Sscanf(detail.Location, "body[%d]", &bad.Index); err != nil {
			continue
		}
		_ = json.Unmarshal(detail.Value, &bad.Reason) // without a reason, the detail still explains it
		named = append(named, bad)
	}
	return named
}

// A BadEventsError says that no event was sent, because some are bad. It matches ErrBadRequest.
type BadEventsError struct {
	// Bad has every bad event, in the order in which they were given.
	Bad []BadEvent
	// Total is how many events were given.
	Total int

	problem *Problem // nil if no server was asked
}

// A BadEvent is one event that breaks the rules.
type BadEvent struct {
	// Index is the event's position among those that were given, from 0.
	Index  int
	Reason ledger.Reason
	Detail string
}

// Error names the first bad event.
func (e *BadEventsError) Error() string {
	text := fmt.Sprintf("%d of %d events are bad, so none was sent", len(e.Bad), e.Total)
	if len(e.Bad) > 0 {
		text += fmt.Sprintf("; events[%d]: %s", e.Bad[0].Index, e.Bad[0].Detail)
	}
	return text
}

// Unwrap returns the server's [*Problem] if there is one, and otherwise ErrBadRequest.
func (e *BadEventsError) Unwrap() error {
	if e.problem == nil {
		return ErrBadRequest
	}
	return e.problem
}
