package simulator_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A removal takes one guard out of the source.
type removal struct {
	name, file     string
	guard, without string
}

const (
	ownerFile  = "internal/engine/owner.go"
	engineFile = "internal/engine/engine.go"
	decideFile = "ledger/decide.go"
	foldFile   = "ledger/fold.go"
)

// removals are named after the invariants in docs/design.md.
var removals = []removal{
	{
		name: "1 an entry holds the new stock", file: decideFile,
		guard: "level.Quantity + decision.Change", without: "level.Quantity",
	},
	{
		name: "1 an entry makes its id known", file: decideFile,
		guard: "earlier, known, err := state.IDs.Seen(d.ID,", without: "earlier, known, err := state.IDs.Seen(ID{},",
	},
	{
		name: "2 nothing is finished before its commit", file: ownerFile,
		guard: "return t.Commit()", without: "t.Finish()\nreturn t.Commit()",
	},
	{
		name: "3 a failed write fails the transaction", file: ownerFile,
		guard: "written, err := t.Write()", without: "written, _ := t.Write()\nvar err error",
	},
	{
		name: "3 a failure is final", file: ownerFile,
		guard: "if o.failure == nil && !t.Empty()", without: "if !t.Empty()",
	},
	{
		name: "4 a duplicate waits for the write in front of it", file: ownerFile,
		guard: "if o.failure != nil {", without: "if o.failure != nil && !t.Empty() {",
	},
	{
		name: "5 a new owner fences the old", file: ownerFile,
		guard: "err := log.Fence()", without: "err := error(nil)",
	},
	{
		name: "5 an owner restores before it writes", file: ownerFile,
		guard: "if position != o.next", without: "if false",
	},
	{
		name: "7 a conflict is recorded", file: decideFile,
		guard: "decision.Kind = Refused", without: "_ = decision",
	},
	{
		name: "7 a recorded conflict is not decided again", file: decideFile,
		guard: "case wasConflict:", without: "case wasConflict && false:",
	},
	{
		name: "7 a forgotten id is not decided again", file: decideFile,
		guard: "case tooOld:", without: "case false:",
	},
	{
		name: "7 the horizon never falls", file: engineFile,
		guard: "item.HorizonMillis <= e.horizonMillis", without: "item.HorizonMillis == 0",
	},
	{
		name: "9 an entry is written in a transaction", file: foldFile,
		guard: "if !e.Transactional", without: "if false",
	},
	{
		name: "9 an entry follows its key's seq", file: foldFile,
		guard: "if e.Seq != level.Seq+1", without: "if false",
	},
	{
		name: "9 an entry is on its key's partition", file: foldFile,
		guard: "flaws |= WrongPartition", without: "_ = flaws",
	},
	{
		name: "9 the stock is the sum", file: foldFile,
		guard: "Quantity: l.Quantity + e.Change()", without: "Quantity: e.Quantity",
	},
	{
		name: "9 an owner notices another writer", file: ownerFile,
		guard: "return ErrOtherWriter", without: "return nil",
	},
	{
		name: "9 a store proves its last record", file: ownerFile,
		guard: "err := log.ProveStore()", without: "err := error(nil)",
	},
}

// TestTheSimulatorCatchesEachRemovedGuard builds the simulator again for each
// guard, with the compiler reading an edited copy of one file.
func TestTheSimulatorCatchesEachRemovedGuard(t *testing.T) {
	out, err := simulate(t)
	require.NoError(t, err, "with every guard in place: %s", out)
	for _, r := range removals {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			out, err := simulate(t, "-overlay", r.overlay(t))
			require.Error(t, err)
			caught := regexp.MustCompile(`seed \d+ failed: .{1,100}`).Find(out)
			require.NotNil(t, caught, "%s", out)
			t.Logf("%s", caught)
		})
	}
}

// simulate runs TestSimulation in a new build. The simulator has one goroutine,
// so the race detector would only slow it down.
func simulate(t *testing.T, buildFlags ...string) ([]byte, error) {
	args := append([]string{"test", "-race=false", "-vet=off", "-run=^TestSimulation$"}, buildFlags...)
	return exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
}

// overlay returns a file that has the go command leave the guard out.
func (r removal) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("../..", r.file))
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), r.guard), "the guard must be in %s once", r.file)

	edited := filepath.Join(t.TempDir(), "edited.go")
	require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(string(source), r.guard, r.without, 1)), 0o600))
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(path, overlay, 0o600))
	return path
}
