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

// withStatus gives an error its HTTP status. One that is not the caller's fault is worth a retry.
func withStatus(err error) error {
	if _, ok := errors.AsType[huma.StatusError](err); ok {
		return err
	}
	switch {
	case errors.Is(err, httpd.ErrBusy):
		const status = http.StatusServiceUnavailable
		busy := &huma.ErrorModel{Type: rest.BusyType, Status: status, Title: http.StatusText(status)}
		busy.Detail = err.Error()
		return withRetryAfter(busy, time.Second)
	case errors.Is(err, view.ErrNotFound) && errors.Is(err, view.ErrUndecided):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, view.ErrNotFound):
		return huma.Error404NotFound("the ledger has no record of that")
	case errors.Is(err, view.ErrCursor):
		return huma.Error400BadRequest(err.Error())
	case errors.Is(err, view.ErrNoOrders), errors.Is(err, view.ErrNoLocations),
		errors.Is(err, view.ErrOverflow), errors.Is(err, view.ErrBeforeOpening):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	return withRetryAfter(huma.Error503ServiceUnavailable(err.Error()), time.Second)
}

func withRetryAfter(err error, wait time.Duration) error {
	seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {seconds}})
}
