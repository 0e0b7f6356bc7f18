package httpd

import (
	"encoding/json"
	"net/http"

	"github.com/stockledger/stockledger/internal/rest"
)

type problem struct {
	Type   string `json:"type,omitempty"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// WriteProblem answers with an RFC 9457 error.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	problem{Status: status, Detail: detail}.write(w)
}

// WriteBusy answers with ErrBusy.
func WriteBusy(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	problem{Type: rest.BusyType, Status: http.StatusServiceUnavailable, Detail: ErrBusy.Error()}.write(w)
}

func (p problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	p.Title = http.StatusText(p.Status)
	_ = json.NewEncoder(w).Encode(p) // it fails only if the caller has gone
}
