package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
)

// testRecords have every other offset, as if a transaction's marker followed each.
func testRecords(count int) (records []*kafka.Record) {
	for n := range int64(count) {
		const entry = `{"v":1,"kind":"applied","eventId":"e%d","sellerId":"acme","sku":"MUG","deltaQuantity":-1,` +
			`"seq":%d,"eventTime":"2026-03-01T00:00:00Z","acceptedAt":"2026-03-01T00:00:00Z"}`
		r := &kafka.Record{Offset: 2 * n, Timestamp: time.UnixMilli(n), Key: []byte{}}
		r.Value = fmt.Appendf(nil, entry, n, n)
		if n%100 == 0 {
			r.Key, r.Headers = nil, []kafka.Header{{Key: "a", Value: []byte("b")}, {Key: "c"}}
		}
		records = append(records, r)
	}
	return records
}

func openLogged(t *testing.T, dir *Dir) *DB {
	t.Helper()
	db, err := dir.OpenWithLogs(storeName, testLayout, testTuning, func(db *DB) ([]int64, error) {
		checkpoint, err := db.Checkpoint()
		return []int64{checkpoint.Position}, err
	})
	require.NoError(t, err)
	return db
}

func endOf(records []*kafka.Record) int64 { return records[len(records)-1].Offset + 2 }

// keep opens the store, logs records in chunks of a size, and closes it.
func keep(t *testing.T, dir *Dir, records []*kafka.Record, chunkSize int) {
	t.Helper()
	db := openLogged(t, dir)
	for from := 0; from < len(records); from += chunkSize {
		some := records[from:min(from+chunkSize, len(records))]
		chunk := kafka.Chunk{Records: some, Next: endOf(some)}
		require.NoError(t, db.Keep(0, chunk, func(*kafka.Record) bool { return true }))
	}
	require.NoError(t, db.Close())
}

func readLog(dir *Dir, from int64) (records []*kafka.Record, err error) {
	log, err := dir.ReadLog(storeName, 0, dir.Peek(storeName).Position)
	if err != nil {
		return nil, err
	}
	err = log.Scan(from, func(run Reader, _ int64) bool {
		for run = append(Reader{}, run...); len(run) > 0; {
			records = append(records, new(run.Record()))
		}
		return true
	})
	return records, err
}

