package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
)

func TestAnAlteredExportFailsVerifyAndIsNotImported(t *testing.T) {
	const entries, manifest = "entries/1-0/000001.jsonl.zst", "manifest.json"
	packed := func(change func(lines []string) []string) []byte {
		lines := slices.Collect(strings.Lines(string(unpacked(t, filepath.Join(storedExport, entries)))))
		return zstd.EncodeTo(nil, []byte(strings.Join(change(lines), "")))
	}
	stored := func(name string) string { return readFile(t, filepath.Join(storedExport, name)) }
	r := newRig(t)
	for name, altered := range map[string]struct {
		file string
		// content is nil if the file is missing.
		content []byte
	}{
		"a byte":           {entries, []byte(stored(entries)[:99] + "\x00\x00" + stored(entries)[101:])},
		"an entry dropped": {entries, packed(func(l []string) []string { return l[1:] })},
		"entries swapped":  {entries, packed(func(l []string) []string { return append(l[1:], l[0]) })},
		"an entry added":   {entries, packed(func(l []string) []string { return append(l, l[0]) })},
		"a cut tail":       {entries, []byte(stored(entries)[:99])},
		"a file missing":   {"pending/000002.jsonl.zst", nil},
		"a file added":     {"entries/1-0/000002.jsonl.zst", []byte(stored(entries))},
		"the manifest":     {manifest, []byte(strings.Replace(stored(manifest), "inventory2", "inventory3", 1))},
		"no manifest":      {manifest, nil},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(storedExport)))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, altered.file)))
		if altered.content != nil {
			require.NoError(t, os.WriteFile(filepath.Join(dir, altered.file), altered.content, 0o600))
		}
		require.Contains(t, r.verifyExport(4, dir).Faults[0], altered.file, name)
		require.Contains(t, r.run(4, "import", dir).err, altered.file, name)
	}
	topics, err := r.admin.ListTopics(t.Context())
	require.NoError(t, err)
	require.NotContains(t, strings.Join(topics.Names(), " "), string(r.name))
}

// A forgery is the stored export in the hands of someone who mends its checksums.
type forgery struct {
	t        *testing.T
	manifest archive.Manifest
	logs     map[string][]string
}

func newForgery(t *testing.T) *forgery {
	export, err := archive.Open(storedExport)
	require.NoError(t, err)
	f := &forgery{t: t, manifest: *export.Manifest, logs: map[string][]string{}}
	for _, log := range export.Logs() {
		require.NoError(t, export.Each(log, func(line []byte) error {
			f.logs[log.String()] = append(f.logs[log.String()], string(line))
			return nil
		}))
	}
	return f
}

func logNamed(t *testing.T, name string) (log archive.Log) {
	require.NoError(t, log.UnmarshalText([]byte(name)))
	return log
}

func (f *forgery) write() (dir string) {
	dir = f.t.TempDir()
	folder, err := archive.Lock(dir)
	require.NoError(f.t, err)
	defer folder.Close()
	run := folder.NewRun()
	defer run.Close()
	for name, lines := range f.logs {
		for _, line := range lines {
			require.NoError(f.t, run.Add(logNamed(f.t, name), []byte(line)))
		}
	}
	require.NoError(f.t, run.Commit(f.manifest))
	return dir
}

// replace changes a line, by pairs of old and new text.
func (f *forgery) replace(log string, index int, pairs ...string) {
	changed := strings.NewReplacer(pairs...).Replace(f.logs[log][index])
	require.NotEqual(f.t, f.logs[log][index], changed)
	f.logs[log][index] = changed
}

// The seller café:1 has no orders and no later entries, so the sums are easy to keep right.
const (
	cafe = "café:1"
	// lastOfCafe is the index in entries/1-0 of its last entry.
	lastOfCafe = 11
)

