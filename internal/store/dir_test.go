package store

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/refusal"
)

func openDir(t *testing.T, path string) *Dir {
	t.Helper()
	dir, err := OpenDir(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return dir
}

// boundDirWithStore returns an open folder of flow-1, with a closed store at position 7.
func boundDirWithStore(t *testing.T) *Dir {
	t.Helper()
	dir := openDir(t, t.TempDir())
	require.NoError(t, dir.Bind("flow-1"))
	createStore(t, dir, storeName, 7)
	return dir
}

// positionAfterRestart binds the folder again, and returns the position of its store.
func positionAfterRestart(t *testing.T, path string) int64 {
	t.Helper()
	dir := openDir(t, path)
	require.NoError(t, dir.Bind("flow-1"))
	position := dir.Peek(storeName).Position
	require.NoError(t, dir.Close())
	return position
}

func TestAFolderHasOneUserAtATime(t *testing.T) {
	first := openDir(t, t.TempDir())
	_, err := OpenDir(first.path, first.log)
	require.True(t, refusal.Is(err))
	require.ErrorContains(t, err, "another process is using")

	require.NoError(t, first.Close())
	require.NoError(t, openDir(t, first.path).Close())
}

func TestAnotherFlowsFolderIsRefusedAndKept(t *testing.T) {
	first := boundDirWithStore(t)
	require.NoError(t, first.Close())

	dir := openDir(t, first.path)
	require.True(t, refusal.Is(dir.Check("")), "the cluster has no flow")
	require.ErrorContains(t, dir.Bind("flow-2"), "belongs to a flow (id flow-1)")
	require.False(t, dir.Bound())
	require.NoError(t, dir.Close())
	require.Equal(t, int64(7), positionAfterRestart(t, dir.path))
}

func TestStoresOutliveAKill(t *testing.T) {
	if disk.BootID() == "" {
		t.Skip("without a boot id, a kill looks like a loss of power")
	}
	dir := boundDirWithStore(t)
	require.NoError(t, dir.lock.Unlock())
	require.Equal(t, int64(7), positionAfterRestart(t, dir.path))
}

func TestStoresLeftOpenInAnotherBootAreDropped(t *testing.T) {
	dir := boundDirWithStore(t)
	require.NoError(t, dir.lock.Unlock())
	require.NoError(t, os.WriteFile(filepath.Join(dir.path, runningFile), []byte("another boot"), 0o600))
	require.Zero(t, positionAfterRestart(t, dir.path))
}

func TestOnlyAnOpenFolderIsMarkedAsRunning(t *testing.T) {
	dir := boundDirWithStore(t)
	require.FileExists(t, filepath.Join(dir.path, runningFile))
	require.NoError(t, dir.Close())
	require.NoFileExists(t, filepath.Join(dir.path, runningFile))
}

func TestAFolderThatCannotBeMadeIsARefusal(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := OpenDir(filepath.Join(file, "data"), slog.New(slog.DiscardHandler))
	require.True(t, refusal.Is(err))
	require.ErrorContains(t, err, "the disk at "+file)
}
