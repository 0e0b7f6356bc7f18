package rest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func clientOf(t *testing.T, token string, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := NewClient(server.URL+"/", token, nil)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAServerIsAnAddressOrAURLWithoutAPassword(t *testing.T) {
	c, err := NewClient("127.0.0.1:8080", "", nil)
	require.NoError(t, err)
	assert.Equal(t, "http://127.0.0.1:8080", c.baseURL)

	for _, server := range []string{"", "ftp://127.0.0.1", "http://", "http://me:hunter2@127.0.0.1", "127.0.0.1:x"} {
		_, err := NewClient(server, "", nil)
		require.ErrorContains(t, err, "a server is HOST:PORT", server)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSegmentsAreEscapedAndEmptyParametersLeftOut(t *testing.T) {
	c := clientOf(t, "", func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		fmt.Fprintf(w, "%q", r.RequestURI)
	})
	query := url.Values{"from": {""}, "prefix": {"a&b"}}
	target, err := Get[string](t.Context(), c, query, "stock", "a/b", "..")
	require.NoError(t, err)
	assert.Equal(t, "/v1/stock/a%2Fb/%2E%2E?prefix=a%26b", target)
	assert.Len(t, query, 2, "the caller's query is not changed")
}

func TestPostJSONSendsTheBodyAndTheToken(t *testing.T) {
	c := clientOf(t, "secret", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodPost, r.Method)
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
		assert.Equal(t, "application/json", r.Header.Get("Content-Type"))
		_, _ = io.Copy(w, r.Body)
	})
	echo, err := PostJSON[[]int](t.Context(), c, nil, []byte("[1,2]"), "events")
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, echo)
}

func TestAnErrorAnswerBecomesAProblem(t *testing.T) {
	c := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "10")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"detail":"slow down","errors":[{"location":"body[1]","message":"known","value":7}]}`)
	})
	var problem *Problem
	require.ErrorAs(t, c.Post(t.Context(), "events"), &problem)
	assert.Equal(t, http.StatusTooManyRequests, problem.Status)
	assert.Equal(t, 10*time.Second, problem.RetryAfter)
	assert.EqualError(t, problem, "slow down; body[1]: known")
}

func TestAProxysErrorPageKeepsItsStatus(t *testing.T) {
	c := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>", http.StatusBadGateway)
	})
	assert.EqualError(t, c.Post(t.Context(), "events"), "the server answered 502 Bad Gateway")
}

func TestAnotherKindOfServerIsNamedAsSuch(t *testing.T) {
	c := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	_, err := Get[int](t.Context(), c, nil, "status")
	assert.ErrorContains(t, err, "does not answer like a stockledger server")
}

func TestACancelledCallReturnsItsContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := clientOf(t, "", func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := Get[int](ctx, c, nil, "status")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		assert.Equal(t, 3*time.Second, parseRetryAfter("3"))
		assert.Equal(t, time.Minute, parseRetryAfter(in(time.Minute)))
		for _, header := range []string{"", "-1", "soon", in(-time.Minute)} {
			assert.Zero(t, parseRetryAfter(header), header)
		}
	})
}

func TestOnlyABusyServerIsCalledAgain(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch calls.Add(1) {
		case 1:
			http.Error(w, `{"type":"`+BusyType+`"}`, http.StatusServiceUnavailable)
		case 2:
			_, _ = w.Write(body)
		default:
			http.Error(w, `{"detail":"catching up"}`, http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	c, err := NewClient(server.URL, "", nil)
	require.NoError(t, err)

	echoed, err := PostJSON[int](t.Context(), c, nil, []byte("7"), "events")
	require.NoError(t, err)
	require.Equal(t, 7, echoed)
	require.EqualError(t, c.Post(t.Context(), "events"), "catching up")
	require.EqualValues(t, 3, calls.Load())
}
