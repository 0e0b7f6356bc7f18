package server

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

// unstartedRoutes returns the routes of a server whose view never runs.
func unstartedRoutes(t *testing.T) *http.ServeMux {
	s, err := New(Config{
		View:       view.Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)},
		Registerer: prometheus.NewRegistry(),
	})
	require.NoError(t, err)
	mux := http.NewServeMux()
	s.addRoutes(mux)
	return mux
}

func answerOf(mux *http.ServeMux, method, target string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(method, target, nil))
	return answer
}

func TestAWrongRequestIsToldApartFromAServerThatIsNotReady(t *testing.T) {
	mux := unstartedRoutes(t)
	const mug = "/v1/stock/acme/MUG"
	for target, want := range map[string]int{
		mug:                          http.StatusServiceUnavailable,
		"/v1/status":                 http.StatusServiceUnavailable,
		mug + "?asOf=soon":           http.StatusBadRequest,
		mug + "?knownAt=soon":        http.StatusBadRequest,
		mug + "/history?from=soon":   http.StatusBadRequest,
		mug + "/history?to=soon":     http.StatusBadRequest,
		mug + "/events/e1?wait=61s":  http.StatusBadRequest,
		mug + "/events/e1?wait=-1s":  http.StatusBadRequest,
		mug + "?asof=2h":             http.StatusUnprocessableEntity,
		"/v1/stock?limit=1001":       http.StatusUnprocessableEntity,
		"/v1/rejections?reason=whim": http.StatusUnprocessableEntity,
		"/v1/none":                   http.StatusNotFound,
	} {
		answer := answerOf(mux, http.MethodGet, target)
		assert.Equal(t, want, answer.Code, target)
		assert.Equal(t, "application/problem+json", answer.Header().Get("Content-Type"), target)
	}
	assert.Equal(t, "1", answerOf(mux, http.MethodGet, mug).Header().Get("Retry-After"))
}

func TestTheViewsErrorsGetTheirStatuses(t *testing.T) {
	for err, want := range map[error]int{
		view.ErrNotFound: http.StatusNotFound,
		view.ErrCursor:   http.StatusBadRequest,
		view.ErrOverflow: http.StatusUnprocessableEntity,
		view.ErrNotReady: http.StatusServiceUnavailable,
	} {
		assert.Equal(t, want, problemOf(t, withStatus(fmt.Errorf("wrapped: %w", err))).Status, err)
	}
}

func TestEveryRejectionReasonIsDocumentedAndAllowed(t *testing.T) {
	mux := unstartedRoutes(t)
	document := answerOf(mux, http.MethodGet, "/openapi.json").Body.String()
	assert.Contains(t, document, `"enum":`+asJSON(t, ledger.Reasons))
	for _, reason := range ledger.Reasons {
		answer := answerOf(mux, http.MethodGet, "/v1/rejections?reason="+string(reason))
		assert.Equal(t, http.StatusServiceUnavailable, answer.Code, reason)
	}
}

func TestOpenAPIHasEveryOperationAndTheAnswersOfAnOrder(t *testing.T) {
	var document struct {
		Components struct{ Schemas map[string]*huma.Schema }
		Paths      map[string]map[string]struct{ Responses map[string]struct{} }
	}
	text := answerOf(unstartedRoutes(t), http.MethodGet, "/openapi.json").Body.Bytes()
	_ = json.Unmarshal(text, &document) // a nullable type does not fit a Schema, and the rest is still read

	event := document.Components.Schemas["Event"]
	require.Len(t, event.OneOf, len(ledger.Operations))
	assert.Len(t, event.Properties, len(ledger.Fields))
	assert.NotContains(t, event.Required, ledger.FieldDeltaQuantity.Name)
	for _, status := range []string{"200", "202", "409"} {
		assert.Contains(t, document.Paths[orderPath]["put"].Responses, status)
	}
}

func TestTheConsoleIsServedOnlyForReading(t *testing.T) {
	mux := unstartedRoutes(t)
	page := answerOf(mux, http.MethodGet, "/")
	assert.Equal(t, http.StatusOK, page.Code)
	assert.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'self'")
	assert.Equal(t, http.StatusNotFound, answerOf(mux, http.MethodPost, "/").Code)
}

func TestAPathSegmentMayBeASlash(t *testing.T) {
	mux := http.NewServeMux()
	slashMux{ServeMux: mux}.HandleFunc("GET "+keyPath, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.PathValue("sellerId"), " ", r.PathValue("sku"))
	})
	addConsole(mux)
	for target, want := range map[string]string{
		"/v1/stock/acme/%2F":  "acme /",
		"/v1/stock/%2f/a%2Fb": "/ a/b",
	} {
		assert.Equal(t, want, answerOf(mux, http.MethodGet, target).Body.String(), target)
	}
}
