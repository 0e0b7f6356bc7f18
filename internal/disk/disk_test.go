package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesAreWrittenSyncedAndRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, WriteFile(path, []byte("text")))
	require.NoError(t, Sync(path))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "text", string(content))

	require.NoError(t, Remove(path))
	require.NoError(t, Remove(path), "a file that is gone is no error")
	require.ErrorIs(t, Sync(path), fs.ErrNotExist)
}

func TestThisSystemHasABootID(t *testing.T) {
	first := BootID()
	require.NotEmpty(t, first)
	require.Equal(t, first, BootID())
}
