package registry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
)

// These tests run on synctest's clock, which a socket would keep from moving.

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, request)
	return recorder.Result(), request.Context().Err()
}

func clientInMemory(t testing.TB, handler http.Handler) *Client {
	inMemory := &http.Client{Transport: handlerTransport{handler}}
	client, err := sr.NewClient(sr.URLs("http://registry.invalid"), sr.HTTPClient(inMemory))
	require.NoError(t, err)
	schemas := newCache()
	return &Client{schemas: schemas, lookups: newLookups(&api{client: client}, schemas)}
}

func withFakeClock(t *testing.T, test func(*testing.T, *fakeRegistry, *Client)) {
	synctest.Test(t, func(t *testing.T) {
		registry := newFakeRegistry()
		test(t, registry, clientInMemory(t, registry))
	})
}

func dated(id uint32, timestamp time.Time) Value {
	value := framed(id, "\x02")
	value.Timestamp = timestamp
	return value
}

func TestCallersShareAFetchThatOutlivesTheirWait(t *testing.T) {
	withFakeClock(t, func(t *testing.T, registry *fakeRegistry, client *Client) {
		registry.failWith(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				_, _, _, err := client.AppendJSON(ctx, nil, framed(1, "\x02"))
				assert.Equal(t, context.DeadlineExceeded, err)
			})
		}
		callers.Wait()

		time.Sleep(fetchTimeout + 2*failureMemory)
		registry.failWith(nil)
		_, _, _, err := client.AppendJSON(t.Context(), nil, framed(1, "\x02"))
		require.ErrorContains(t, err, "cannot get schema 1", "the failure is kept for whoever comes next")
		require.NotErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 1, registry.requestCount())
		require.Equal(t, `Avro {"n":1}`, outcome(t.Context(), client, framed(1, "\x02")))
	})
}

func TestALaggingReplicaIsWaitedForAfterAnOutageOrAnOldRecord(t *testing.T) {
	withFakeClock(t, func(t *testing.T, registry *fakeRegistry, client *Client) {
		fresh := dated(4, time.Now())
		registry.failWith(answer(http.StatusServiceUnavailable, ""))
		require.Contains(t, outcome(t.Context(), client, fresh), "503")
		registry.failWith(nil)
		time.Sleep(2 * failureMemory)
		require.Contains(t, outcome(t.Context(), client, framed(4, "\x02")), "unknown_schema")
		time.AfterFunc(lagWait-time.Second, func() { registry.register(4, document{Text: avroSchema}) })
		require.Equal(t, `Avro {"n":1}`, outcome(t.Context(), client, fresh))
	})
}

func TestUnknownIsRememberedBriefly(t *testing.T) {
	withFakeClock(t, func(t *testing.T, registry *fakeRegistry, client *Client) {
		for range 100 {
			require.Contains(t, outcome(t.Context(), client, framed(4, "\x02")), "unknown_schema")
		}
		require.Equal(t, 1, registry.requestCount())
		registry.register(4, document{Text: avroSchema})
		time.Sleep(failureMemory + time.Millisecond)
		require.Equal(t, `Avro {"n":1}`, outcome(t.Context(), client, framed(4, "\x02")))
	})
}

func TestUnknownDoesNotHoldForARecordWrittenSince(t *testing.T) {
	withFakeClock(t, func(t *testing.T, registry *fakeRegistry, client *Client) {
		require.Contains(t, outcome(t.Context(), client, dated(4, time.Now())), "unknown_schema")
		registry.register(4, document{Text: avroSchema})
		time.Sleep(2 * time.Millisecond)
		require.Equal(t, `Avro {"n":1}`, outcome(t.Context(), client, dated(4, time.Now().Add(-time.Millisecond))))
	})
}

func TestAFloodOfJunkIDsIsWaitedForOnlySoLong(t *testing.T) {
	withFakeClock(t, func(t *testing.T, _ *fakeRegistry, client *Client) {
		start := time.Now()
		for id := range uint32(2 * maxLookups) {
			require.Contains(t, outcome(t.Context(), client, dated(100+id, start.Add(time.Hour))), "unknown_schema")
		}
		require.Equal(t, lagWaitBurst*lagWait, time.Since(start))
		require.Equal(t, maxLookups, client.lookups.latest.Len())
	})
}
