package client

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/stockledger/stockledger/internal/rest"
)

// The kinds of failure, for errors.Is. When the server answered, the error is also a [*Problem].
var (
	// ErrNotFound says that the ledger has no such SKU, event, order or replay.
	ErrNotFound = errors.New("not found")
	// ErrNotReady says that the server is still catching up, stays busy, cannot write to Kafka,
	// or ran out of time to wait for an outcome. Try again after the Problem's RetryAfter.
	ErrNotReady = errors.New("the server is not ready")
	// ErrThrottled says to wait for the Problem's RetryAfter before trying again.
	ErrThrottled = errors.New("too many requests")
	// ErrDenied says that the token is missing, wrong or too weak, or that the server refuses its host name.
	ErrDenied = errors.New("the request was denied")
	// ErrBadRequest says that the request is wrong or too large, so sending it again will not help.
	ErrBadRequest = errors.New("bad request")
	// ErrPending says that Kafka has the events or the order, but that the wait ran out before
	// the outcome came. It is safe to make the same call again.
	ErrPending = errors.New("the outcome is still pending")
	// ErrRefused says that an order, or an action on one, was refused. The answer says why.
	ErrRefused = errors.New("refused")
)

// A Problem is an error that the server answered with.
type Problem struct {
	// Status is the HTTP status.
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Errors names each wrong part of the request, with status 422.
	Errors []ProblemDetail `json:"errors"`
	// RetryAfter is how long the server asks the caller to wait, or zero.
	RetryAfter time.Duration `json:"-"`
}

// A ProblemDetail is one wrong part of a request.
type ProblemDetail struct {
	// Location is a place such as "query.limit" or "body[2]".
	Location string `json:"location"`
	Message  string `json:"message"`
	// Value is what stood there or, for an event, the reason that it is bad.
	Value json.RawMessage `json:"value,omitempty"`
}

func (p *Problem) Error() string {
	answer := rest.Problem{Status: p.Status, Detail: p.Detail}
	for _, detail := range p.Errors {
		answer.Errors = append(answer.Errors, rest.ProblemDetail(detail))
	}
	return answer.Error()
}

// Is reports whether target is the kind of failure that the status stands for.
func (p *Problem) Is(target error) bool {
	switch p.Status {
	case http.StatusNotFound:
		return target == ErrNotFound
	case http.StatusServiceUnavailable:
		return target == ErrNotReady
	case http.StatusTooManyRequests:
		return target == ErrThrottled
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == ErrDenied
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return target == ErrBadRequest
	}
	return false
}

// publicError turns the transport's form of a server's answer into a *Problem.
func publicError(err error) error {
	answer, ok := errors.AsType[*rest.Problem](err)
	if !ok {
		return err
	}
	problem := &Problem{Status: answer.Status, Detail: answer.Detail, RetryAfter: answer.RetryAfter}
	for _, detail := range answer.Errors {
		problem.Errors = append(problem.Errors, ProblemDetail(detail))
	}
	return problem
}
