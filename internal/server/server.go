// Package server is the HTTP API and the console, served from a view.
package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/view"
)

// Config configures a Server.
type Config struct {
	View view.Config
	// ReplayEvery, if not zero, is how often the server runs a dry replay.
	ReplayEvery time.Duration
	// CheckpointKey, if set, signs a checkpoint after each scheduled replay that ends clean.
	CheckpointKey ed25519.PrivateKey
	Version       string
	Registerer    prometheus.Registerer
}

// A Server answers the API from its view.
type Server struct {
	config   Config
	log      *slog.Logger
	view     *view.View
	kafka    *connection
	evidence health.Tracker
	liveness evidence.Liveness
	watch    *watch
	metrics  *metrics
	ingest   *ingest
	replays  *replayRunner

	admission      *admission
	lastCheckpoint lastCheckpoint
}

var errNeedsToken = errors.New("off loopback the API needs a token: " +
	"set STOCKLEDGER_READ_TOKEN and STOCKLEDGER_WRITE_TOKEN, or their _FILE forms")

// New returns a server, for Run to start.
func New(config Config) (*Server, error) {
	name, err := flow.ParseName(config.View.Flow)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, log: config.View.Logger}
	config.View.OnEvidence = s.onEvidence
	s.view, err = view.New(config.View)
	if err != nil {
		return nil, err
	}
	s.kafka = &connection{kafka: config.View.Kafka, flowName: string(name)}
	s.watch = newWatch(s.view, s.kafka, &s.evidence, s.isAlive)
	s.metrics = newMetrics(name, s.watch)
	s.ingest = newIngest(s.view, s.kafka, s.metrics.throttled)
	s.admission = newAdmission(cmp.Or(config.View.Memory, store.DefaultMemory), config.View.DataDir)
	s.replays = &replayRunner{server: s}
	return s, config.Registerer.Register(s.metrics)
}

// Ready reports whether the view has caught up, and the server has found its flow.
func (s *Server) Ready() bool {
	f := s.kafka.flow()
	return s.view.Serving() && f != nil && !f.IsImporting()
}

// Run keeps the view up to date and serves it on web until ctx ends.
func (s *Server) Run(ctx context.Context, web *httpd.Server) error {
	if web.Unprotected() {
		return errors.Join(errNeedsToken, web.Close())
	}
	group, ctx := errgroup.WithContext(ctx)
	s.replays.ctx = ctx
	s.addRoutes(web.Mux)
	group.Go(func() error { return s.view.Run(ctx) })
	group.Go(func() error {
		s.kafka.run(ctx, s.watch.run)
		return nil
	})
	group.Go(func() error { return web.Serve(ctx, s.log) })
	group.Go(func() error {
		s.scheduleReplays(ctx)
		return nil
	})
	err := group.Wait()
	s.replays.wait()
	s.ingest.close()
	return err
}

// onEvidence takes in one record of the evidence topic.
func (s *Server) onEvidence(value []byte) {
	isBacklog := s.view.Check(view.AllEvidence) != nil
	s.liveness.Hear(value, time.Now(), isBacklog)
	record := health.Decode(value)
	s.metrics.countEvidence(record)
	s.evidence.Add(record)
	s.lastCheckpoint.add(value)
}
