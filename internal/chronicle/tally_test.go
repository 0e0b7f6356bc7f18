package chronicle

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

func TestATallyThatAKillHasLeftIsRemovedAndOneInUseIsNot(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	inUse, err := NewTally(store.MinMemory)
	require.NoError(t, err)
	defer inUse.Close()
	abandoned := filepath.Join(os.TempDir(), temporaryPrefix+"abandoned")
	require.NoError(t, os.Mkdir(abandoned, 0o700))
	longAgo := time.Now().Add(-time.Hour)
	for _, path := range []string{inUse.path, abandoned} {
		require.NoError(t, os.Chtimes(path, longAgo, longAgo))
	}
	next, err := NewTally(store.MinMemory)
	require.NoError(t, err)
	next.Close()
	require.NoDirExists(t, abandoned)
	require.NoDirExists(t, next.path)
	require.DirExists(t, inUse.path)
}

func TestAKeptTallyHasMoreKeysThanFitInMemoryAndIsFoundOnlyByItsMark(t *testing.T) {
	const keys = 150_000
	path := t.TempDir()
	tally, _, err := KeptTally(path, "first", store.MinMemory)
	require.NoError(t, err)
	for n := range int64(keys) {
		tally.levels.Set(fmt.Sprint("acme:", n), ledger.Level{Seq: n + 1})
		require.NoError(t, tally.makeRoom())
	}
	require.NoError(t, tally.Save("first"))
	tally.Close()

	for _, mark := range []string{"first", "second"} {
		tally, found, err := KeptTally(path, mark, store.MinMemory)
		require.NoError(t, err)
		require.Equal(t, mark == "first", found)
		for n := int64(0); n < keys; n += 997 {
			level, err := tally.levels.Get(fmt.Sprint("acme:", n))
			require.NoError(t, err)
			require.Equal(t, found, level.Seq == n+1)
		}
		tally.Close()
	}
}
