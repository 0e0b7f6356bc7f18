package server

import (
	"crypto/ed25519"
	"log/slog"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

func TestAFailureToSignIsLoggedAndCounted(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	registry := prometheus.NewRegistry()
	var log strings.Builder
	s, err := New(Config{
		View:          view.Config{DataDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, nil))},
		CheckpointKey: key,
		Registerer:    registry,
	})
	require.NoError(t, err)
	client, _ := brokertest.Start(t)
	s.kafka.latest.Store(&flow.Flow{Client: client, Record: flow.Record{Name: "deleted"}})

	s.signIfClean(t.Context(), replay.Clean)
	require.Regexp(t, "could not sign a checkpoint.*does not exist", log.String())
	s.kafka.latest.Store(nil) // a scrape would wait for news of the flow's group
	metrics := assert.HTTPBody(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP, "GET", "/", nil)
	require.Contains(t, metrics, "checkpoint_failures_total 1\n")
	require.Contains(t, metrics, "checkpoints_signed_total 0\n")
}