func (f *forgery) cafesNextEntry() string {
	next := strings.NewReplacer(`"seq":2,"quantity":10`, `"seq":3,"quantity":15`, `"e2"`, `"e9"`)
	return next.Replace(f.logs["entries/1-0"][lastOfCafe])
}

// takeOutCafe returns what an honest receipt would say of its entries.
func (f *forgery) takeOutCafe() (taken []checkpoint.Prefix) {
	isCafes := func(line string) bool { return strings.Contains(line, cafe) }
	for _, log := range []string{"entries/1-0", "entries/1-1"} {
		lines := slices.DeleteFunc(slices.Clone(f.logs[log]), func(line string) bool { return !isCafes(line) })
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n")+"\n")))
		taken = append(taken, checkpoint.Prefix{Log: logNamed(f.t, log), Lines: int64(len(lines)), SHA256: sum})
		f.logs[log] = slices.DeleteFunc(f.logs[log], isCafes)
	}
	return taken
}

// addReceipt claims an erasure, for the checkpoint from after the true one.
func (f *forgery) addReceipt(seller erasure.Seller, logs ...checkpoint.Prefix) {
	signed, err := checkpoint.Read(strings.NewReader(readFile(f.t, signedAfterErasure)))
	require.NoError(f.t, err)
	id := "erasure-" + seller.SHA256 + "-" + signed.ID
	value, err := json.Marshal(checkpoint.Receipt{
		V: 1, Type: "erasure", ID: id, Checkpoint: signed.ID, Seller: seller.SHA256, Logs: logs,
	})
	require.NoError(f.t, err)
	f.logs["evidence"] = append(f.logs["evidence"], fmt.Sprintf(`{"key":%q,"value":%s}`, id, value))
	f.manifest.Erased = append(f.manifest.Erased, seller)
}

func erased(sellerID string) erasure.Seller { return erasure.Sellers{}.With(sellerID)[0] }

type forgeryCase struct {
	signed string
	forge  func(f *forgery)
}

func changeAnEntry(f *forgery) {
	f.replace("entries/1-0", lastOfCafe, `"quantity":10`, `"quantity":11`, `"deltaQuantity":5`, `"deltaQuantity":6`)
}

func dropAnEntry(f *forgery) {
	f.logs["entries/1-0"] = slices.Delete(f.logs["entries/1-0"], lastOfCafe, lastOfCafe+1)
}

func addToAnEarlierFlow(f *forgery) {
	f.logs["entries/1-0"] = append(f.logs["entries/1-0"], f.cafesNextEntry())
}

// Each of these leaves a history that adds up.
var forgeries = map[string]forgeryCase{
	"an entry changed":                  {signedAfterErasure, changeAnEntry},
	"an entry changed beside a receipt": {signedBeforeErasure, changeAnEntry},
	"an entry dropped":                  {signedAfterErasure, dropAnEntry},
	"an entry dropped beside a receipt": {signedBeforeErasure, dropAnEntry},
	"an entry added to an earlier flow": {signedAfterErasure, addToAnEarlierFlow},
	"an entry put in": {signedBeforeErasure, func(f *forgery) {
		f.logs["entries/1-0"] = slices.Insert(f.logs["entries/1-0"], lastOfCafe+1, f.cafesNextEntry())
	}},
	"two sellers' entries swapped": {signedAfterErasure, func(f *forgery) {
		slices.Reverse(f.logs["entries/1-0"][:2])
	}},
	"a cut tail": {signedAfterErasure, func(f *forgery) {
		f.logs["entries/2-0"] = f.logs["entries/2-0"][:9]
	}},
	"an order changed": {signedAfterErasure, func(f *forgery) {
		f.replace("orders/1-0", 0, "2026-03-04", "2026-03-05")
	}},
	"the flows renumbered": {signedAfterErasure, func(f *forgery) {
		addToAnEarlierFlow(f)
		record := &f.manifest.Flow.Record
		record.Lineage.Earlier = []flow.Generation{{FlowID: record.ID, Name: record.Name, Partitions: 2}}
	}},
	"a seller gone without a receipt": {signedAfterErasure, func(f *forgery) {
		f.takeOutCafe()
		f.manifest.Erased = f.manifest.Erased.With(cafe)
	}},
	"a receipt under another name": {signedAfterErasure, func(f *forgery) {
		f.addReceipt(erased("x"), f.takeOutCafe()...)
	}},
	"a receipt that counts a dropped entry": {signedBeforeErasure, func(f *forgery) {
		dropAnEntry(f)
		f.replace("evidence", 0, `"log":"entries/1-0","lines":9`, `"log":"entries/1-0","lines":10`)
	}},
	"an order changed under the cover of an erasure": {signedAfterErasure, func(f *forgery) {
		f.addReceipt(erased("x"))
		f.logs["orders/1-1"] = slices.Concat(f.logs["orders/1-1"][3:], f.logs["orders/1-1"][:3])
	}},
}

