// Package server is the HTTP API and the console, served from a view.
package server

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/view"
)

// Config configures a Server.
type Config struct {
	View view.Config
	// ReplayEvery, if not zero, is how often the server runs a dry replay.
	ReplayEvery time.Duration
	Version     string
	Registerer  prometheus.Registerer
}

// A Server answers the API from its view.
type Server struct {
	config  Config
	log     *slog.Logger
	view    *view.View
	metrics *metrics
	ingest  *ingest
	replays *replays
}

// New returns a server, for Run to start.
func New(config Config) (s *Server, err error) {
	name, err := flow.ParseName(config.View.Flow)
	if err != nil {
		return nil, err
	}
	s = &Server{config: config, log: config.View.Logger}
	s.metrics, s.ingest, s.replays = newMetrics(s, name), newIngest(s), &replays{server: s}
	config.View.OnEvidence = s.metrics.observe
	if s.view, err = view.New(config.View); err != nil {
		return nil, err
	}
	return s, config.Registerer.Register(s.metrics)
}

// Ready reports whether the view has caught up.
func (s *Server) Ready() bool { return s.view.Ready() }

// Run keeps the view up to date and serves it on web until ctx ends.
func (s *Server) Run(ctx context.Context, web *httpd.Server) error {
	if web.Unprotected() {
		return errors.Join(errors.New("off loopback the API needs a token: set STOCKLEDGER_READ_TOKEN and STOCKLEDGER_WRITE_TOKEN, or their _FILE forms"), web.Close())
	}
	group, ctx := errgroup.WithContext(ctx)
	s.replays.ctx = ctx
	s.routes(web.Mux)
	group.Go(func() error { return s.view.Run(ctx) })
	group.Go(func() error { return web.Serve(ctx, s.log) })
	group.Go(func() error {
		s.replays.schedule(ctx)
		return nil
	})
	err := group.Wait()
	s.replays.wait()
	s.ingest.close()
	return err
}

//go:embed console
var console embed.FS

func (s *Server) routes(mux *http.ServeMux) {
	config := huma.DefaultConfig("stockledger", s.config.Version)
	config.Info.Description = "Stock, its history, and the evidence that it is exact."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // nothing is loaded from outside
	config.RejectUnknownQueryParameters = true                            // a mistyped asOf must not give today's stock
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}, {}}
	routes := humago.New(slashMux{mux}, config)
	s.stockRoutes(routes)
	s.historyRoutes(routes)
	s.ingest.routes(routes)
	s.replays.routes(routes)
	s.viewRoutes(routes)
	register(routes, huma.Operation{Method: http.MethodGet, Path: "/v1/status", OperationID: "status", Summary: "Owners, lag and health"}, s.status)

	files, _ := fs.Sub(console, "console")
	static := http.FileServerFS(files)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if (slashMux{mux}).reroute(w, r) {
			return
		}
		if _, err := fs.Stat(files, strings.TrimPrefix(r.URL.Path, "/")); err != nil && r.URL.Path != "/" || r.Method != http.MethodGet && r.Method != http.MethodHead {
			httpd.WriteProblem(w, http.StatusNotFound, "there is no such route for this method; /openapi.json lists them, and path segments are percent-encoded")
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-cache")
		static.ServeHTTP(w, r)
	})
}

type answer[T any] struct{ Body T }

// register adds a route whose handler returns its body and a plain error.
func register[I, O any](routes huma.API, op huma.Operation, handle func(context.Context, *I) (O, error)) {
	huma.Register(routes, op, func(ctx context.Context, in *I) (*answer[O], error) {
		body, err := handle(ctx, in)
		if err != nil {
			return nil, problem(err)
		}
		return &answer[O]{body}, nil
	})
}

func get(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

// problem gives an error its HTTP status.
func problem(err error) error {
	if _, ok := errors.AsType[huma.StatusError](err); ok {
		return err
	}
	switch {
	case errors.Is(err, view.ErrNotFound):
		return huma.Error404NotFound("the ledger has no record of that")
	case errors.Is(err, view.ErrCursor):
		return huma.Error400BadRequest(err.Error())
	case errors.Is(err, view.ErrOverflow):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	return retryAfter(huma.Error503ServiceUnavailable(err.Error()), "1")
}

func retryAfter(err error, seconds string) error {
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {seconds}})
}

// Fresh is the query parameter of every read.
type Fresh struct {
	Fresh bool `query:"fresh" doc:"First wait, for up to 5 s, until the view has all that Kafka has committed."`
}

// freshness is taken before a read, so that it never claims too much.
func (s *Server) freshness(ctx context.Context, in Fresh) api.Freshness {
	if in.Fresh {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_ = s.view.CatchUp(ctx) // the answer says how stale it is
	}
	asOf := s.view.CurrentAsOf()
	if asOf.IsZero() {
		return api.Freshness{}
	}
	return api.Freshness{CurrentAsOf: asOf, StaleSeconds: float64(time.Since(asOf).Milliseconds()) / 1000}
}

// Paged is the query parameters of every list.
type Paged struct {
	Fresh
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" maxLength:"2048" doc:"The nextCursor of the page before."`
}

func (p Paged) paging() view.Paging { return view.Paging{Cursor: p.Cursor, Limit: p.Limit} }

// when reads a time from a request with timetext.Since or timetext.Until.
func when(read func(string) (time.Time, error), name, text string) (time.Time, error) {
	t, err := read(text)
	if err != nil {
		return t, huma.Error400BadRequest(name + ": " + err.Error())
	}
	return t, nil
}

func waitFor(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > rest.MaxWait {
		return 0, huma.Error400BadRequest("wait is a duration such as 5s, of at most " + rest.MaxWait.String())
	}
	return wait, nil
}
