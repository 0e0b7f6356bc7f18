package server

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/view"
)

// notFoundType tells the ledger's own "no record" from the 404 of a proxy, or of a route that a server lacks.
const notFoundType = "urn:stockledger:not-found"

// withStatus gives an error its HTTP status. One that is not the caller's fault is worth a retry.
func withStatus(err error) error {
	if _, ok := errors.AsType[huma.StatusError](err); ok {
		return err
	}
	switch {
	case errors.Is(err, httpd.ErrBusy):
		return withRetryAfter(problem(http.StatusServiceUnavailable, rest.BusyType, err.Error()), time.Second)
	case errors.Is(err, view.ErrNotFound) && errors.Is(err, view.ErrUndecided):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, view.ErrNotFound):
		return problem(http.StatusNotFound, notFoundType, "the ledger has no record of that")
	case errors.Is(err, view.ErrCursor):
		return huma.Error400BadRequest(err.Error())
	case errors.Is(err, view.ErrNoOrders), errors.Is(err, view.ErrNoLocations),
		errors.Is(err, view.ErrOverflow), errors.Is(err, view.ErrBeforeOpening):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	return withRetryAfter(huma.Error503ServiceUnavailable(err.Error()), time.Second)
}

func problem(status int, problemType, detail string) error {
	return &huma.ErrorModel{Type: problemType, Status: status, Title: http.StatusText(status), Detail: detail}
}

func withRetryAfter(err error, wait time.Duration) error {
	seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {seconds}})
}
