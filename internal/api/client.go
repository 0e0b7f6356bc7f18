package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// DefaultServer is where `stockledger dev` and `serve` listen.
const DefaultServer = "127.0.0.1:8080"

// A Client calls one server.
type Client struct {
	base, token string
	http        *http.Client
}

// NewClient returns the client of a URL, or of a host and port over plain HTTP.
func NewClient(server, token string, trust *tls.Config) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	if u, err := url.Parse(server); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("a server is HOST:PORT or an http or https URL without a password, such as %s", DefaultServer)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust
	return &Client{strings.TrimSuffix(server, "/"), token, &http.Client{Transport: transport}}, nil
}

// A Problem is an error that the server answered with.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Message  string `json:"message"`
		Location string `json:"location"`
	} `json:"errors"`
}

func (p *Problem) Error() string {
	parts := []string{cmp.Or(p.Detail, fmt.Sprintf("the server answered %d %s", p.Status, http.StatusText(p.Status)))}
	for _, e := range p.Errors {
		parts = append(parts, e.Location+": "+e.Message)
	}
	return strings.Join(parts, "; ")
}

// Get reads the answer at /v1 and the given path segments.
func Get[T any](ctx context.Context, c *Client, query url.Values, segments ...string) (answer T, err error) {
	body, err := c.call(ctx, http.MethodGet, query, segments)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like a stockledger server: %w", c.base, err)
	}
	return answer, nil
}

// Post calls a route that takes no body.
func (c *Client) Post(ctx context.Context, segments ...string) error {
	_, err := c.call(ctx, http.MethodPost, nil, segments)
	return err
}

func (c *Client) call(ctx context.Context, method string, query url.Values, segments []string) ([]byte, error) {
	target := c.base + "/v1"
	for _, segment := range segments {
		target += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E") // so that ".." stays a name
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, target+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach a server at %s; is `stockledger serve` or `dev` running there? %w", c.base, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 256<<20))
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return body, err
	}
	problem := new(Problem)
	_ = json.Unmarshal(body, problem) // a proxy's error page has only its status
	problem.Status = resp.StatusCode
	return nil, problem
}
