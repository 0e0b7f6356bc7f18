package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/transfer"
	"github.com/stockledger/stockledger/ledger"
)

// ledgerToCopy returns a flow with entries, an order and a rejection, whose processor is running.
func ledgerToCopy(t *testing.T) *rig {
	r := newFlow(t, 3)
	r.process()
	r.load(1000)
	r.send(mug("in", 5), mug("in", 6))
	r.drained()
	r.produce(r.kgo, mixedOrder("o1", "MUG", "acme"))
	r.awaitOrder("o1", ledger.OrderHeld)
	r.awaitLevel("MUG", 5, 1)
	return r
}

func (r *rig) verifyExport(status int, dir string) transfer.Verdict {
	r.t.Helper()
	return asJSON[transfer.Verdict](r, status, "verify", "--export", dir)
}

// requireCopyOf requires that the flow has just the records of another, each once.
func (r *rig) requireCopyOf(old *rig) {
	r.t.Helper()
	require.Equal(r.t, old.valuesByKey(old.name.Table()), r.valuesByKey(r.name.Table()))
	require.Equal(r.t, old.valuesByKey(old.name.Orders()), r.valuesByKey(r.name.Orders()))
	require.Equal(r.t, old.valuesByKey(old.name.Rejected()), r.valuesByKey(r.name.Rejected()))
	require.Len(r.t, r.valuesByKey(r.name.Evidence()), 1, "the import's")
}

// requireWholeExport requires that a folder has all of the flow.
func (r *rig) requireWholeExport(dir string) {
	r.t.Helper()
	verdict := r.verifyExport(0, dir)
	require.EqualValues(r.t, r.countHistory(), verdict.Entries+verdict.Orders)
}

// filesIn returns the content of each file in a folder.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = readFile(t, path)
		}
		return err
	}))
	return files
}

func TestAnExportThatIsKilledLosesNothing(t *testing.T) {
	r, dir, random := ledgerToCopy(t), t.TempDir(), seeded(t)
	began := time.Now()
	r.exportTo(t.TempDir())
	wholeRun := time.Since(began)
	for range 2 {
		for range 4 {
			before, errBefore := archive.Open(dir)
			cmd, wait := r.launch("", "export", dir)
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(wholeRun))), func() { _ = cmd.Process.Kill() })
			got := wait()
			timer.Stop()
			require.LessOrEqual(t, got.status, 0, got.err)
			after, err := archive.Open(dir)
			if errBefore != nil && err != nil {
				require.ErrorIs(t, err, archive.ErrNoExport)
				continue
			}
			r.verifyExport(0, dir)
			if errBefore == nil {
				require.Equal(t, before.FilesUpTo(before.Run), after.FilesUpTo(before.Run))
			}
		}
		r.exportTo(dir)
		r.requireWholeExport(dir)
		r.load(500)
		r.drained()
	}
	r.exportTo(dir)
	next := r.successor()
	next.importFrom(dir)
	next.requireCopyOf(r)
}

func TestOneExportAtATimeWritesToAFolder(t *testing.T) {
	r, dir := ledgerToCopy(t), t.TempDir()
	p := r.proxy()
	held, release := p.hold(func(kmsg.Request, bool) bool { return archive.IsUnfinished(dir) })
	_, wait := r.launch("", "export", dir, p.flag())
	eventually(t, "the first has begun", held)
	require.Contains(t, r.run(1, "export", dir).err, "another export is writing")
	require.Contains(t, r.run(1, "verify", "--export", dir).err, "its first run has not ended")
	release(true)
	require.Zero(t, wait().status)
	r.requireWholeExport(dir)
}

func isWrite(req kmsg.Request) bool {
	writes := []kmsg.Key{kmsg.CreateTopics, kmsg.InitProducerID, kmsg.Produce, kmsg.EndTxn}
	return slices.Contains(writes, kmsg.Key(req.Key()))
}

// Each run is killed later than the last, just before or after one of its writes. One is killed as soon
// as it has committed its second transaction, which has the entries.
func TestAnImportThatIsKilledCarriesOnAndCopiesNothingTwice(t *testing.T) {
	old, dir, random := ledgerToCopy(t), t.TempDir(), seeded(t)
	old.exportTo(dir)
	next := old.successor()
	p := next.proxy()
	var kills int
	var hasCopied atomic.Bool
	for steps := int64(1); ; steps += 1 + random.Int64N(2) {
		var passed, commits atomic.Int64
		held, release := p.hold(func(req kmsg.Request, answered bool) bool {
			endsCopying := after(kmsg.EndTxn)(req, answered) && commits.Add(1) == 2 && !hasCopied.Swap(true)
			return endsCopying || isWrite(req) && passed.Add(1) > steps
		})
		cmd, wait := next.launch("", "import", dir, "--partitions", "5", p.flag())
		ended := make(chan result, 1)
		go func() { ended <- wait() }()
		eventually(t, "the import has ended, or come that far", func() bool { return held() || len(ended) > 0 })
		_ = cmd.Process.Kill()
		got := <-ended
		release(false)
		if got.status == 0 {
			break
		}
		require.Negative(t, got.status, got.err)
		kills++
	}
	require.Greater(t, kills, 3)
	next.requireCopyOf(old)
	next.process()
	next.exact()
}

