package server

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-faster/jx"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

// A seller may resend this many requests, and then one more each second. That
// is room for any honest retry.
const (
	resendBurst = 20
	resendRate  = 1
)

// ingest produces the events that are posted.
type ingest struct {
	server *Server
	// recent holds events that Kafka has taken but the view may not have yet.
	recent  *lru.Cache[ledger.ID, ledger.Content]
	resends *lru.Cache[string, *rate.Limiter]

	mu      sync.Mutex
	sender  *intake.Sender
	decoder *codec.Decoder
}

func newIngest(s *Server) *ingest {
	in := &ingest{server: s}
	in.recent, _ = lru.New[ledger.ID, ledger.Content](2 * api.MaxEvents)
	in.resends, _ = lru.New[string, *rate.Limiter](10_000)
	return in
}

// Receipt says that Kafka has the events. Their outcomes come later.
type Receipt struct {
	Received int `json:"received"`
}

func (in *ingest) routes(routes huma.API) {
	op := huma.Operation{
		Method: http.MethodPost, Path: "/v1/events", OperationID: "postEvents", Summary: "Send an event, or an array of events",
		Description:   "If any item is bad, none is sent. Sending an event again is safe.",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: api.MaxBodyBytes, BodyReadTimeout: 30 * time.Second, SkipValidateBody: true,
	}
	register(routes, op, in.post)
	event := routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[ledger.Event](), true, "")
	routes.OpenAPI().Paths[op.Path].Post.RequestBody.Content = map[string]*huma.MediaType{
		"application/json": {Schema: &huma.Schema{OneOf: []*huma.Schema{event, {Type: huma.TypeArray, Items: event, MaxItems: new(api.MaxEvents)}}}},
	}
}

func (in *ingest) connect() (*intake.Sender, *codec.Decoder, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var err error
	if f := in.server.view.Flow(); in.sender == nil && f == nil {
		err = view.ErrNotReady
	} else if in.sender == nil {
		if in.decoder, err = codec.NewDecoder(codec.Mapping{DeriveIDs: f.Mapping.DeriveIDs, Timezone: f.Mapping.Timezone}); err == nil {
			in.sender, err = intake.NewSender(f.Client.Config, f.Input, f.Partitions)
		}
	}
	return in.sender, in.decoder, err
}

func (in *ingest) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sender != nil {
		in.sender.Close()
	}
}

func (in *ingest) post(ctx context.Context, req *struct {
	ID      string `header:"ce-id" doc:"A binary CloudEvent's id."`
	Time    string `header:"ce-time" doc:"A binary CloudEvent's time."`
	RawBody []byte
},
) (Receipt, error) {
	sender, decoder, err := in.connect()
	if err != nil {
		return Receipt{}, err
	}
	events, err := decodeBody(decoder, req.RawBody, codec.Headers{ID: []byte(req.ID), Time: []byte(req.Time)})
	if err != nil {
		return Receipt{}, err
	}
	if wait := in.throttle(events); wait > 0 {
		in.server.metrics.throttled.Inc()
		return Receipt{}, retryAfter(huma.Error429TooManyRequests("the ledger already has every one of these events, and this seller keeps sending such requests; new events are not limited"),
			strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	if err := sender.Start(ctx, events)(); err != nil {
		return Receipt{}, fmt.Errorf("%w; it is safe to send the same events again", err)
	}
	for i := range events {
		in.recent.ContainsOrAdd(ledger.NewID(events[i].Key(), events[i].EventID), events[i].Content())
	}
	return Receipt{len(events)}, nil
}

// splitBody returns the items of an array, or else the body as the only item.
func splitBody(body []byte) (items [][]byte, array bool, err error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	j := jx.DecodeBytes(body)
	if j.Next() != jx.Array {
		return [][]byte{body}, false, nil
	}
	if err := jx.DecodeBytes(body).Validate(); err != nil {
		return nil, true, huma.Error400BadRequest(fmt.Sprintf("the body is not valid JSON: %.200s", err))
	}
	for each, _ := j.ArrIter(); each.Next(); {
		if len(items) == api.MaxEvents {
			return nil, true, huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("a request holds at most %d events", api.MaxEvents))
		}
		item, _ := j.Raw() // the body is valid
		items = append(items, item)
	}
	return items, true, nil
}

func decodeBody(decoder *codec.Decoder, body []byte, headers codec.Headers) ([]ledger.Event, error) {
	items, array, err := splitBody(body)
	if err != nil {
		return nil, err
	}
	if array {
		headers = codec.Headers{}
	}
	events := make([]ledger.Event, len(items))
	var bad []error
	for i, item := range items {
		var fault *codec.Fault
		if events[i], fault = decoder.Decode(item, headers); fault != nil {
			location := "body"
			if array {
				location = fmt.Sprintf("body[%d]", i)
			}
			bad = append(bad, &huma.ErrorDetail{Location: location, Message: fault.Detail, Value: fault.Reason})
		}
	}
	if len(bad) > 0 {
		return nil, huma.Error422UnprocessableEntity(fmt.Sprintf("%d of %d events are bad, so none was sent", len(bad), len(items)), bad...)
	}
	return events, nil
}

// throttle returns how long to wait, if the request holds nothing new and each
// of its sellers has used up its resends.
func (in *ingest) throttle(events []ledger.Event) time.Duration {
	sellers := map[string]bool{}
	for i := range events {
		if !in.known(&events[i]) {
			return 0
		}
		sellers[events[i].SellerID] = true
	}
	limited := len(sellers) > 0
	for seller := range sellers {
		in.resends.ContainsOrAdd(strings.Clone(seller), rate.NewLimiter(resendRate, resendBurst))
		if limiter, ok := in.resends.Get(seller); !ok || limiter.Allow() {
			limited = false
		}
	}
	if limited {
		return time.Second / resendRate
	}
	return 0
}

func (in *ingest) known(e *ledger.Event) bool {
	if content, ok := in.recent.Get(ledger.NewID(e.Key(), e.EventID)); ok {
		return content == e.Content()
	}
	return in.server.view.Knows(e)
}
