package simulator_test

import (
	"encoding/json"
	"fmt"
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
	name, file string
	// guard is text that the file has once. Its expression between « and » is replaced by without.
	guard, without string
	// seed is where to begin, for a guard that few seeds need. It only saves time.
	seed int
}

// switchSource is added to each package that has a guard. Both expressions are evaluated.
const switchSource = `package %s

import "os"

var removedGuard = os.Getenv("REMOVED_GUARD")

func unlessRemoved[T any](name string, guard, without T) T {
	if name == removedGuard {
		return without
	}
	return guard
}
`

// TestTheSimulatorCatchesEachRemovedGuard builds the simulator once more, with the compiler
// reading edited copies in which an environment variable takes any one guard out.
func TestTheSimulatorCatchesEachRemovedGuard(t *testing.T) {
	if os.Getenv("STOCKLEDGER_TEST_LONG") == "" {
		t.Skip("this is a long test; set STOCKLEDGER_TEST_LONG=1")
	}
	program := filepath.Join(t.TempDir(), "simulator.test")
	build := exec.CommandContext(t.Context(),
		"go", "test", "-c", "-vet=off", "-overlay", writeOverlay(t), "-o", program)
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	simulate := func(r removal, faults int) ([]byte, error) {
		run := exec.CommandContext(t.Context(), program, "-test.run=^TestSimulation$")
		run.Env = append(os.Environ(), "REMOVED_GUARD="+r.name, "GOGC=800",
			fmt.Sprint("STOCKLEDGER_TEST_SEED=", max(r.seed, 1)),
			fmt.Sprint("STOCKLEDGER_TEST_SIMULATED_FAULTS=", faults))
		return run.CombinedOutput()
	}

	out, err = simulate(removal{name: "none"}, 300)
	require.NoError(t, err, "with every guard in place: %s", out)
	for _, r := range removals {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			out, err := simulate(r, 50_000)
			require.Error(t, err)
			caught := regexp.MustCompile(`seed \d+ failed: .{1,100}`).Find(out)
			require.NotNil(t, caught, "%s", out)
			t.Logf("%s", caught)
		})
	}
}

// writeOverlay returns a file that has the go command read the edited sources.
func writeOverlay(t *testing.T) string {
	sources := map[string]string{}
	for _, r := range removals {
		path, err := filepath.Abs(filepath.Join("../..", r.file))
		require.NoError(t, err)
		if sources[path] == "" {
			original, err := os.ReadFile(path)
			require.NoError(t, err)
			sources[path] = string(original)
		}
		sources[path] = r.addSwitch(t, sources[path])
		folder := filepath.Dir(path)
		sources[filepath.Join(folder, "removed_guard.go")] = fmt.Sprintf(switchSource, filepath.Base(folder))
	}
	copies := map[string]string{}
	for path, source := range sources {
		copies[path] = writeFile(t, []byte(source))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	require.NoError(t, err)
	return writeFile(t, overlay)
}

func (r removal) addSwitch(t *testing.T, source string) string {
	guard := strings.NewReplacer("«", "", "»", "").Replace(r.guard)
	switched := strings.NewReplacer("«", fmt.Sprintf("unlessRemoved(%q, ", r.name), "»", ", "+r.without+")")
	require.Equal(t, 1, strings.Count(source, guard), "%q must be in %s once", guard, r.file)
	return strings.Replace(source, guard, switched.Replace(r.guard), 1)
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
