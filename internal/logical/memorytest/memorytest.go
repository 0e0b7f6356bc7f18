// Package memorytest runs a test of a decoder's limits in a process whose memory is capped.
package memorytest

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	childVariable = "STOCKLEDGER_TEST_MEMORY_CAPPED"
	// capThenRun limits the writable memory to 256 MiB. Unlike GOMEMLIMIT, the kernel enforces it.
	// Each thread's stack counts against it, so those are kept small and few.
	capThenRun = `ulimit -s 1024 && ulimit -d 262144 && exec "$@"`
)

// Run runs the top-level test t again in a child process, and calls body there.
func Run(t *testing.T, body func()) {
	t.Helper()
	if runtime.GOOS != "linux" || raceDetector {
		t.Skip("the cap needs Linux, and has no room for the race detector's own memory")
	}
	if os.Getenv(childVariable) != "" {
		body()
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, "sh", "-c", capThenRun, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2", "GOMEMLIMIT=96MiB")
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%.1500s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
}
