package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/replay"
)

// command returns the binary, pointed at the rig's flow, brokers and server.
func (r *rig) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, args...)
	settings := []string{
		"STOCKLEDGER_BROKERS=" + r.brokers,
		"STOCKLEDGER_FLOW=" + string(r.name),
		"STOCKLEDGER_CACHE_DIR=" + exportCache,
		"GORACE=atexit_sleep_ms=0",
	}
	cmd.Env = slices.Concat(os.Environ(), settings, r.env)
	if r.server != nil {
		cmd.Env = append(cmd.Env, "STOCKLEDGER_SERVER="+r.server.url)
	}
	return cmd
}

type result struct {
	status   int
	out, err string
}

// launch starts a command, and returns it and a function that waits for it.
func (r *rig) launch(input string, args ...string) (*exec.Cmd, func() result) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	var out, errs bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout, cmd.Stderr = &out, &errs
	require.NoError(r.t, cmd.Start())
	return cmd, func() result {
		defer cancel()
		_ = cmd.Wait() // the status says it
		require.NotContains(r.t, errs.String(), "DATA RACE")
		return result{status: cmd.ProcessState.ExitCode(), out: out.String(), err: errs.String()}
	}
}

// run requires that a command ends with a status.
func (r *rig) run(status int, args ...string) result {
	r.t.Helper()
	_, wait := r.launch("", args...)
	got := wait()
	require.Equal(r.t, status, got.status, "%q\n%s\n%s", args, got.out, got.err)
	return got
}

func (r *rig) ok(args ...string) string {
	r.t.Helper()
	return r.run(0, args...).out
}

func asJSON[T any](r *rig, status int, args ...string) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.run(status, append(args, "--json")...).out), &value))
	return value
}

func (r *rig) replay(status int, args ...string) replay.Evidence {
	r.t.Helper()
	return asJSON[replay.Evidence](r, status, append([]string{"replay"}, args...)...)
}

// clean requires that a full replay, with the view, finds nothing.
func (r *rig) clean() replay.Evidence {
	r.t.Helper()
	e := r.replay(0, "--view", r.view().url)
	require.Equal(r.t, replay.Clean, e.Verdict)
	return e
}
