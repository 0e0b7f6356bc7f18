package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
)

var (
	entries = Log{Kind: Entries, Generation: 1, Partition: 1}
	pending = Log{Kind: Pending}
)

// begin adds lines to a run. stop ends it, without a commit if there was none.
func begin(t *testing.T, dir string, lines map[Log][]string) (commit, stop func()) {
	folder, err := Lock(dir)
	require.NoError(t, err)
	run := folder.NewRun()
	for log, texts := range lines {
		for _, text := range texts {
			require.NoError(t, run.Add(log, []byte(text)))
		}
	}
	next := Manifest{V: Version, ID: folder.ID, Flow: flow.Snapshot{Record: flow.Record{Partitions: 2}}}
	return func() { require.NoError(t, run.Commit(next)) }, func() {
		run.Close()
		folder.Close()
	}
}

func addRun(t *testing.T, dir string, lines map[Log][]string) *Export {
	commit, stop := begin(t, dir, lines)
	defer stop()
	commit()
	export, err := Open(dir)
	require.NoError(t, err)
	return export
}

func read(export *Export, log Log, skip int64) (lines []string, err error) {
	r := export.Read(log, skip)
	defer r.Close()
	for {
		line, found, err := r.Next()
		if !found {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

func check(dir string) error {
	export, err := Open(dir)
	if err != nil {
		return err
	}
	return export.CheckFiles(context.Background(), nil)
}

func isDamage(err error) bool {
	_, isDamage := errors.AsType[*Damage](err)
	return isDamage
}

func put(t *testing.T, dir, name, content string) {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestALogIsReadFromAnyLineAcrossRunsAndFrames(t *testing.T) {
	all := []string{"a", strings.Repeat("b", frameBytes-3), "c", strings.Repeat("d", 3*frameBytes), "e", "f"}
	dir := t.TempDir()
	first := addRun(t, dir, map[Log][]string{entries: all[:4], pending: {"old"}})
	addRun(t, dir, nil)
	export := addRun(t, dir, map[Log][]string{entries: all[4:], pending: {"new"}})
	require.NoError(t, check(dir))
	require.Equal(t, map[Log]int64{entries: 6, pending: 1}, export.Lines())
	require.Equal(t, first.FilesUpTo(1), export.FilesUpTo(2))
	require.NotEqual(t, first.FilesUpTo(1), export.FilesUpTo(3))
	for skip := range all {
		lines, err := read(export, entries, int64(skip))
		require.NoError(t, err)
		require.Equal(t, all[skip:], lines)
	}
	require.NoFileExists(t, filepath.Join(dir, "pending", fileName(1)))
}

func TestEveryChangedByteAndEveryCutIsDamage(t *testing.T) {
	dir := t.TempDir()
	export := addRun(t, dir, map[Log][]string{entries: {"a", "b"}})
	for _, name := range []string{manifestName, export.Files[0].Path()} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		require.NoError(t, err)
		for at, b := range content {
			_, err := file.WriteAt([]byte{b ^ 1}, int64(at))
			require.NoError(t, err)
			require.True(t, isDamage(check(dir)), "byte %d of %s", at, name)
			_, err = file.WriteAt([]byte{b}, int64(at))
			require.NoError(t, err)
		}
		for size := len(content) - 1; size >= 0; size-- {
			require.NoError(t, file.Truncate(int64(size)))
			require.True(t, isDamage(check(dir)), "%d bytes of %s", size, name)
		}
		require.NoError(t, file.Close())
		put(t, dir, name, string(content))
		require.NoError(t, check(dir))
	}
}

func TestAManifestWithAMendedChecksumMustStillMakeSense(t *testing.T) {
	for name, change := range map[string]func(*Manifest){
		"no id":               func(m *Manifest) { m.ID = "" },
		"a file twice":        func(m *Manifest) { m.Files = append(m.Files, m.Files[0]) },
		"a later run":         func(m *Manifest) { m.Files[0].Run++ },
		"another generation":  func(m *Manifest) { m.Files[0].Log.Generation++ },
		"another partition":   func(m *Manifest) { m.Files[0].Log.Partition++ },
		"a path for a log":    func(m *Manifest) { m.Files[0].Log.Kind = "../entries" },
		"a length below zero": func(m *Manifest) { m.Erased = erasure.Sellers{{SHA256: erasure.Tag("a"), Bytes: -1}} },
	} {
		m := addRun(t, t.TempDir(), map[Log][]string{entries: {"a"}}).Manifest
		change(m)
		content, err := m.encode()
		require.NoError(t, err)
		_, err = decodeManifest(content)
		require.True(t, isDamage(err), name)
	}

	export := addRun(t, t.TempDir(), map[Log][]string{entries: {"a", "b"}})
	export.Files[0].Lines++
	_, err := read(export, entries, 0)
	require.ErrorContains(t, err, "has 2 lines, and the manifest says 3")
	export.V++
	content, err := export.encode()
	require.NoError(t, err)
	_, err = decodeManifest(content)
	require.True(t, refusal.Is(err), "a newer format is no damage")
}

func TestWhatAKilledRunLeavesIsNoPartOfTheExport(t *testing.T) {
	dir := t.TempDir()
	leave := func(run int) {
		put(t, dir, File{Log: entries, Run: run}.Path(), "half")
		put(t, dir, File{Log: pending, Run: run}.Path(), "half")
		put(t, dir, nextName, "half")
	}
	_, stop := begin(t, dir, map[Log][]string{entries: {"lost"}})
	stop()
	leave(1)
	require.ErrorIs(t, check(dir), ErrNoExport)
	for run := 1; run <= 2; run++ {
		addRun(t, dir, map[Log][]string{entries: {fmt.Sprint(run)}})
		leave(run + 1)
		require.NoError(t, check(dir))
	}
	lines, err := read(addRun(t, dir, nil), entries, 0)
	require.NoError(t, err)
	require.Equal(t, []string{"1", "2"}, lines)
	require.NoFileExists(t, filepath.Join(dir, File{Log: entries, Run: 3}.Path()))
}

func TestNoRunIsAddedToAFolderThatIsNotAWholeExport(t *testing.T) {
	for lost, problem := range map[string]string{
		manifestName:                      "manifest.json is missing",
		File{Log: entries, Run: 1}.Path(): "000001.jsonl.zst is missing",
	} {
		dir := t.TempDir()
		addRun(t, dir, map[Log][]string{entries: {"a"}})
		require.NoError(t, os.Remove(filepath.Join(dir, lost)))
		_, err := Lock(dir)
		require.ErrorContains(t, err, problem)
	}
	dir := t.TempDir()
	put(t, dir, "notes.txt", "mine")
	_, err := Lock(dir)
	require.ErrorContains(t, err, "has other files")
}

func TestALaterRunIsNotTakenForDamage(t *testing.T) {
	dir := t.TempDir()
	opened := addRun(t, dir, map[Log][]string{pending: {"a"}})
	for range 2 {
		addRun(t, dir, map[Log][]string{entries: {"b"}})
		err := opened.CheckFiles(t.Context(), nil)
		require.ErrorContains(t, err, "try again")
		require.False(t, isDamage(err))
	}
}
