// Package client sends events and orders, and calls the HTTP API.
//
// A [Client] calls a server: it reads stock, history, rejections and status,
// posts events, places orders and starts replays. A [Sender] needs no server, and writes
// events and orders straight to a flow's input topic in Kafka.
//
// Only a call that a busy server turned away is retried. An event counts once however
// often it is sent, so after a failure it is safe to send the same events again.
package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/stockledger/stockledger/internal/rest"
)

// DefaultServer is where `stockledger dev` and `serve` listen: 127.0.0.1:8080.
const DefaultServer = rest.DefaultServer

// Limits of the API.
const (
	// MaxWait, one minute, is the longest that a call may ask the server to wait.
	MaxWait time.Duration = rest.MaxWait
	// DefaultOrderWait is how long the server waits for the outcome of an order or an action.
	DefaultOrderWait = 5 * time.Second
	// MaxEvents and MaxBodyBytes bound one call of [Client.PostEvents].
	MaxEvents    = 10_000
	MaxBodyBytes = 8 << 20
	// MaxPage bounds the items of a page, and the keys of [Client.BatchStock].
	MaxPage = 1000
)

// Config says how to reach a server. Only Server is required.
type Config struct {
	// Server is an http or https URL, or HOST:PORT for plain HTTP.
	Server string
	// Token is the server's read token or its write token, if it has them.
	Token string
	// TLS, if set, replaces the default settings for an https server.
	TLS *tls.Config
}

// A Client calls one server. It is safe for concurrent use. It sets no timeout,
// so each call lasts at most as long as its context.
type Client struct {
	transport *rest.Client
	fresh     bool
}

// New checks a configuration and returns its client, which does not connect yet.
func New(config Config) (*Client, error) {
	transport, err := rest.NewClient(config.Server, config.Token, config.TLS)
	if err != nil {
		return nil, err
	}
	return &Client{transport: transport}, nil
}

// Fresh returns a client whose reads first wait, for up to 5 s, until the server
// has all that the processors have committed. An answer's [Freshness] says how
// far it got. In a list, only the first page waits.
//
// The two clients share their connections, so it is cheap to call this for each read.
func (c *Client) Fresh() *Client {
	return &Client{transport: c.transport, fresh: true}
}

// Close ends the connections that no call is using.
func (c *Client) Close() { c.transport.Close() }

// Freshness says how up to date an answer is: how far the server is behind the
// ledger, and how far the ledger is behind its input.
type Freshness struct {
	CurrentAsOf  time.Time `json:"currentAsOf" doc:"Everything committed before this time is in the answer."`
	StaleSeconds float64   `json:"staleSeconds" doc:"How long ago that was. It grows while Kafka is out of reach."`
	// Lag and LagSeconds are nil if they are not known.
	Lag        *int64   `json:"lag" doc:"Records that the processors have yet to decide. Null if unknown."`
	LagSeconds *float64 `json:"lagSeconds" doc:"All that reached Kafka longer ago is decided. Null if unknown."`
}

// When is a time in a query. [At] makes one from a time.Time, and the empty When sets no limit.
//
// It can also be text for the server to read: a date in UTC ("2026-03-04"), or how
// long ago ("2h", "3d"). A date that ends a range takes in its whole day.
type When string

// At returns t as a When. The zero time sets no limit.
func At(t time.Time) When {
	if t.IsZero() {
		return ""
	}
	return When(t.UTC().Format(time.RFC3339Nano))
}

// get reads the answer at /v1 and the given path segments.
func get[T any](ctx context.Context, c *Client, query url.Values, segments ...string) (T, error) {
	if err := checkSegments(ErrNotFound, segments...); err != nil {
		var none T
		return none, err
	}
	answer, err := rest.Get[T](ctx, c.transport, c.withFresh(query), segments...)
	return answer, publicError(err)
}

// checkSegments returns an error of the given kind for a path that the server would
// take for another route, or for another name.
func checkSegments(kind error, segments ...string) error {
	for _, segment := range segments {
		if segment == "" || !utf8.ValidString(segment) {
			return fmt.Errorf("%w: %q cannot be a seller, a SKU or an id", kind, segment)
		}
	}
	return nil
}

func post[T any](ctx context.Context, c *Client, query url.Values, body []byte, segments ...string) (T, error) {
	answer, err := rest.PostJSON[T](ctx, c.transport, query, body, segments...)
	return answer, publicError(err)
}

// withFresh adds the fresh parameter to a read, unless it asks for a later page of a list.
func (c *Client) withFresh(query url.Values) url.Values {
	if c.fresh && query.Get("cursor") == "" {
		query.Set("fresh", "true")
	}
	return query
}

// checkUTF8 guards text that goes through encoding/json, which would turn an
// invalid byte into U+FFFD and so name another seller or SKU.
func checkUTF8(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%w: %q is not valid UTF-8", ErrBadRequest, text)
		}
	}
	return nil
}
