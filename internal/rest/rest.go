// Package rest is the HTTP transport to a stockledger server. It knows no route,
// so that both the client package and a replay can build on it.
package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
)

const (
	// DefaultServer is where `stockledger dev` and `serve` listen.
	DefaultServer = "127.0.0.1:8080"
	// MaxWait is the longest that a request may ask the server to wait.
	MaxWait = time.Minute

	maxAnswerBytes = 256 << 20
)

// A Client calls one server. It is safe for concurrent use.
type Client struct {
	baseURL string
	token   string
	http    *http.Client
}

// NewClient returns the client of a URL, or of a host and port over plain HTTP.
func NewClient(server, token string, trust *tls.Config) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	if !isServerURL(server) {
		const rule = "a server is HOST:PORT or an http or https URL without a password"
		return nil, fmt.Errorf("%s, such as %s", rule, DefaultServer)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust.Clone() // the transport adds its protocols to it
	// Each call that waits for an outcome has a connection, and a busy shop has many at once.
	const maxIdleConnections = 1024
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	return &Client{
		baseURL: strings.TrimSuffix(server, "/"),
		token:   token,
		http:    &http.Client{Transport: transport},
	}, nil
}

func isServerURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return false
	}
	return parsed.Scheme == "http" || parsed.Scheme == "https"
}

// Close ends the connections that no call is using.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Get reads the answer at /v1 and the given path segments. Empty query values are left out.
func Get[T any](ctx context.Context, c *Client, query url.Values, segments ...string) (T, error) {
	return callForJSON[T](ctx, c, request{method: http.MethodGet, segments: segments, query: query})
}

// PostJSON is Get for a route that takes a JSON body.
func PostJSON[T any](ctx context.Context, c *Client, query url.Values, body []byte, segments ...string) (T, error) {
	return callForJSON[T](ctx, c, request{method: http.MethodPost, segments: segments, query: query, body: body})
}

// Submit is PostJSON, with any method, for a route that answers a refusal with its usual
// body and status 409. That is no error here.
func Submit[T any](
	ctx context.Context, c *Client, method string, query url.Values, body []byte, segments ...string,
) (T, error) {
	r := request{method: method, segments: segments, query: query, body: body, answersRefusals: true}
	return callForJSON[T](ctx, c, r)
}

// PostForStream gives a successful answer to read while it arrives, and returns the error of read.
func PostForStream(ctx context.Context, c *Client, body []byte, read func(io.Reader) error, segments ...string) error {
	_, err := c.call(ctx, request{method: http.MethodPost, segments: segments, body: body, readStream: read})
	return err
}

// Post calls a route that has a body in neither direction.
func (c *Client) Post(ctx context.Context, segments ...string) error {
	_, err := c.call(ctx, request{method: http.MethodPost, segments: segments})
	return err
}

type request struct {
	method   string
	segments []string
	query    url.Values
	body     []byte
	// answersRefusals says that status 409 comes with an answer, not with a Problem.
	answersRefusals bool
	// readStream, if set, takes the body of an answer with status 200.
	readStream func(io.Reader) error
}

// target returns the request's path and query.
func (r request) target() string {
	path := "/v1"
	for _, segment := range r.segments {
		// Dots are escaped too, or a SKU called ".." would mean the parent path.
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	query := url.Values{}
	for name, values := range r.query {
		// An empty value sets no limit, but an empty locationId is the location with no name.
		if r.query.Get(name) != "" || name == "locationId" {
			query[name] = values
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func callForJSON[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	body, err := c.call(ctx, r)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like a stockledger server: %w", c.baseURL, err)
	}
	return answer, nil
}

// maxTries is how often a call is made while the server is busy.
const maxTries = 5

// call returns the body of a successful answer. Any other answer is a *Problem.
func (c *Client) call(ctx context.Context, r request) ([]byte, error) {
	for try := 1; ; try++ {
		body, err := c.callOnce(ctx, r)
		problem, answered := errors.AsType[*Problem](err)
		if !answered || problem.Type != BusyType || try == maxTries {
			return body, err
		}
		// Callers that were turned away together should not come back together.
		if !clock.Sleep(ctx, problem.RetryAfter+rand.N(time.Second)) {
			return nil, err
		}
	}
}

func (c *Client) callOnce(ctx context.Context, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.baseURL+r.target(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("gave up waiting for the server at %s: %w", c.baseURL, errors.Unwrap(err))
	}
	if err != nil {
		const hint = "is `stockledger serve` or `dev` running there?"
		cause := errors.Unwrap(err) // the outer error only repeats the URL
		return nil, fmt.Errorf("cannot reach a server at %s; %s %w", c.baseURL, hint, cause)
	}
	defer resp.Body.Close()
	if r.readStream != nil && resp.StatusCode == http.StatusOK {
		return nil, r.readStream(io.LimitReader(resp.Body, maxAnswerBytes))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return nil, err
	}
	isRefusal := r.answersRefusals && resp.StatusCode == http.StatusConflict
	if resp.StatusCode >= http.StatusMultipleChoices && !isRefusal {
		return nil, readProblem(resp, body)
	}
	return body, nil
}
