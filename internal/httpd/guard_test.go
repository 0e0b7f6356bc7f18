package httpd

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

const localURL = "http://127.0.0.1:8080"

// statusOf returns the status that a loopback server gives a request, if every route answers 200.
func statusOf(config Config, r *http.Request) int {
	s := &Server{Mux: http.NewServeMux(), config: config, loopback: true}
	s.Mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
	answer := httptest.NewRecorder()
	s.guard(answer, r)
	return answer.Code
}

func requestWith(method, path, header, value string) *http.Request {
	r := httptest.NewRequest(method, localURL+path, nil)
	r.Header.Set(header, value)
	return r
}

func TestWhatEachTokenMayDo(t *testing.T) {
	config := Config{ReadToken: "read", WriteToken: "write"}
	for authorization, want := range map[string]struct{ reading, writing int }{
		"":             {reading: http.StatusUnauthorized, writing: http.StatusUnauthorized},
		"Bearer wrong": {reading: http.StatusUnauthorized, writing: http.StatusUnauthorized},
		"Basic write":  {reading: http.StatusUnauthorized, writing: http.StatusUnauthorized},
		"Bearer read":  {reading: http.StatusOK, writing: http.StatusForbidden},
		"bearer write": {reading: http.StatusOK, writing: http.StatusOK},
	} {
		status := func(method, path string) int {
			return statusOf(config, requestWith(method, path, "Authorization", authorization))
		}
		assert.Equal(t, want.reading, status(http.MethodGet, "/v1/stock"), authorization)
		assert.Equal(t, want.reading, status(http.MethodPost, BatchRead), authorization)
		assert.Equal(t, want.writing, status(http.MethodPost, "/v1/events"), authorization)
		assert.Equal(t, http.StatusOK, status(http.MethodGet, "/metrics"), authorization)
	}
}

func TestAnEmptyTokenDoesNotMatchOneThatIsNotSet(t *testing.T) {
	r := requestWith(http.MethodPost, "/v1/events", "Authorization", "Bearer ")
	assert.Equal(t, http.StatusUnauthorized, statusOf(Config{ReadToken: "read"}, r))
	assert.Equal(t, http.StatusUnauthorized, statusOf(Config{WriteToken: "write"}, r))
}

func TestALoopbackServerAnswersOnlyToItsOwnNames(t *testing.T) {
	for host, want := range map[string]int{
		"127.0.0.1:8080":  http.StatusOK,
		"[::1]:8080":      http.StatusOK,
		"LocalHost":       http.StatusOK,
		"proxy.example":   http.StatusOK,
		"rebound.example": http.StatusForbidden,
	} {
		r := httptest.NewRequest(http.MethodGet, "/v1/stock", nil)
		r.Host = host
		assert.Equal(t, want, statusOf(Config{Hosts: []string{"proxy.example"}}, r), host)
	}
}

func TestOtherWebSitesAreRefused(t *testing.T) {
	status := func(method, header, value string) int {
		return statusOf(Config{}, requestWith(method, "/v1/events", header, value))
	}
	assert.Equal(t, http.StatusOK, status(http.MethodPost, "Origin", localURL))
	assert.Equal(t, http.StatusForbidden, status(http.MethodGet, "Origin", "https://shop.example"))
	assert.Equal(t, http.StatusForbidden, status(http.MethodPost, "Origin", "null"))
	assert.Equal(t, http.StatusForbidden, status(http.MethodPost, "Sec-Fetch-Site", "cross-site"))
}

func TestOnlyAServerOffLoopbackWithoutATokenIsUnprotected(t *testing.T) {
	assert.True(t, (&Server{}).Unprotected())
	assert.False(t, (&Server{loopback: true}).Unprotected())
	assert.False(t, (&Server{config: Config{ReadToken: "read"}}).Unprotected())
}
