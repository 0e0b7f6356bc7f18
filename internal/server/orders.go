package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

const (
	ordersPath = "/v1/orders/"
	orderPath  = ordersPath + "{orderId}"
)

// An orderRoute is the route of one action.
type orderRoute struct {
	action  ledger.OrderAction
	id      string
	summary string
	body    reflect.Type
	// success has the states in which the order stands as was asked.
	success []ledger.OrderState
}

var orderRoutes = []orderRoute{
	{
		action: ledger.PlaceOrder, id: "placeOrder", summary: "Hold or take all of an order's lines, or none",
		body: reflect.TypeFor[orderBody](), success: []ledger.OrderState{ledger.OrderHeld, ledger.OrderTaken},
	},
	{
		action: ledger.ConfirmOrder, id: "confirmOrder", summary: "Take a held order's lines",
		body: reflect.TypeFor[actionBody](), success: []ledger.OrderState{ledger.OrderTaken},
	},
	{
		action: ledger.ReleaseOrder, id: "releaseOrder", summary: "Free an order's lines, or block its late arrival",
		body: reflect.TypeFor[actionBody](), success: []ledger.OrderState{ledger.OrderReleased},
	},
	{
		action: ledger.ExtendOrder, id: "extendOrder", summary: "Give a held order holdSeconds from now",
		body: reflect.TypeFor[extensionBody](), success: []ledger.OrderState{ledger.OrderHeld},
	},
}

func (s *Server) addOrderRoutes(api huma.API) {
	register(api, get(orderPath, "order", "An order's state and lines"), s.order)
	for _, route := range orderRoutes {
		s.addOrderRoute(api, route)
	}
}

func (s *Server) addOrderRoute(api huma.API, route orderRoute) {
	op := post(orderPath+"/"+string(route.action), route.id, route.summary)
	places := route.action == ledger.PlaceOrder
	if places {
		op.Method, op.Path = http.MethodPut, orderPath
	}
	op.Description = "Safe to repeat, and never throttled."
	meanings := map[int]string{
		http.StatusOK:       "The order stands as was asked.",
		http.StatusAccepted: "Kafka has the request, and its outcome is pending. Repeat the request for that.",
		http.StatusConflict: "The request was refused, or the order has ended otherwise.",
	}
	registerWithStatuses(api, op, meanings, func(ctx context.Context, in *orderInput) (int, client.OrderAnswer, error) {
		return s.requestOrder(ctx, route, in)
	})
	described := api.OpenAPI().Paths[op.Path].Post
	if places {
		described = api.OpenAPI().Paths[op.Path].Put
	}
	described.RequestBody = jsonBody(api.OpenAPI().Components.Schemas.Schema(route.body, true, ""), places)
}

type getOrderInput struct {
	Fresh
	OrderID string `path:"orderId"`
}

func (s *Server) order(ctx context.Context, in *getOrderInput) (out client.OrderAnswer, err error) {
	part := view.OrderOf(in.OrderID)
	if s.view.Check(part) != nil {
		s.catchUp(ctx, part)
	}
	out.Freshness = s.freshness(ctx, in.Fresh, part)
	out.Order, err = s.view.Order(ctx, in.OrderID)
	if errors.Is(err, view.ErrNotFound) { // it may just have been placed through another server
		s.catchUp(ctx, part)
		out.Order, err = s.view.Order(ctx, in.OrderID)
	}
	return out, err
}

type orderInput struct {
	OrderID string `path:"orderId"`
	Wait    string `query:"wait" example:"5s" doc:"How long to wait for the outcome: 5s by default, and at most 1m."`
}

func (s *Server) requestOrder(
	ctx context.Context, route orderRoute, in *orderInput,
) (status int, out client.OrderAnswer, err error) {
	wait, err := parseWait(cmp.Or(in.Wait, client.DefaultOrderWait.String()))
	if err != nil {
		return 0, out, err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, wait)
	defer stopWaiting()
	sending, stopSending := sendingContext(ctx)
	defer stopSending()

	sender, _, err := s.ingest.connect()
	if err != nil {
		return 0, out, err
	}
	decoder, err := sender.OrderDecoder(sending)
	if err != nil {
		return 0, out, err
	}
	request := ledger.OrderRequest{OrderID: in.OrderID, Action: route.action, EventTime: time.Now().UTC()}
	fault := decoder.DecodeOrderBody(&request, requestOf(ctx).body)
	if fault != nil {
		return 0, out, huma.Error422UnprocessableEntity("the request is bad, and was not sent", faultAt("body", fault))
	}
	source, err := sender.SendOrder(sending, &request)
	if err != nil {
		return 0, out, fmt.Errorf("%w; it is safe to repeat the request", err)
	}
	outcome, err := s.view.AwaitOrder(waiting, &request, source)
	if err != nil { // without an outcome, only this check shows that the request went where the flow reads
		return http.StatusAccepted, pendingAnswer(&request), sender.Verify(sending)
	}
	return route.answer(&request, outcome)
}

func pendingAnswer(request *ledger.OrderRequest) client.OrderAnswer {
	return client.OrderAnswer{Order: asAsked(request, ledger.OrderPending)}
}

// asAsked describes a request that the ledger's order, if there is one, does not stand for.
func asAsked(request *ledger.OrderRequest, state ledger.OrderState) ledger.Order {
	return ledger.Order{OrderID: request.OrderID, State: state, HoldSeconds: request.HoldSeconds, Lines: request.Lines}
}

// answer gives 200 only if the order stands as was asked now, whatever the request's first copy was told.
func (route orderRoute) answer(
	request *ledger.OrderRequest, outcome view.OrderOutcome,
) (int, client.OrderAnswer, error) {
	order, fault := outcome.Order, outcome.Fault
	switch {
	case fault == nil && slices.Contains(route.success, order.State):
		return http.StatusOK, client.OrderAnswer{Order: order}, nil
	case fault == nil && order.State == ledger.OrderExpired:
		fault = ledger.Faultf(ledger.Expired, "order %q has expired", order.OrderID)
	case fault == nil:
		fault = ledger.Faultf(ledger.AlreadyEnded, "order %q was already %s", order.OrderID, order.State)
	case fault.Reason == ledger.NotFound && order.State != ledger.OrderUnknown:
		const detail = "this request first came before order %q, and stays refused: give it another eventTime, or none"
		fault = ledger.Faultf(ledger.NotFound, detail, order.OrderID)
	case fault.Reason == ledger.NotFound:
		return 0, client.OrderAnswer{}, huma.Error404NotFound(fault.Detail)
	case fault.Reason == ledger.TooLarge:
		return 0, client.OrderAnswer{}, huma.NewError(http.StatusRequestEntityTooLarge, fault.Detail)
	case fault.Reason == ledger.Conflict: // the other order's state must not pass for this one's
		order = asAsked(request, ledger.OrderRefused)
	}
	return http.StatusConflict, client.OrderAnswer{Order: order, Reason: fault.Reason, Detail: fault.Detail}, nil
}