func TestAnImportShutsOutAnEarlierOne(t *testing.T) {
	old, dir := ledgerToCopy(t), t.TempDir()
	old.exportTo(dir)
	for name, commits := range map[string]int64{"copying": 2, "last": 3} {
		next := old.successor()
		p := next.proxy()
		var passed atomic.Int64
		held, release := p.hold(func(req kmsg.Request, answered bool) bool {
			return before(kmsg.EndTxn)(req, answered) && passed.Add(1) >= commits
		})
		_, wait := next.launch("", "import", dir, p.flag())
		eventually(t, "it is about to commit its "+name+" transaction", held)
		require.True(t, next.importFrom(dir).Finished)
		release(true)
		shutOut := wait()
		require.Equal(t, 1, shutOut.status)
		require.Contains(t, shutOut.err, "another import")
		next.requireCopyOf(old)
	}
}

// runCramped runs a command that fails, since no file can have more than so many blocks.
func (r *rig) runCramped(blocks string, args ...string) string {
	r.t.Helper()
	unlimited := r.command(r.t.Context(), args...)
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -f "$0" && exec "$@"`, blocks}, unlimited.Args...)...)
	cmd.Env = unlimited.Env
	out, _ := cmd.CombinedOutput() // the status says it
	require.Equal(r.t, 1, cmd.ProcessState.ExitCode(), "%s", out)
	require.Contains(r.t, string(out), "file too large")
	return string(out)
}

func TestAFullDiskFailsACopyAndLosesNothing(t *testing.T) {
	old, dir, scratch := ledgerToCopy(t), t.TempDir(), t.TempDir()
	old.env = []string{"TMPDIR=" + scratch}
	old.runCramped("4", "export", dir)
	old.exportTo(dir)
	old.load(2000)
	old.drained()
	files := filesIn(t, dir)
	for _, blocks := range []string{"0", "4"} {
		old.runCramped(blocks, "export", dir)
		require.Equal(t, files, filesIn(t, dir))
	}
	old.exportTo(dir)

	next := old.successor()
	next.env = old.env
	require.Contains(t, next.runCramped("0", "verify", "--export", dir), "TMPDIR")
	require.Contains(t, next.runCramped("0", "import", dir), "TMPDIR")
	next.importFrom(dir)
	next.requireCopyOf(old)
}

func TestAnExportDoesNotDependOnItsCache(t *testing.T) {
	r, dir, cache := ledgerToCopy(t), t.TempDir(), filepath.Join(t.TempDir(), "cache")
	eachFile := func(suffix string, change func(content []byte) []byte) {
		var changed int
		for path, content := range filesIn(t, cache) {
			if strings.HasSuffix(path, suffix) {
				require.NoError(t, os.WriteFile(path, change([]byte(content)), 0o600))
				changed++
			}
		}
		require.Positive(t, changed)
	}
	flipAByte := func(content []byte) []byte {
		if len(content) > 0 {
			content[len(content)/4] ^= 1
		}
		return content
	}
	stale := t.TempDir()
	r.exportTo(dir, "--cache-dir", cache)
	require.NoError(t, os.CopyFS(stale, os.DirFS(cache)))
	for i, spoil := range []func(){
		func() {},
		func() { eachFile(".ldb", flipAByte) },
		func() { eachFile("", flipAByte) },
		func() { eachFile("", func(content []byte) []byte { return content[:len(content)/2] }) },
		func() { require.NoError(t, os.RemoveAll(cache)) },
		func() {
			require.NoError(t, os.RemoveAll(cache))
			require.NoError(t, os.CopyFS(cache, os.DirFS(stale)))
		},
		func() { cache = writeFile(t, "not-a-folder", "") },
	} {
		spoil()
		r.load(300)
		r.drained()
		require.Zero(t, r.exportTo(dir, "--cache-dir", cache).Strays, "damage %d", i)
	}
	r.requireWholeExport(dir)
}

func TestTheCacheForgetsAnExportThatIsDeleted(t *testing.T) {
	r, dir, cache := ledgerToCopy(t), t.TempDir(), t.TempDir()
	for _, second := range []string{dir, t.TempDir()} {
		require.NoError(t, os.RemoveAll(dir))
		r.exportTo(dir, "--cache-dir", cache)
		require.NoError(t, os.RemoveAll(dir))
		r.exportTo(second, "--cache-dir", cache, "--exclude-seller", "acme")
		requireNoTraceIn(t, "acme", cache)
	}
}
