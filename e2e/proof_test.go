package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/ledger"
)

// These are stored formats, and are never written again. The ledger began in a flow of two partitions,
// lost the seller "gone" in a move to a flow of one, and was exported from there in two runs.
const (
	storedExport        = "testdata/export-v1/export"
	signedBeforeErasure = "testdata/export-v1/before-erasure.json"
	signedAfterErasure  = "testdata/export-v1/after-erasure.json"
)

var (
	storedAuditor = auditor{publicKey: "testdata/export-v1/public.pem"}
	goneTag       = erasure.Tag("gone")
)

func TestAnExportOfTheFirstFormatVerifiesAndImports(t *testing.T) {
	r := newRig(t)
	matches := map[string]checkpoint.Match{
		signedBeforeErasure: {Entries: 30, ErasedEntries: 9, Orders: 3, PartlyComparedOrders: 5},
		signedAfterErasure:  {Entries: 40, Orders: 11},
	}
	for signed, match := range matches {
		require.Equal(t, match, storedAuditor.verify(r, 0, signed, "--export", storedExport).Checkpoint.Match)
	}
	require.EqualValues(t, 1, r.importFrom(storedExport, "--partitions", "3").Pending)
	r.process()
	r.drained()
	require.Equal(t, map[string]int64{
		"acme:MUG": 9, "acme:CUP": 11, "acme:TEA": 110, "bolt:MUG": 10, "bolt:CUP": 11, "bolt:TEA": 10,
		"café%3A1:MUG": 10, "café%3A1:CUP": 10, "café%3A1:TEA": 10, "nobody:MUG": 0,
	}, r.viewStock())
	require.Equal(t, map[string]ledger.OrderState{
		"o1": ledger.OrderTaken, "o2": ledger.OrderTaken, "o3": ledger.OrderRefused, "o4": ledger.OrderReleased,
	}, r.orderStates())
	r.clean()
	for signed, match := range matches {
		require.Equal(t, match, storedAuditor.verify(r, 0, signed).Checkpoint.Match)
	}
}

// proofBlock returns the block of docs/proof.md that is in a language.
func proofBlock(t *testing.T, language string) string {
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(readFile(t, "../docs/proof.md"))
	require.NotNil(t, block)
	return block[1]
}

// followRecipe checks an export as docs/proof.md says, and returns the exit status and what was printed.
func followRecipe(t *testing.T, export, signed, publicKey string) (status int, out string) {
	dir := t.TempDir()
	for name, path := range map[string]string{"export": export, "checkpoint.json": signed, "public.pem": publicKey} {
		absolute, err := filepath.Abs(path)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(absolute, filepath.Join(dir, name)))
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-c", proofBlock(t, "bash"))
	cmd.Dir = dir
	printed, _ := cmd.CombinedOutput() // the status says it
	return cmd.ProcessState.ExitCode(), string(printed)
}

func TestTheRecipeVerifiesAnExportWithoutTheProduct(t *testing.T) {
	needs(t, "bash", "openssl", "zstd", "jq")
	t.Parallel()
	for signed, hasReceipt := range map[string]bool{signedBeforeErasure: true, signedAfterErasure: false} {
		status, out := followRecipe(t, storedExport, signed, storedAuditor.publicKey)
		require.Zero(t, status, out)
		require.True(t, strings.HasSuffix(out, "\nVERIFIED\n"), out)
		require.Equal(t, hasReceipt, strings.Contains(out, "Erased seller: "+goneTag), out)
	}
}

func TestTheCommandsThatSignAndVerifyRunAsDocumented(t *testing.T) {
	needs(t, "bash", "openssl")
	r := smallLedger(t)
	require.Contains(t, r.run(1, "checkpoint", "--last").err, "has no checkpoint")
	program, err := filepath.Abs(r.program)
	require.NoError(t, err)
	script := `stockledger() { "$0" "$@"; }` + "\n" + proofBlock(t, "sh")
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script, program)
	cmd.Dir, cmd.Env = t.TempDir(), r.command(context.Background()).Env
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), readFile(t, filepath.Join(cmd.Dir, "checkpoint.json")))
	require.Equal(t, 2, strings.Count(string(out), "It begins with the"), "%s", out)
}

func TestAFlowWhoseChangelogWasTamperedWithDoesNotVerify(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.init(1)
	processor, auditor := r.process(), newAuditor(t)
	r.send(mug("e1", 4))
	r.drained()
	cutAt := r.spans(r.name.Table())[0].To
	r.send(mug("e2", -1))
	r.drained()
	processor.stop()
	signed := auditor.checkpoint(r)
	fails := func(fault string) {
		t.Helper()
		require.Contains(t, strings.Join(auditor.verify(r, 4, signed).Faults, "\n"), fault)
	}

	r.commit(r.forged(mug("e2", 7), 2, 11))
	require.EqualValues(t, 1, auditor.verify(r, 0, signed).Strays, "a record that does not count changes nothing")
	r.commit(r.forged(mug("e3", 1), 3, 99))
	fails("not the sum of its entries")
	require.Contains(t, r.run(4, "checkpoint", "--key", auditor.privateKey).err, "nothing was signed")

	cluster.cutTail(r.name.Table(), 0, cutAt)
	fails(r.name.Table())
	r.commit(r.forged(mug("e2", 7), 2, 11))
	r.commit(r.forged(mug("e3", 1), 3, 12))
	fails("")
	r.deleteHead(r.name.Table(), 0, 1)
	fails(r.name.Table())
	r.deleteTopic(r.name.Table())
	fails(r.name.Table())
}
