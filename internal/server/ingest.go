package server

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

const tooManyResends = "the ledger already has every one of these events, " +
	"and this seller keeps sending such requests; new events are not limited"

// ingest writes posted events to the flow's input topic.
type ingest struct {
	kafka     *connection
	throttle  *resendThrottle
	throttled prometheus.Counter

	// The sender is made by the first request after the flow is found. The decoder
	// is made again after an upgrade.
	mu      sync.Mutex
	sender  *intake.Sender
	decoder *codec.Decoder
}

func newIngest(v *view.View, kafka *connection, throttled prometheus.Counter) *ingest {
	return &ingest{kafka: kafka, throttle: newResendThrottle(v.Knows), throttled: throttled}
}

func (in *ingest) addRoute(api huma.API) {
	op := post("/v1/events", "postEvents", "Send an event, or an array of events")
	op.Description = "If any item is bad, none is sent. Sending an event again is safe."
	op.DefaultStatus = http.StatusAccepted
	op.MaxBodyBytes = client.MaxBodyBytes
	op.BodyReadTimeout = 30 * time.Second
	op.SkipValidateBody = true // the codec has the rules
	register(api, op, in.postEvents)

	// The handler takes raw bytes, so the body has to be described separately.
	document := api.OpenAPI()
	event := document.Components.Schemas.Schema(reflect.TypeFor[ledger.Event](), true, "")
	array := &huma.Schema{Type: huma.TypeArray, Items: event, MaxItems: new(client.MaxEvents)}
	document.Paths[op.Path].Post.RequestBody.Content = map[string]*huma.MediaType{
		"application/json": {Schema: &huma.Schema{OneOf: []*huma.Schema{event, array}}},
	}
}

type postEventsInput struct {
	ID      string `header:"ce-id" doc:"A binary CloudEvent's id."`
	Time    string `header:"ce-time" doc:"A binary CloudEvent's time."`
	RawBody []byte
}

func (in *ingest) postEvents(ctx context.Context, req *postEventsInput) (client.Receipt, error) {
	sender, decoder, err := in.connect()
	if err != nil {
		return client.Receipt{}, err
	}
	events, err := decodeEvents(decoder, req.RawBody, codec.Headers{ID: []byte(req.ID), Time: []byte(req.Time)})
	if err != nil {
		return client.Receipt{}, err
	}
	allowed := in.throttle.allow(events)
	if !allowed {
		in.throttled.Inc()
		return client.Receipt{}, withRetryAfter(huma.Error429TooManyRequests(tooManyResends), resendInterval)
	}
	wait := sender.Start(ctx, events)
	if err := wait(); err != nil {
		return client.Receipt{}, fmt.Errorf("%w; it is safe to send the same events again", err)
	}
	in.throttle.remember(events)
	return client.Receipt{Received: len(events)}, nil
}

func (in *ingest) connect() (_ *intake.Sender, _ *codec.Decoder, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	f := in.kafka.flow()
	if f == nil {
		return nil, nil, view.ErrNotReady
	}
	if in.decoder == nil || in.decoder.Format() != f.Format() {
		// Posted events use the plain field names, whatever the flow's topic uses.
		in.decoder, err = f.Rules().NewDecoder(f.Mapping.ForPlainEvents())
	}
	if err == nil && in.sender == nil {
		in.sender, err = intake.NewSender(f.Client.Config, f.Input, f.Partitions)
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
