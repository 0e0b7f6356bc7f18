package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/ledger"
)

// An OrderAnswer is an order as it stands, and why the request was refused, if it was.
type OrderAnswer struct {
	ledger.Order
	Reason ledger.Reason `json:"reason,omitempty" doc:"Why the request was refused."`
	Detail string        `json:"detail,omitempty" doc:"The same, in words."`
	// Freshness is set only by [Client.Order].
	Freshness Freshness `json:"freshness,omitzero"`
}

// Order returns an order's state and lines, or ErrNotFound.
func (c *Client) Order(ctx context.Context, orderID string) (OrderAnswer, error) {
	return get[OrderAnswer](ctx, c, url.Values{}, "orders", orderID)
}

// An OrderHistory is an order and how it came to stand as it does.
type OrderHistory struct {
	Order     ledger.Order         `json:"order"`
	Records   []ledger.OrderRecord `json:"records" doc:"Its records in the orders topic, oldest first."`
	Lines     []ledger.LineHistory `json:"lines" doc:"Each line with its entries, oldest first."`
	More      bool                 `json:"more" doc:"A list was cut. It has its first item and its latest."`
	Freshness Freshness            `json:"freshness"`
}

// OrderHistory returns an order with its records and the entries of its lines, or ErrNotFound.
func (c *Client) OrderHistory(ctx context.Context, orderID string) (OrderHistory, error) {
	return get[OrderHistory](ctx, c, url.Values{}, "orders", orderID, "history")
}

// PlaceOrder gets all of an order's lines or none. With HoldSeconds it holds them, and
// without it takes them. EventTime may be zero. See [Client.RequestOrder] for the errors.
func (c *Client) PlaceOrder(ctx context.Context, order ledger.OrderRequest) (OrderAnswer, error) {
	return c.RequestOrder(ctx, order, DefaultOrderWait)
}

// ConfirmOrder takes a held order's lines out of stock. It succeeds if they are taken already.
func (c *Client) ConfirmOrder(ctx context.Context, orderID string) (OrderAnswer, error) {
	return c.RequestOrder(ctx, ledger.OrderRequest{OrderID: orderID, Action: ledger.ConfirmOrder}, DefaultOrderWait)
}

// ReleaseOrder frees a held order's lines. If the order has not come yet, it never will count.
func (c *Client) ReleaseOrder(ctx context.Context, orderID string) (OrderAnswer, error) {
	return c.RequestOrder(ctx, ledger.OrderRequest{OrderID: orderID, Action: ledger.ReleaseOrder}, DefaultOrderWait)
}

// ExtendOrder gives a held order holdSeconds from now.
func (c *Client) ExtendOrder(ctx context.Context, orderID string, holdSeconds int64) (OrderAnswer, error) {
	request := ledger.OrderRequest{OrderID: orderID, Action: ledger.ExtendOrder, HoldSeconds: holdSeconds}
	return c.RequestOrder(ctx, request, DefaultOrderWait)
}

// RequestOrder sends an order, or an action on one, and waits for up to MaxWait.
//
// The error is nil only if the order now stands as was asked. With ErrRefused, the answer has
// the reason and any lines at fault. An action on an unknown order, other than a release, gives
// ErrNotFound. After ErrPending or any failure, it is safe to make the same call again.
func (c *Client) RequestOrder(
	ctx context.Context, request ledger.OrderRequest, wait time.Duration,
) (OrderAnswer, error) {
	if err := checkSegments(ErrBadRequest, request.OrderID); err != nil {
		return OrderAnswer{}, err
	}
	method, segments := http.MethodPut, []string{"orders", request.OrderID}
	if request.Action != ledger.PlaceOrder {
		method, segments = http.MethodPost, append(segments, string(request.Action))
	}
	query := url.Values{"wait": {wait.String()}}
	body := codec.AppendOrder(nil, &request)
	answer, err := rest.Submit[OrderAnswer](ctx, c.transport, method, query, body, segments...)
	switch {
	case err != nil:
		return answer, publicError(err)
	case answer.Reason != "":
		return answer, fmt.Errorf("%w as %s: %s", ErrRefused, answer.Reason, answer.Detail)
	case answer.State == ledger.OrderPending:
		return answer, ErrPending
	case answer.State == ledger.OrderUnknown:
		return answer, errors.New("the answer has no state, so it is not from a stockledger server")
	}
	return answer, nil
}

// SendOrders returns once Kafka has the orders, and the actions on orders. Their outcomes
// come later. A zero EventTime stands for now. If any is bad, none is sent and the error is
// a [*BadEventsError]. After any other error it is safe to send them all again.
func (s *Sender) SendOrders(ctx context.Context, requests ...ledger.OrderRequest) error {
	checked, err := s.checkOrders(ctx, requests)
	if err != nil {
		return err
	}
	wait := s.input.StartOrders(ctx, checked)
	_, err = wait()
	return err
}

// checkOrders returns the requests as the flow reads them.
func (s *Sender) checkOrders(ctx context.Context, requests []ledger.OrderRequest) ([]ledger.OrderRequest, error) {
	decoder, err := s.input.OrderDecoder(ctx)
	if err != nil {
		return nil, err
	}
	checked := make([]ledger.OrderRequest, len(requests))
	var bad []BadEvent
	for i, request := range requests {
		if request.EventTime.IsZero() {
			request.EventTime = time.Now()
		}
		var fault *ledger.Fault
		checked[i], fault = decoder.CheckOrder(request)
		if fault != nil {
			bad = append(bad, BadEvent{Index: i, Reason: fault.Reason, Detail: fault.Detail})
		}
	}
	if len(bad) > 0 {
		return nil, &BadEventsError{Bad: bad, Total: len(requests)}
	}
	return checked, nil
}