func requireLogged(t *testing.T, dir *Dir, want []*kafka.Record) {
	t.Helper()
	got, err := readLog(dir, 0)
	require.NoError(t, err)
	require.Equal(t, want, got)
	after := changelog.After(want[len(want)-1])
	after.Position = endOf(want)
	require.Equal(t, after, dir.PeekLog(storeName, 0))
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestALogIsSmallAndCanBeReadFromAnyOffset(t *testing.T) {
	records := testRecords(10_000)
	for _, chunkSize := range []int{1, 70, len(records)} {
		dir, _ := newDir(t)
		keep(t, dir, records, chunkSize)
		requireLogged(t, dir, records)

		files := logFilesIn(dir.storePath(storeName), 0)
		require.Less(t, len(contentOf(t, files.sealed))+len(contentOf(t, files.tail)), 40*len(records))
		rest, err := readLog(dir, records[9000].Offset)
		require.NoError(t, err)
		require.Less(t, len(rest), 5000)
		require.Equal(t, records[9000:], rest[len(rest)-1000:])
	}
}

func TestALogHasEachRecordOnceAfterAKill(t *testing.T) {
	records := testRecords(1000)
	// Each is given the files as they were before a write that seals, and after it.
	type content struct{ sealed, tail []byte }
	for name, c := range map[string]struct {
		leaves func(before, after content) content
		kept   int
	}{
		"in the tail's last header": {kept: 0, leaves: func(before, _ content) content {
			return content{sealed: before.sealed, tail: before.tail[:headBytes+10]}
		}},
		"in the tail's last body": {kept: 0, leaves: func(before, _ content) content {
			return content{sealed: before.sealed, tail: before.tail[:len(before.tail)-1]}
		}},
		"in the sealed frame": {kept: 10, leaves: func(before, after content) content {
			return content{sealed: after.sealed[:len(after.sealed)-9], tail: before.tail}
		}},
		"before the head": {kept: 10, leaves: func(before, after content) content {
			return content{sealed: after.sealed, tail: before.tail}
		}},
		"before the tail is emptied": {kept: 500, leaves: func(before, after content) content {
			return content{sealed: after.sealed, tail: append(after.tail, before.tail[headBytes:]...)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, logged := newDir(t)
			files := logFilesIn(dir.storePath(storeName), 0)
			keep(t, dir, records[:400], 400)
			keep(t, dir, records[400:410], 10)
			before := content{sealed: contentOf(t, files.sealed), tail: contentOf(t, files.tail)}
			keep(t, dir, records[410:900], 490)
			left := c.leaves(before, content{sealed: contentOf(t, files.sealed), tail: contentOf(t, files.tail)})
			require.NoError(t, os.WriteFile(files.sealed, left.sealed, 0o600))
			require.NoError(t, os.WriteFile(files.tail, left.tail, 0o600))
			requireLogged(t, dir, records[:400+c.kept])

			keep(t, dir, records, 7)
			requireLogged(t, dir, records)
			require.NotContains(t, logged.String(), rebuildWarning)
		})
	}
}

func TestDamageToALogIsNeverTakenForItsEnd(t *testing.T) {
	dir, _ := newDir(t)
	keep(t, dir, testRecords(830), 20)
	files := logFilesIn(dir.storePath(storeName), 0)
	for _, path := range []string{files.sealed, files.tail} {
		sound := contentOf(t, path)
		require.Greater(t, len(sound), 1000)
		for at := 0; at < len(sound); at += 1 + at/16 {
			changed := append([]byte{}, sound...)
			changed[at] ^= 0x10
			require.NoError(t, os.WriteFile(path, changed, 0o600))
			_, err := readLog(dir, 0)
			require.ErrorContains(t, err, path, "byte %d", at)
		}
		require.NoError(t, os.WriteFile(path, sound, 0o600))
	}
	require.NoError(t, os.Truncate(files.sealed, int64(len(contentOf(t, files.sealed))-1)))
	_, err := readLog(dir, 0)
	require.ErrorContains(t, err, "is cut short or has changed")
}

func TestAStoreWhoseLogIsBehindItsRowsIsRebuilt(t *testing.T) {
	dir, logged := newDir(t)
	records := testRecords(10)
	keep(t, dir, records, 1)
	createStore(t, dir, storeName, endOf(records)+1)
	_, err := readLog(dir, 0)
	require.ErrorContains(t, err, "is cut short or has changed")

	require.NoError(t, openLogged(t, dir).Close())
	require.Contains(t, logged.String(), rebuildWarning)
	require.Zero(t, dir.Peek(storeName))
	require.Zero(t, dir.PeekLog(storeName, 0))
}

func TestAStoreThatWasKilledWithTwoJournalsCanBeRead(t *testing.T) {
	dir, _ := newDir(t)
	written := writeJournal(t, dir, 100, 100)
	content := contentOf(t, written.path)
	require.NoError(t, os.WriteFile(written.path, content[:written.writeEnds[0]], 0o600))
	newer := filepath.Join(filepath.Dir(written.path), "000099.log")
	require.NoError(t, os.WriteFile(newer, content[written.writeEnds[0]:], 0o600))

	db, err := dir.OpenToRead(storeName)
	require.NoError(t, err)
	for _, key := range []string{"1", "2"} {
		value, err := db.Get(RowKey(testRow, key))
		require.NoError(t, err)
		require.Len(t, value, 100)
	}
	require.NoError(t, db.Close())
}
