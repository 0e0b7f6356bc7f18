package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A daemon is a running process, which ends with its test.
type daemon struct {
	r        *rig
	cmd      *exec.Cmd
	dir, url string
	// token and web are used for its HTTP requests.
	token string
	web   *http.Client
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (r *rig) process(args ...string) *daemon { return r.processIn(r.t.TempDir(), args...) }

func (r *rig) processIn(dir string, args ...string) *daemon {
	return r.start("process", dir, append([]string{"--session-timeout", "3s"}, args...)...)
}

// view returns the rig's server once it is ready, starting it the first time.
func (r *rig) view() *daemon {
	if r.server == nil {
		r.server = r.start("serve", r.t.TempDir()).ready()
	}
	return r.server
}

func (r *rig) daemonCommand(command, dir string, args ...string) *exec.Cmd {
	// A small memory makes stores write to disk within a test's traffic.
	common := []string{
		command, "--data-dir", dir, "--listen", "127.0.0.1:0", "--memory", "128MiB", "--log-level", "info",
	}
	return r.command(context.Background(), slices.Concat(common, args)...)
}

func (r *rig) start(command, dir string, args ...string) *daemon {
	return r.watch(r.daemonCommand(command, dir, args...), dir).listening()
}

func (r *rig) watch(cmd *exec.Cmd, dir string) *daemon {
	d := &daemon{r: r, cmd: cmd, dir: dir, web: http.DefaultClient, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = d, d
	require.NoError(r.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status says it
		close(d.ended)
	}()
	r.t.Cleanup(func() {
		d.kill()
		assert.NotRegexp(r.t, "DATA RACE|(?m)^panic:", d.log())
		if r.t.Failed() {
			log := d.log()
			r.t.Logf("%q said:\n%s", cmd.Args[1:], log[max(0, len(log)-3000):])
		}
	})
	return d
}

var listening = regexp.MustCompile(`listening\W+url\W+(https?://[\d.:\[\]]+)`)

func (d *daemon) listening() *daemon {
	eventually(d.r.t, "it listens", func() bool {
		ended := !d.running()
		if m := listening.FindStringSubmatch(d.log()); m != nil {
			d.url = m[1]
		}
		return d.url != "" || ended
	})
	return d
}

func (d *daemon) Write(b []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.Write(b)
}

func (d *daemon) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

func (d *daemon) says(text string) {
	d.r.t.Helper()
	eventually(d.r.t, "the log says "+text, func() bool { return strings.Contains(d.log(), text) })
}

func (d *daemon) running() bool {
	select {
	case <-d.ended:
		return false
	default:
		return true
	}
}

func (d *daemon) signal(s syscall.Signal) { _ = d.cmd.Process.Signal(s) }

func (d *daemon) kill() {
	d.signal(syscall.SIGKILL)
	<-d.ended
}

func (d *daemon) exits(status int) {
	d.r.t.Helper()
	eventually(d.r.t, "the process ends", func() bool { return !d.running() })
	require.Equal(d.r.t, status, d.cmd.ProcessState.ExitCode(), d.log())
}

func (d *daemon) stop() {
	d.r.t.Helper()
	d.signal(syscall.SIGTERM)
	d.exits(0)
}

// refuses requires that the process ends with an error that has these words.
func (d *daemon) refuses(words ...string) {
	d.r.t.Helper()
	d.exits(1)
	for _, word := range words {
		require.Contains(d.r.t, d.log(), word)
	}
}

func (d *daemon) ready() *daemon {
	d.r.t.Helper()
	eventually(d.r.t, "it is ready", func() bool {
		require.True(d.r.t, d.running(), "it ended")
		return d.call(http.MethodGet, "/readyz", "").status == http.StatusOK
	})
	return d
}

type response struct {
	status int
	header http.Header
	body   string
}

func (d *daemon) call(method, path, body string, headers ...string) response {
	d.r.t.Helper()
	req, err := http.NewRequestWithContext(d.r.t.Context(), method, d.url+path, strings.NewReader(body))
	require.NoError(d.r.t, err)
	req.Header.Set("Content-Type", "application/json")
	if d.token != "" {
		req.Header.Set("Authorization", "Bearer "+d.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := d.web.Do(req)
	if err != nil {
		return response{body: err.Error()}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(d.r.t, err)
	return response{status: resp.StatusCode, header: resp.Header, body: string(text)}
}

// answers requires that a request gets a status.
func (d *daemon) answers(status int, method, path, body string, headers ...string) response {
	d.r.t.Helper()
	got := d.call(method, path, body, headers...)
	require.Equal(d.r.t, status, got.status, "%s %s: %s", method, path, got.body)
	return got
}

func get[T any](d *daemon, path string) (value T) {
	d.r.t.Helper()
	require.NoError(d.r.t, json.Unmarshal([]byte(d.answers(http.StatusOK, http.MethodGet, path, "").body), &value))
	return value
}

// metric sums the samples whose text starts with the flow's prefix and then name.
func (d *daemon) metric(name string) float64 { return d.sum(d.r.name.Metrics() + "_" + name) }

func (d *daemon) sum(prefix string) (sum float64) {
	for line := range strings.Lines(d.call(http.MethodGet, "/metrics", "").body) {
		if strings.HasPrefix(line, prefix) {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			require.NoError(d.r.t, err)
			sum += value
		}
	}
	return sum
}

func (d *daemon) outcomes(status string) int {
	return int(d.metric(`consumer_events_total{status="` + status))
}
