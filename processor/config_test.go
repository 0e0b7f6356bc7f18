package processor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

func TestOnlyADataFolderIsRequired(t *testing.T) {
	p, err := New(Config{DataDir: t.TempDir()})
	require.NoError(t, err)
	require.Equal(t, flow.Default, p.name)
	require.Equal(t, DefaultSessionTimeout, p.config.SessionTimeout)
	require.Equal(t, store.DefaultMemory, p.config.Memory)
	require.NotEmpty(t, p.config.Name)
	require.False(t, p.Ready())
}

func TestConfigLimits(t *testing.T) {
	dir := t.TempDir()
	_, err := New(Config{
		DataDir: dir, SessionTimeout: time.Second, DedupeRetention: time.Second, Memory: store.MinMemory,
	})
	require.NoError(t, err)

	for _, c := range []struct {
		config  Config
		problem string
	}{
		{config: Config{}, problem: "data folder"},
		{config: Config{DataDir: dir, SessionTimeout: time.Second - 1}, problem: "session timeout"},
		{config: Config{DataDir: dir, DedupeRetention: time.Second - 1}, problem: "dedupe retention"},
		{config: Config{DataDir: dir, DedupeRetention: -time.Hour}, problem: "dedupe retention"},
		{config: Config{DataDir: dir, Memory: store.MinMemory - 1}, problem: "32 MiB"},
		{config: Config{DataDir: dir, Flow: "a.b"}, problem: "bad flow name"},
	} {
		_, err := New(c.config)
		require.ErrorContains(t, err, c.problem)
	}
}