func TestAForgeryThatAddsUpFailsAgainstItsCheckpoint(t *testing.T) {
	t.Parallel()
	storedAuditor.verify(unconnectedRig(t, "offline"), 0, signedAfterErasure, "--export", newForgery(t).write())
	for name, forgery := range forgeries {
		t.Run(name, func(t *testing.T) {
			f := newForgery(t)
			forgery.forge(f)
			verdict := storedAuditor.verify(unconnectedRig(t, "offline"), 4, forgery.signed, "--export", f.write())
			require.NotNil(t, verdict.Checkpoint, "it was not compared: %s", verdict.Faults)
			require.Contains(t, verdict.Faults[0], "checkpoint", "the sums have found it")
		})
	}
}

func TestTheRecipeFindsForgeries(t *testing.T) {
	needs(t, "bash", "openssl", "zstd", "jq")
	t.Parallel()
	for _, name := range []string{
		"two sellers' entries swapped", "an entry changed beside a receipt", "an entry added to an earlier flow",
	} {
		f := newForgery(t)
		forgeries[name].forge(f)
		status, out := followRecipe(t, f.write(), forgeries[name].signed, storedAuditor.publicKey)
		require.Equal(t, 4, status, "%s: %s", name, out)
	}
	status, out := followRecipe(t, storedExport, signedAfterErasure, newAuditor(t).publicKey)
	require.Equal(t, 4, status, out)
}

func TestAnErasureCannotBeHiddenOrUsedToReplaceASellersHistory(t *testing.T) {
	t.Parallel()
	r, f := unconnectedRig(t, "offline"), newForgery(t)
	firstEntry := f.logs["entries/1-0"][2]
	f.addReceipt(erasure.Seller{SHA256: erasure.Tag(cafe), Bytes: 1}, f.takeOutCafe()...)
	verify := []string{"verify", "--checkpoint", signedAfterErasure, "--public-key", storedAuditor.publicKey}
	require.Contains(t, r.ok(append(verify, "--export", f.write())...), erasure.Tag(cafe))

	f.logs["entries/2-0"] = append(f.logs["entries/2-0"], firstEntry)
	require.Contains(t, r.run(4, append(verify, "--export", f.write())...).out, "said to be erased")
}

func TestACheckpointCountsOnlyAsItsKeyHasSignedIt(t *testing.T) {
	t.Parallel()
	r, text := unconnectedRig(t, "offline"), readFile(t, signedAfterErasure)
	require.Contains(t, newAuditor(t).verify(r, 4, signedAfterErasure, "--export", storedExport).Faults[0], "this key")
	statement, _, _ := strings.Cut(text, "\n")
	for _, changed := range []string{strings.Replace(text, `"lines":10`, `"lines":9`, 1), statement, ""} {
		path := writeFile(t, "checkpoint.json", changed)
		r.run(4, "verify", "--export", storedExport, "--checkpoint", path, "--public-key", storedAuditor.publicKey)
	}
}
