package server

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

const eventsPath = "/v1/events"

const sendPieceBytes = 1536 << 10

// postTimeout outlasts the time that a record may take to be delivered.
const postTimeout = 45 * time.Second

const tooManyResends = "the ledger already has every one of these events, " +
	"and this seller keeps sending such requests; new events are not limited"

// ingest writes posted events to the flow's input topic.
type ingest struct {
	view      *view.View
	kafka     *connection
	throttle  *resendThrottle
	throttled prometheus.Counter

	// The sender is made by the first request after the flow is found. The decoders
	// are made again after an upgrade.
	mu       sync.Mutex
	sender   *intake.Sender
	decoders decoders
}

// decoders read posted events.
type decoders struct {
	present *codec.Decoder
	// upgraded reads as the flow would after an upgrade. It is nil if the flow has the latest format.
	upgraded *codec.Decoder
}

func newDecoders(f *flow.Flow) (d decoders, err error) {
	// Posted events use the plain field names, whatever the flow's topic uses.
	mapping := f.Mapping.ForPlainEvents()
	d.present, err = f.Rules().NewDecoder(mapping)
	if err == nil && f.Format() < ledger.LatestFormat {
		d.upgraded, err = codec.Rules{Format: ledger.LatestFormat, Upgraded: true}.NewDecoder(mapping)
	}
	return d, err
}

func newIngest(v *view.View, kafka *connection, throttled prometheus.Counter) *ingest {
	return &ingest{view: v, kafka: kafka, throttle: newResendThrottle(v.Knows), throttled: throttled}
}

func (in *ingest) addRoute(api huma.API) {
	op := post(eventsPath, "postEvents", "Send an event, or an array of events")
	op.Description = "If any item is bad, none is sent. Sending an event again is safe."
	registerWithStatuses(api, op, map[int]string{
		http.StatusOK:       "With wait: every event has its outcome.",
		http.StatusAccepted: "Kafka has the events. With wait: some outcomes are still pending.",
	}, in.postEvents)

	event := eventSchema(api.OpenAPI().Components.Schemas)
	array := &huma.Schema{Type: huma.TypeArray, Items: event, MaxItems: new(client.MaxEvents)}
	api.OpenAPI().Paths[op.Path].Post.RequestBody = jsonBody(&huma.Schema{OneOf: []*huma.Schema{event, array}}, true)
}

type postEventsInput struct {
	Wait   string `query:"wait" example:"5s" doc:"How long to wait for the events' outcomes, at most 1m."`
	ID     string `header:"ce-id" doc:"A binary CloudEvent's id."`
	Time   string `header:"ce-time" doc:"A binary CloudEvent's time."`
	Source string `header:"ce-source" doc:"A binary CloudEvent's source."`
}

func (in *ingest) postEvents(ctx context.Context, req *postEventsInput) (status int, out client.Receipt, err error) {
	wait, err := parseWait(req.Wait)
	if err != nil {
		return 0, out, err
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	sent, err := in.send(ctx, req)
	out.Received = len(sent)
	if err != nil || req.Wait == "" {
		return http.StatusAccepted, out, err
	}
	status = http.StatusOK
	out.Outcomes = make([]client.EventOutcome, len(sent))
	for i, outcome := range in.view.AwaitOutcomes(waiting, sent) {
		if outcome.Outcome == "" {
			status, outcome.Outcome = http.StatusAccepted, client.Pending
		}
		out.Outcomes[i] = client.EventOutcome(outcome)
	}
	return status, out, nil
}

// sendingContext outlives a caller that hangs up, which must cut no connection to Kafka that others
// share. Its records also stay in the producer, so the request keeps its room until they are answered.
func sendingContext(request context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(request), postTimeout)
}

// send returns once Kafka has a request's events.
func (in *ingest) send(ctx context.Context, req *postEventsInput) ([]view.Sent, error) {
	if len(requestOf(ctx).body) == 0 {
		return nil, huma.Error400BadRequest("request body is required")
	}
	ctx, cancel := sendingContext(ctx)
	defer cancel()
	sender, decoders, err := in.connect()
	if err != nil {
		return nil, err
	}
	events, err := in.decode(ctx, decoders, req)
	if err != nil {
		return nil, err
	}
	allowed := in.throttle.allow(events)
	if !allowed && req.Wait != "" { // a repeat is how a caller learns a pending outcome
		return asRepeats(events), nil
	}
	if !allowed {
		in.throttled.Inc()
		return nil, withRetryAfter(huma.Error429TooManyRequests(tooManyResends), resendInterval)
	}
	// A large request goes a piece at a time, because the producer holds several copies of what it sends.
	pieces := 1 + len(requestOf(ctx).body)/sendPieceBytes
	sent := make([]view.Sent, 0, len(events))
	for piece := range slices.Chunk(events, 1+len(events)/pieces) {
		wait := sender.StartWithSources(ctx, piece)
		sources, err := wait()
		if err != nil {
			return nil, fmt.Errorf("%w; it is safe to send the same events again", err)
		}
		for i, source := range sources {
			sent = append(sent, view.Sent{Event: &piece[i], Source: source})
		}
	}
	in.throttle.remember(events)
	return sent, nil
}

// asRepeats stands for sending known events again. Their first copies give them their
// outcomes, so Kafka is spared the records.
func asRepeats(events []ledger.Event) []view.Sent {
	ofNoEntry := ledger.Source{Partition: math.MinInt32}
	repeats := make([]view.Sent, len(events))
	for i := range events {
		repeats[i] = view.Sent{Event: &events[i], Source: ofNoEntry}
	}
	return repeats
}

// decode reads a request by the flow's format as it is now. If an upgrade would
// change the reading, it first asks Kafka whether there has just been one: what is
// sent on is the event as it was read, so a guard that was overlooked would be lost.
func (in *ingest) decode(ctx context.Context, d decoders, req *postEventsInput) ([]ledger.Event, error) {
	body := requestOf(ctx).body
	headers := codec.Headers{ID: []byte(req.ID), Time: []byte(req.Time), Source: []byte(req.Source)}
	events, err := decodeEvents(d.present, body, headers)
	if d.upgraded == nil {
		return events, err
	}
	upgradedEvents, upgradedErr := decodeEvents(d.upgraded, body, headers)
	if reflect.DeepEqual(events, upgradedEvents) && reflect.DeepEqual(err, upgradedErr) {
		return events, err
	}
	if err := in.kafka.refresh(ctx); err != nil {
		return nil, err
	}
	_, d, err = in.connect()
	if err != nil {
		return nil, err
	}
	return decodeEvents(d.present, body, headers)
}

func (in *ingest) connect() (_ *intake.Sender, _ decoders, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	f := in.kafka.flow()
	if f == nil {
		return nil, decoders{}, view.ErrNotReady
	}
	if f.IsImporting() {
		return nil, decoders{}, flow.ErrImporting
	}
	if in.decoders.present == nil || in.decoders.present.Format() != f.Format() {
		in.decoders, err = newDecoders(f)
	}
	if err == nil && in.sender == nil {
		in.sender, err = intake.NewSender(f)
	}
	return in.sender, in.decoders, err
}

func (in *ingest) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sender != nil {
		in.sender.Close()
	}
}
