package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
)

const (
	storeName  = "partition-0"
	testLayout = Layout("test-1")
	testRow    = 'x'

	rebuildWarning = "rebuilding it"
)

var testTuning = Tuning{TableBytes: 256 << 10, MergeAt: 4, BlockCacheBytes: 64 << 10, OpenFiles: 32}

// newDir returns an empty folder, and what it logs.
func newDir(t *testing.T) (*Dir, *bytes.Buffer) {
	t.Helper()
	logged := new(bytes.Buffer)
	dir, err := OpenDir(t.TempDir(), slog.New(slog.NewTextHandler(logged, nil)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dir.Close()) })
	return dir, logged
}

func openDB(t *testing.T, dir *Dir, name string) *DB {
	t.Helper()
	db, err := dir.Open(name, testLayout, testTuning)
	require.NoError(t, err)
	return db
}

func newDB(t *testing.T) *DB {
	t.Helper()
	dir, _ := newDir(t)
	db := openDB(t, dir, storeName)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// createStore leaves a closed store that has only a checkpoint.
func createStore(t *testing.T, dir *Dir, name string, position int64) {
	t.Helper()
	db := openDB(t, dir, name)
	require.NoError(t, db.WriteJournaled(func(w *Write) { w.PutCheckpoint(changelog.Checkpoint{Position: position}) }))
	require.NoError(t, db.Close())
}

func positionOf(t *testing.T, db *DB) int64 {
	t.Helper()
	checkpoint, err := db.Checkpoint()
	require.NoError(t, err)
	return checkpoint.Position
}

func positionOnOpening(t *testing.T, dir *Dir) int64 {
	t.Helper()
	db := openDB(t, dir, storeName)
	position := positionOf(t, db)
	require.NoError(t, db.Close())
	return position
}

func putNumberedRows(w *Write, count int) {
	for n := range count {
		w.Put(testRow, fmt.Appendf(nil, "%05d", n), []byte("a value of some length"))
	}
}

func writeNumberedRows(t *testing.T, db *DB, count int) {
	t.Helper()
	require.NoError(t, db.WriteTables(func(w *Write) error {
		putNumberedRows(w, count)
		return nil
	}))
}

func scanKeys(t *testing.T, db *DB, prefix, start string) (keys []string) {
	t.Helper()
	err := db.Scan(t.Context(), RowKey(testRow, prefix), []byte(start), func(key, _ []byte) bool {
		keys = append(keys, string(key))
		return true
	})
	require.NoError(t, err)
	return keys
}

// onlyFile returns the path of the store's one file that matches a pattern.
func onlyFile(t *testing.T, dir *Dir, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir.storePath(storeName), pattern))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	return paths[0]
}

