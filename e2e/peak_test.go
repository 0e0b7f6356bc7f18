package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakResident returns the most memory that a process has had, or zero once it has ended. The
// figure in its exit status is no use: it starts from that of the process that launched it.
func peakResident(cmd *exec.Cmd) (bytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	if m := peakLine.FindSubmatch(status); m != nil {
		bytes, _ = strconv.Atoi(string(m[1]))
	}
	return bytes << 10
}

// peakUntilItEnds watches a command that has been launched.
func peakUntilItEnds(t *testing.T, cmd *exec.Cmd) (bytes int) {
	eventually(t, "the command ends", func() bool {
		now := peakResident(cmd)
		bytes = max(bytes, now)
		return now == 0
	})
	require.NotZero(t, bytes, "its memory could not be read")
	return bytes
}
