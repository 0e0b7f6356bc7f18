package httpd

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const anyLocalPort = "127.0.0.1:0"

func TestReadinessFollowsTheProcessAndServingEndsWithItsContext(t *testing.T) {
	var ready atomic.Bool
	s, err := Listen(Config{Listen: anyLocalPort}, ready.Load, prometheus.NewRegistry())
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, slog.New(slog.DiscardHandler)) }()
	status := func(path string) int {
		resp, err := http.Get(s.URL() + path)
		require.NoError(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}

	assert.Equal(t, http.StatusOK, status("/livez"))
	assert.Equal(t, http.StatusOK, status("/metrics"))
	assert.Equal(t, http.StatusServiceUnavailable, status("/readyz"))
	ready.Store(true)
	assert.Equal(t, http.StatusOK, status("/readyz"))

	stop()
	assert.NoError(t, <-ended)
}

func TestListenSaysWhatIsWrong(t *testing.T) {
	first, err := Listen(Config{Listen: anyLocalPort}, nil, prometheus.NewRegistry())
	require.NoError(t, err)
	defer first.Close()

	for want, config := range map[string]Config{
		"choose another address":    {Listen: first.listener.Addr().String()},
		"must differ":               {Listen: anyLocalPort, ReadToken: "same", WriteToken: "same"},
		"read the HTTP certificate": {Listen: anyLocalPort, KeyFile: filepath.Join(t.TempDir(), "missing")},
	} {
		_, err := Listen(config, nil, prometheus.NewRegistry())
		assert.ErrorContains(t, err, want)
	}
}
