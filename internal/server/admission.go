package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/ledger"
)

// admission keeps the requests in flight within the server's memory. Each kind has a
// pool of its own, so that a flood of one starves no other. A read of one SKU needs none.
type admission struct {
	spool *httpd.Spool
	// These are in bytes.
	smallPosts, largePosts, reads, downloads pool
	// These are in requests. They keep some connections for other callers.
	posting, waiting *semaphore.Weighted
}

func newAdmission(memory int, dataDir string) *admission {
	slowRequests := int64(httpd.MaxConnections(memory)) * 2 / 5
	return &admission{
		spool:      httpd.NewSpool(dataDir),
		smallPosts: newPool(memory / 32),
		largePosts: newPool(memory / 6),
		reads:      newPool(memory / 8),
		downloads:  newPool(memory / 32),
		posting:    semaphore.NewWeighted(slowRequests),
		waiting:    semaphore.NewWeighted(slowRequests),
	}
}

type pool struct {
	size int
	free *semaphore.Weighted
}

func newPool(size int) pool { return pool{size: size, free: semaphore.NewWeighted(int64(size))} }

// What requests are taken to need, with what is decoded from them and their answers.
const (
	// A body is held as itself, as events, as records, and as a request to Kafka.
	costPerBodyByte = 4
	// A value is an event and its record, or a fault and its text.
	costPerValue = 768
	// valuesPerAnsweredEvent is for an event with its entry, and that as text. Each has that many commas.
	valuesPerAnsweredEvent = 4
	costPerItem            = 4 << 10
	// scanCost is for LevelDB's iterators.
	scanCost = 1 << 20
	// documentPageCost is for a page of rejections or replays, or of a partition's rows.
	documentPageCost = 6 << 20
)

// A request is what one request holds until its answer has been written.
type request struct {
	body     []byte
	releases []func()
}

type requestKey struct{}

// requestOf returns nil for a call that did not come by HTTP.
func requestOf(ctx context.Context) *request {
	r, _ := ctx.Value(requestKey{}).(*request)
	return r
}

// reserve waits for room in a pool. A request that needs more than the whole pool runs alone.
func (r *request) reserve(ctx context.Context, from pool, cost int) error {
	weight := int64(min(cost, from.size))
	if !from.free.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, httpd.Patience)
		defer cancel()
		if from.free.Acquire(ctx, weight) != nil {
			return httpd.ErrBusy
		}
	}
	r.releases = append(r.releases, func() { from.free.Release(weight) })
	return nil
}

func (r *request) takeSlot(slots *semaphore.Weighted) error {
	if !slots.TryAcquire(1) {
		return httpd.ErrBusy
	}
	r.releases = append(r.releases, func() { slots.Release(1) })
	return nil
}

func (r *request) release() {
	for _, release := range r.releases {
		release()
	}
}

// reserveAnswer waits for the memory to make an answer. A handler calls it once,
// after all its other waiting.
func (s *Server) reserveAnswer(ctx context.Context, cost int) error {
	if r := requestOf(ctx); r != nil {
		return r.reserve(ctx, s.admission.reads, cost)
	}
	return nil
}

// An admittingMux passes each request to its route once there is room for it.
type admittingMux struct {
	slashMux
	admission *admission
}

func (m admittingMux) HandleFunc(pattern string, handle func(http.ResponseWriter, *http.Request)) {
	m.slashMux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		held := new(request)
		defer held.release()
		r = r.WithContext(context.WithValue(r.Context(), requestKey{}, held))
		if err := m.admission.admit(w, r, held); err != nil {
			refuseRequest(w, err)
			return
		}
		handle(w, r)
	})
}

// maxOtherBodyBytes bounds every body but that of posted events.
const maxOtherBodyBytes = 1 << 20

func (a *admission) admit(w http.ResponseWriter, r *http.Request, held *request) (err error) {
	waits := r.URL.RawQuery != "" && r.URL.Query().Has("wait")
	if r.Method != http.MethodPost && r.Method != http.MethodPut {
		if waits {
			return held.takeSlot(a.waiting)
		}
		return nil
	}
	postsEvents := r.URL.Path == eventsPath
	limit := maxOtherBodyBytes
	if postsEvents {
		limit = client.MaxBodyBytes
	}
	upload, err := a.spool.Receive(w, r, limit)
	if err != nil {
		return err
	}
	defer upload.Close()
	switch {
	case postsEvents && !waits:
		return a.admitWrite(r.Context(), upload, held, a.posting, client.MaxEvents)
	case postsEvents:
		return a.admitWrite(r.Context(), upload, held, a.waiting, valuesPerAnsweredEvent*client.MaxEvents)
	case strings.HasPrefix(r.URL.Path, ordersPath):
		return a.admitWrite(r.Context(), upload, held, a.waiting, ledger.MaxOrderLines)
	}
	if err := held.load(r.Context(), upload, a.reads, client.MaxEvents); err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(held.body))
	return checkValueCount(held.body, upload.Commas)
}

func (a *admission) admitWrite(
	ctx context.Context, upload *httpd.Upload, held *request, slots *semaphore.Weighted, maxValues int,
) error {
	if err := held.takeSlot(slots); err != nil {
		return err
	}
	if upload.Small() {
		return held.load(ctx, upload, a.smallPosts, maxValues)
	}
	return held.load(ctx, upload, a.largePosts, maxValues)
}

// load brings a body into memory, once a pool has room for it and for what is made of it.
func (r *request) load(ctx context.Context, upload *httpd.Upload, from pool, maxValues int) (err error) {
	cost := costPerBodyByte*upload.Size + costPerValue*min(upload.Commas+1, maxValues)
	if err := r.reserve(ctx, from, cost); err != nil {
		return err
	}
	r.body, err = upload.Load()
	return err
}

// maxTokens is more than the largest batch read has.
const maxTokens = 10 * client.MaxPage

var errTooManyValues = fmt.Errorf("the body holds too many values; a batch has at most %d keys", client.MaxPage)

// checkValueCount keeps a body from huma if that would make a map, or a fault, of each of very many values.
func checkValueCount(body []byte, commas int) error {
	if commas+bytes.Count(body, []byte{'{'})+bytes.Count(body, []byte{'['}) < maxTokens/2 {
		return nil
	}
	tokens := json.NewDecoder(bytes.NewReader(body))
	tokens.UseNumber()
	for range maxTokens {
		if _, err := tokens.Token(); err != nil { // the end, or a fault that huma will name
			return nil
		}
	}
	return errTooManyValues
}

func refuseRequest(w http.ResponseWriter, err error) {
	tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	_, isDisk := errors.AsType[*os.PathError](err)
	switch {
	case errors.Is(err, httpd.ErrBusy):
		httpd.WriteBusy(w)
	case isTooLarge:
		detail := fmt.Sprintf("request body is too large limit=%d bytes", tooLarge.Limit)
		httpd.WriteProblem(w, http.StatusRequestEntityTooLarge, detail)
	case errors.Is(err, errTooManyValues):
		httpd.WriteProblem(w, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		httpd.WriteProblem(w, http.StatusRequestTimeout, "the request's body did not arrive in time")
	case isDisk:
		w.Header().Set("Retry-After", "1")
		httpd.WriteProblem(w, http.StatusServiceUnavailable, err.Error())
	default:
		httpd.WriteProblem(w, http.StatusBadRequest, "cannot read the request's body: "+err.Error())
	}
}