func flipBits(t *testing.T, path string, offset int64, bits byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content[offset] ^= bits
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

func TestACheckpointSurvivesReopening(t *testing.T) {
	dir, logged := newDir(t)
	want := changelog.Checkpoint{Position: 12, LastOffset: 9, LastChecksum: math.MaxUint64 - 2}
	db := openDB(t, dir, storeName)
	require.Zero(t, positionOf(t, db))
	require.NoError(t, db.WriteJournaled(func(w *Write) { w.PutCheckpoint(want) }))
	require.NoError(t, db.Close())
	require.Equal(t, want, dir.Peek(storeName))

	db = openDB(t, dir, storeName)
	got, err := db.Checkpoint()
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.NoError(t, db.Close())
	require.Empty(t, logged.String())
}

func TestPeekDoesNotCreateAStore(t *testing.T) {
	dir, _ := newDir(t)
	require.Zero(t, dir.Peek(storeName))
	require.NoDirExists(t, dir.storePath(storeName))
}

func TestAStoreOfAnotherLayoutShowsItsCheckpointUntilItIsRebuilt(t *testing.T) {
	dir, logged := newDir(t)
	createStore(t, dir, storeName, 7)
	require.Equal(t, int64(7), dir.Peek(storeName).Position)

	db, err := dir.Open(storeName, "test-2", testTuning)
	require.NoError(t, err)
	require.Zero(t, positionOf(t, db))
	require.NoError(t, db.Close())
	require.Contains(t, logged.String(), rebuildWarning)
}

func TestADamagedTableIsReportedAndThenRebuilt(t *testing.T) {
	dir, _ := newDir(t)
	db := openDB(t, dir, storeName)
	writeNumberedRows(t, db, 1000)
	require.NoError(t, db.Close())
	flipBits(t, onlyFile(t, dir, "*.ldb"), 20, 0xff)

	db = openDB(t, dir, storeName)
	_, err := db.Get(RowKey(testRow, "00000"))
	require.ErrorIs(t, err, ErrDamaged)
	require.ErrorIs(t, db.Err(), ErrDamaged)
	require.NoError(t, db.Close())

	db = openDB(t, dir, storeName)
	require.Empty(t, scanKeys(t, db, "", ""))
	require.NoError(t, db.Close())
}

func TestAStoreThatLacksATableIsRebuilt(t *testing.T) {
	dir, logged := newDir(t)
	db := openDB(t, dir, storeName)
	writeNumberedRows(t, db, 10)
	require.NoError(t, db.Close())
	require.NoError(t, os.Remove(onlyFile(t, dir, "*.ldb")))

	require.Zero(t, positionOnOpening(t, dir))
	require.Contains(t, logged.String(), rebuildWarning)
}

func TestErrKeepsTheFirstFailure(t *testing.T) {
	db := newDB(t)
	first, second := errors.New("first"), errors.New("second")
	require.NoError(t, db.Fail(nil))
	require.Same(t, first, db.Fail(first))
	require.Same(t, second, db.Fail(second))
	require.Same(t, first, db.Err())
}

func TestWriteTablesWritesNothingIfFillFails(t *testing.T) {
	db := newDB(t)
	errFill := errors.New("the fill failed")
	err := db.WriteTables(func(w *Write) error {
		putNumberedRows(w, 100)
		return errFill
	})
	require.ErrorIs(t, err, errFill)
	require.Empty(t, scanKeys(t, db, "", ""))

	writeNumberedRows(t, db, 1)
	require.Equal(t, []string{"00000"}, scanKeys(t, db, "", ""), "the next write takes none of its rows along")
}

func TestANilValueDeletesARowAndAnEmptyOneDoesNot(t *testing.T) {
	db := newDB(t)
	require.NoError(t, db.WriteJournaled(func(w *Write) { putNumberedRows(w, 2) }))
	require.NoError(t, db.WriteJournaled(func(w *Write) {
		w.Put(testRow, []byte("00000"), nil)
		w.Put(testRow, []byte("00001"), []byte{})
	}))
	require.Equal(t, []string{"00001"}, scanKeys(t, db, "", ""))
}

func TestScanStaysInsideItsPrefix(t *testing.T) {
	db := newDB(t)
	writeNumberedRows(t, db, 30)
	require.Equal(t, []string{"7", "8", "9"}, scanKeys(t, db, "0001", "7"))
}

func TestScanEndsWithItsContext(t *testing.T) {
	db := newDB(t)
	writeNumberedRows(t, db, 3*cancelEvery)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	visited := 0
	err := db.Scan(ctx, []byte{testRow}, nil, func(_, _ []byte) bool {
		cancel()
		visited++
		return true
	})
	require.ErrorIs(t, err, context.Canceled)
	require.LessOrEqual(t, visited, cancelEvery)
	require.NoError(t, db.Err(), "the store is not at fault")
}

func TestLoadPassesEachRowOfItsKindOnceAndMarksTheLastPage(t *testing.T) {
	db := newDB(t)
	writeNumberedRows(t, db, 3000)
	require.NoError(t, db.WriteTables(func(w *Write) error {
		w.Put(testRow+1, []byte("another kind"), []byte("value"))
		return nil
	}))
	var keys []string
	var lastMarks []bool
	db.Load(testRow, func(rows Page, last bool) bool {
		for key := range rows.All() {
			keys = append(keys, string(key))
		}
		lastMarks = append(lastMarks, last)
		return true
	})
	db.scans.Wait()
	require.Equal(t, scanKeys(t, db, "", ""), keys)
	require.Equal(t, []bool{false, false, true}, lastMarks)
}

func TestASuccessorReplacesAStoreOnlyOnceItIsPromoted(t *testing.T) {
	dir, _ := newDir(t)
	createStore(t, dir, storeName, 1)
	createStore(t, dir, Successor(storeName), 2)
	require.Equal(t, int64(1), positionOnOpening(t, dir))
	require.NoDirExists(t, dir.storePath(Successor(storeName)))

	createStore(t, dir, Successor(storeName), 3)
	require.NoError(t, dir.Promote(storeName))
	require.Equal(t, int64(3), positionOnOpening(t, dir))
}

func TestASwapThatWasKilledAfterRemovingTheOldStoreIsFinished(t *testing.T) {
	dir, _ := newDir(t)
	createStore(t, dir, storeName, 1)
	createStore(t, dir, Successor(storeName), 2)
	require.NoError(t, dir.Promote(storeName))
	require.NoError(t, dir.Discard(storeName))
	require.Equal(t, int64(2), positionOnOpening(t, dir))
}
