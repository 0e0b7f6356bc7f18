package rest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// BusyType is the Type of the answer to a request that the server had no room for, and did not act on.
const BusyType = "urn:stockledger:busy"

// A Problem is an error that the server answered with, in the form of RFC 9457.
type Problem struct {
	Type   string          `json:"type"`
	Status int             `json:"status"`
	Detail string          `json:"detail"`
	Errors []ProblemDetail `json:"errors"`
	// RetryAfter is the Retry-After header, or zero if there was none.
	RetryAfter time.Duration `json:"-"`
}

// A ProblemDetail is one wrong part of a request.
type ProblemDetail struct {
	Location string          `json:"location"`
	Message  string          `json:"message"`
	Value    json.RawMessage `json:"value,omitempty"`
}

func (p *Problem) Error() string {
	text := p.Detail
	if text == "" {
		text = fmt.Sprintf("the server answered %d %s", p.Status, http.StatusText(p.Status))
	}
	for _, detail := range p.Errors {
		text += "; " + detail.Location + ": " + detail.Message
	}
	return text
}

func readProblem(resp *http.Response, body []byte) *Problem {
	problem := new(Problem)
	_ = json.Unmarshal(body, problem) // a proxy's error page has only its status
	problem.Status = resp.StatusCode
	problem.RetryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
	return problem
}

// parseRetryAfter reads seconds, which the server sends, or a date, which a proxy may.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
