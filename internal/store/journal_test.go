package store

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
)

// A writtenJournal is that of a closed store, whose nth write has row n and position n.
type writtenJournal struct {
	path string
	// writeEnds holds the file's size after each write.
	writeEnds []int64
}

func writeJournal(t *testing.T, dir *Dir, valueSizes ...int) writtenJournal {
	t.Helper()
	db := openDB(t, dir, storeName)
	j := writtenJournal{path: onlyFile(t, dir, "*.log")}
	for i, size := range valueSizes {
		require.NoError(t, db.WriteJournaled(func(w *Write) {
			w.Put(testRow, []byte{'1' + byte(i)}, bytes.Repeat([]byte("v"), size))
			w.PutCheckpoint(changelog.Checkpoint{Position: int64(i + 1)})
		}))
		info, err := os.Stat(j.path)
		require.NoError(t, err)
		j.writeEnds = append(j.writeEnds, info.Size())
	}
	require.NoError(t, db.Close())
	return j
}

func TestAStoreResumesBeforeATornLastWrite(t *testing.T) {
	// The third write spans three blocks.
	valueSizes := []int{100, 100, 2 * journalBlockBytes}
	tears := map[string]func(start, end int64) int64{
		"in the first header":    func(start, _ int64) int64 { return start + 3 },
		"after the first header": func(start, _ int64) int64 { return start + chunkHeaderBytes },
		"in the first chunk":     func(start, _ int64) int64 { return start + 1000 },
		"at the end of a block":  func(_, _ int64) int64 { return journalBlockBytes },
		"in a later header":      func(_, _ int64) int64 { return journalBlockBytes + 3 },
		"before the last chunk":  func(_, _ int64) int64 { return 2 * journalBlockBytes },
		"before the last byte":   func(_, end int64) int64 { return end - 1 },
	}
	for name, tornSize := range tears {
		t.Run(name, func(t *testing.T) {
			dir, logged := newDir(t)
			j := writeJournal(t, dir, valueSizes...)
			require.NoError(t, os.Truncate(j.path, tornSize(j.writeEnds[1], j.writeEnds[2])))
			require.Equal(t, int64(2), dir.Peek(storeName).Position)

			db := openDB(t, dir, storeName)
			require.Equal(t, int64(2), positionOf(t, db))
			require.Equal(t, []string{"1", "2"}, scanKeys(t, db, "", ""))
			require.NoError(t, db.Close())
			require.Equal(t, int64(2), positionOnOpening(t, dir))
			require.Empty(t, logged.String())
		})
	}
}

func TestAWriteAfterABlocksPaddingIsKept(t *testing.T) {
	const sampleBytes = 20_000
	sampleDir, _ := newDir(t)
	overhead := int(writeJournal(t, sampleDir, sampleBytes).writeEnds[0]) - sampleBytes

	for blockLeft := range chunkHeaderBytes + 2 {
		dir, _ := newDir(t)
		j := writeJournal(t, dir, journalBlockBytes-blockLeft-overhead, 100, 100)
		require.EqualValues(t, journalBlockBytes-blockLeft, j.writeEnds[0])
		require.NoError(t, os.Truncate(j.path, j.writeEnds[2]-1))
		require.Equal(t, int64(2), positionOnOpening(t, dir), "%d bytes left in the block", blockLeft)
	}
}

func TestDamageInTheMiddleOfAJournalIsReportedAndTheStoreRebuilt(t *testing.T) {
	offsetsInWrite := map[string]int64{
		"the checksum":                   0,
		"a length that leaves the block": 5,
		"the chunk's type":               6,
		"a value":                        50,
	}
	for name, offset := range offsetsInWrite {
		t.Run(name, func(t *testing.T) {
			dir, logged := newDir(t)
			j := writeJournal(t, dir, 100, 100, 100)
			flipBits(t, j.path, j.writeEnds[0]+offset, 0x80)

			require.Zero(t, dir.Peek(storeName))
			require.Zero(t, positionOnOpening(t, dir))
			require.Contains(t, logged.String(), rebuildWarning)
		})
	}
}

func TestOnlyTheNewestJournalMayBeTorn(t *testing.T) {
	dir, logged := newDir(t)
	j := writeJournal(t, dir, 100, 100)
	require.NoError(t, os.Truncate(j.path, j.writeEnds[1]-1))
	require.NoError(t, os.WriteFile(dir.storePath(storeName)+"/000099.log", nil, 0o600))

	require.Zero(t, positionOnOpening(t, dir))
	require.Contains(t, logged.String(), rebuildWarning)
}

// The store cannot tell this from a torn write, and need not: it reads the rest again.
func TestALengthThatPassesTheJournalsEndResumesFromTheWriteBefore(t *testing.T) {
	dir, _ := newDir(t)
	j := writeJournal(t, dir, 100, 100, 100)
	flipBits(t, j.path, j.writeEnds[0]+5, 0x10)
	require.Equal(t, int64(1), positionOnOpening(t, dir))
}
