package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// Receipt says that Kafka has the events.
type Receipt struct {
	Received int `json:"received"`
	// Outcomes is nil unless the request waited.
	Outcomes []EventOutcome `json:"outcomes,omitzero" doc:"With wait: one for each event, in order."`
}

// Pending is the outcome of an event that was not decided before the wait ran out.
const Pending ledger.Outcome = "pending"

// An EventOutcome is what became of one posted event.
type EventOutcome struct {
	Outcome ledger.Outcome `json:"outcome" enum:"accepted,duplicate,rejected,pending"`
	// Reason says why the event was rejected or, in a duplicate, why its first copy was.
	Reason ledger.Reason `json:"reason,omitempty" doc:"Why the event, or a duplicate's first copy, was rejected."`
	// Detail explains the Reason. It is empty if the server does not have that rejection in time.
	Detail string `json:"detail,omitempty" doc:"Explains the reason, if the server has that rejection in time."`
	// Entry is the event's own or, in a duplicate, that of its first copy. Some rejections have none.
	Entry *ledger.Entry `json:"entry,omitempty"`
}

// Applied reports whether the event has taken effect, by this copy or by an earlier one.
func (o EventOutcome) Applied() bool { return o.Entry != nil && o.Entry.Kind == ledger.Applied }

// PostEvents sends up to MaxEvents events through the server, and returns once
// Kafka has them. [Client.PostEventsAndWait] also gives their outcomes.
//
// If any event is bad, none is sent and the error is a [*BadEventsError]. A seller
// that keeps posting only known events gets ErrThrottled.
func (c *Client) PostEvents(ctx context.Context, events ...ledger.Event) (Receipt, error) {
	return c.postEvents(ctx, nil, events)
}

// PostEventsAndWait is PostEvents that waits, for up to MaxWait, and returns each event's
// outcome in order. A rejection is an outcome, not an error. It is never throttled.
//
// If the wait runs out, the error is ErrPending, and some of the outcomes are [Pending].
func (c *Client) PostEventsAndWait(
	ctx context.Context, wait time.Duration, events ...ledger.Event,
) ([]EventOutcome, error) {
	receipt, err := c.postEvents(ctx, url.Values{"wait": {wait.String()}}, events)
	if slices.ContainsFunc(receipt.Outcomes, func(o EventOutcome) bool { return o.Outcome == Pending }) {
		return receipt.Outcomes, ErrPending
	}
	return receipt.Outcomes, err
}

func (c *Client) postEvents(ctx context.Context, query url.Values, events []ledger.Event) (Receipt, error) {
	// encoding/json would write a deltaQuantity beside every other operation. It would also
	// replace invalid UTF-8, and so give two different events one id.
	body := []byte{'['}
	for i := range events {
		if i > 0 {
			body = append(body, ',')
		}
		body = codec.AppendAllFields(body, &events[i])
	}
	body = append(body, ']')

	receipt, err := post[Receipt](ctx, c, query, body, "events")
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

// An EventQuery asks what became of one event.
type EventQuery struct {
	SellerID string
	SKU      string
	EventID  string
	// LocationID and Origin, if set, leave out the id's events that have another.
	LocationID string
	Origin     string
	// FollowUps asks for those of the answer. That reads the SKU's entries since the event's.
	FollowUps bool
	// Wait is how long the server waits for the event's outcome, up to MaxWait.
	Wait time.Duration
}

// EventAnswer is an event's entry and the rejections under its id.
type EventAnswer struct {
	// Entry is that of the id's first event. It is nil if none was accepted or refused.
	Entry      *ledger.Entry      `json:"entry,omitempty"`
	Others     []ledger.Entry     `json:"others,omitempty" doc:"Those of other locations or origins."`
	FollowUps  []ledger.Entry     `json:"followUps,omitempty" doc:"The applied entries that act on it, oldest first."`
	More       bool               `json:"more,omitempty" doc:"A list was cut: ask by locationId or origin."`
	Rejections []ledger.Rejection `json:"rejections"`
	Freshness  Freshness          `json:"freshness"`
}

// Event returns what became of an event, or ErrNotFound if it has no outcome after the wait.
//
// With a Wait, the answer covers every event that Kafka had at the call. If the time runs
// out first, an earlier event's outcome is not passed off as this one's: the error is ErrNotReady.
func (c *Client) Event(ctx context.Context, q EventQuery) (EventAnswer, error) {
	query := url.Values{}
	if q.LocationID != "" {
		query.Set("locationId", q.LocationID)
	}
	query.Set("origin", q.Origin)
	if q.FollowUps {
		query.Set("followUps", "true")
	}
	if q.Wait != 0 {
		query.Set("wait", q.Wait.String())
	}
	return get[EventAnswer](ctx, c, query, "stock", q.SellerID, q.SKU, "events", q.EventID)
}
