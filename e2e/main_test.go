// Package e2e tests the real binary against a broker, over the wire.
//
// Each test gets an embedded broker of its own or, if STOCKLEDGER_TEST_BROKERS
// is set, a flow of its own on that cluster.
package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	// binary is built from this checkout, unless another is named.
	binary      = os.Getenv("STOCKLEDGER_TEST_BINARY")
	realBrokers = os.Getenv("STOCKLEDGER_TEST_BROKERS")
	// exportCache keeps the tests out of the user's cache.
	exportCache string
)

// concurrentWork names the tests that the race detector runs by default. With it, all would take too long for CI.
var concurrentWork = []string{
	"TestInvariant[2345]", "TestInvariant11OrdersFrom", "TestScaleOut", "TestAStandby", "TestALedgerMovesToAnother",
	"TestForwardedEvents", "TestAViewBehind", "TestFreshReads", "TestPostedEvents", "TestAPoster", "TestALookUp",
	"TestReplaysOverHTTP", "TestTwoOperators", "TestAReset",
}

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "5") // the tests mostly wait; -parallel still overrides this
	if underRaceDetector() {
		_ = flag.Set("test.run", strings.Join(concurrentWork, "|")) // -run overrides this
	}
	// The brokers that tests start do not live long enough to repay Java's optimising compiler.
	if err := os.Setenv("KAFKA_COMPILER", "1"); err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "stockledger-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer stopChromium()
	exportCache = filepath.Join(dir, "cache")
	if binary != "" {
		m.Run()
		return
	}
	binary = filepath.Join(dir, "stockledger")
	// With its profile, the build would compile every dependency again.
	race := fmt.Sprint("-race=", underRaceDetector())
	build := exec.Command("go", "build", "-pgo=off", race, "-o", binary, "../cmd/stockledger")
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// heavy skips a test under the race detector, which takes ten times the CPU and memory.
func heavy(t *testing.T) {
	if underRaceDetector() {
		t.Skip("this is too heavy for the race detector")
	}
}

// long skips a test that takes much CPU time, unless it is asked for. CI runs them all.
func long(t *testing.T) {
	if os.Getenv("STOCKLEDGER_TEST_LONG") == "" && os.Getenv("STOCKLEDGER_TEST_FAULTS") == "" {
		t.Skip("this is a long test; set STOCKLEDGER_TEST_LONG=1")
	}
}

// patience is how long any condition may take on a slow machine.
var patience = func() time.Duration {
	limit, err := time.ParseDuration(cmp.Or(os.Getenv("STOCKLEDGER_TEST_PATIENCE"), "2m"))
	if err != nil {
		log.Fatal(err)
	}
	return limit
}()

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	began := time.Now()
	for wait := 5 * time.Millisecond; !done(); wait = min(2*wait, 200*time.Millisecond) {
		require.Less(t, time.Since(began), patience, "gave up waiting until %s", what)
		time.Sleep(wait)
	}
}

// seeded returns a test's source of chance. STOCKLEDGER_TEST_SEED changes it.
func seeded(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("STOCKLEDGER_TEST_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// needs skips a test whose programs are not installed.
func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

func needsRealKafka(t *testing.T) {
	if realBrokers == "" {
		t.Skip("this needs Apache Kafka: set STOCKLEDGER_TEST_BROKERS")
	}
}

// tool runs another program, and returns what it printed.
func tool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	errors := new(strings.Builder)
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = errors
	out, err := cmd.Output()
	require.NoError(t, err, "%s %q\n%s\n%s", name, args, out, errors)
	return string(out)
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
