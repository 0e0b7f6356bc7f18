package client_test

import (
	"context"
	"crypto/rand"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/server"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
	"github.com/stockledger/stockledger/view"
)

const (
	readToken    = "read-secret"
	writeToken   = "write-secret"
	anyLocalPort = "127.0.0.1:0"
	partitions   = 3
	pollInterval = 10 * time.Millisecond
)

var (
	brokers   []string
	serverURL string

	quiet   = slog.New(slog.DiscardHandler)
	someDay = time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)
)

// TestMain runs one broker, one processor and one server for all the tests and examples.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "client")
	check(err)
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	embedded, err := broker.Start(ctx, filepath.Join(dir, "kafka"), anyLocalPort)
	check(err)
	defer embedded.Close()
	brokers = []string{embedded.Address()}
	kafka := cluster.Config{Brokers: brokers}

	_, err = processor.Init(ctx, processor.Setup{Kafka: kafka, Partitions: partitions})
	check(err)
	p, err := processor.New(processor.Config{Kafka: kafka, DataDir: filepath.Join(dir, "process"), Logger: quiet})
	check(err)
	s, web := newServer(view.Config{Kafka: kafka, DataDir: filepath.Join(dir, "serve"), Logger: quiet})
	serverURL = web.URL()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.Run(ctx) })
	group.Go(func() error { return s.Run(ctx, web) })

	awaitReady(ctx, func() bool { return p.Ready() && s.Ready() })
	m.Run()
	stop()
	check(group.Wait())
}

func newServer(config view.Config) (*server.Server, *httpd.Server) {
	registry := prometheus.NewRegistry()
	s, err := server.New(server.Config{View: config, Registerer: registry})
	check(err)
	listen := httpd.Config{Listen: anyLocalPort, ReadToken: readToken, WriteToken: writeToken}
	web, err := httpd.Listen(listen, s.Ready, registry)
	check(err)
	return s, web
}

func awaitReady(ctx context.Context, ready func() bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	poll := time.Tick(pollInterval)
	for !ready() {
		check(context.Cause(ctx))
		<-poll
	}
}

func connect(t *testing.T, config client.Config) *client.Client {
	c, err := client.New(config)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// A shop is a seller that only one test uses, and a client that may write.
type shop struct {
	*client.Client
	t  *testing.T
	id string
}

func newShop(t *testing.T) shop {
	c := connect(t, client.Config{Server: serverURL, Token: writeToken})
	return shop{Client: c, t: t, id: rand.Text()}
}

func (s shop) event(id, sku string, delta int64) ledger.Event {
	return ledger.Event{EventID: id, SellerID: s.id, SKU: sku, DeltaQuantity: delta, EventTime: someDay}
}

// record posts events and waits for their outcomes.
func (s shop) record(events ...ledger.Event) {
	receipt, err := s.PostEvents(s.t.Context(), events...)
	require.NoError(s.t, err)
	require.Equal(s.t, len(events), receipt.Received)
	for _, event := range events {
		s.outcome(event)
	}
}

func (s shop) outcome(event ledger.Event) client.EventAnswer {
	query := client.EventQuery{SellerID: s.id, SKU: event.SKU, EventID: event.EventID, Wait: client.MaxWait}
	answer, err := s.Event(s.t.Context(), query)
	require.NoError(s.t, err)
	return answer
}

// fieldOfEach returns one field of every item.
func fieldOfEach[T any](t *testing.T, items iter.Seq2[T, error], field func(T) string) []string {
	var values []string
	for item, err := range items {
		require.NoError(t, err)
		values = append(values, field(item))
	}
	return values
}
