package server

import (
	"crypto/ed25519"
	"log/slog"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

func TestAFailureToSignIsLoggedAndCounted(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	var log strings.Builder
	s, err := New(Config{
		View:          view.Config{DataDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, nil))},
		CheckpointKey: key,
		Registerer:    prometheus.NewRegistry(),
	})
	require.NoError(t, err)
	client, _ := brokertest.Start(t)
	s.kafka.latest.Store(&flow.Flow{Client: client, Record: flow.Record{Name: "deleted"}})

	s.signIfClean(t.Context(), replay.Clean)
	require.Regexp(t, "could not sign a checkpoint.*does not exist", log.String())
	require.EqualValues(t, 1, testutil.ToFloat64(s.metrics.checkpointFailures))
	require.Zero(t, testutil.ToFloat64(s.metrics.checkpoints))
}
