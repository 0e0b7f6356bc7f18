package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A job is one contender's work on one input. Its name is its consumer group,
// its folder and the start of its topics' names.
type job struct {
	*input
	name       string
	forLatency bool
}

// A contender runs jobs, one at a time.
type contender interface {
	// start returns a process id once the job is processing.
	start(ctx context.Context, j job) (int, error)
	stop() error
	// stock returns nil if the contender keeps none.
	stock(ctx context.Context, j job) (map[string]level, error)
	close()
}

// An entrant is a contender and the most events it gets in each workload; the
// slow ones get fewer, or they would take hours.
type entrant struct {
	contender
	name   string
	limits map[string]int
	// stockTopic and loopTopic are suffixes to the job's name.
	stockTopic, loopTopic string
}

// keepsStockTopic says that the entrant can also be timed in the storm, restore
// and latency suites.
func (e entrant) keepsStockTopic() bool { return e.stockTopic != "" }

const unlimited = math.MaxInt

func (b *bench) entrants() []entrant {
	everything, allAdjustments := map[string]int{}, map[string]int{}
	for name, w := range workloads {
		everything[name] = unlimited
		if w.asks == adjustments {
			allAdjustments[name] = unlimited
		}
	}
	return []entrant{
		{
			name:       "stockledger",
			contender:  b.current(),
			limits:     everything,
			stockTopic: flow.Name("").Stock(),
			loopTopic:  flow.Name("").Loop(),
		},
		{
			name:       "released",
			contender:  b.released(),
			limits:     allAdjustments,
			stockTopic: flow.Name("").Stock(),
			loopTopic:  flow.Name("").Loop(),
		},
		{
			name:       "streams",
			contender:  &streams{bench: b},
			limits:     allAdjustments,
			stockTopic: streamsStock,
			loopTopic:  "-loop-repartition",
		},
		{
			name:      "postgres-batched",
			contender: &postgres{goPeer: goPeer{bench: b, kind: "postgres-batched"}},
			limits: map[string]int{
				"even": unlimited, "skewed": unlimited, "orders": unlimited, "orders-skewed": unlimited,
			},
		},
		{
			name:      "postgres-single",
			contender: &postgres{goPeer: goPeer{bench: b, kind: "postgres-single"}},
			limits:    map[string]int{"even": 5e4, "orders": 5e4, "orders-skewed": 5e4},
		},
		{
			name:      "goka-usual",
			contender: &goPeer{bench: b, kind: "goka-usual"},
			limits:    map[string]int{"even": unlimited, "skewed": 5e4},
		},
		{
			name:      "goka-empty",
			contender: &goPeer{bench: b, kind: "goka-empty"},
			limits:    map[string]int{"even": unlimited},
		},
	}
}

// choose returns the named entrants, in the order of the tables' rows.
func (b *bench) choose(names []string) ([]entrant, error) {
	entrants := b.entrants()
	for _, name := range names {
		if !slices.ContainsFunc(entrants, func(e entrant) bool { return e.name == name }) {
			return nil, fmt.Errorf("there is no contender %q: choose from released,%s", name, defaultContenders)
		}
	}
	return slices.DeleteFunc(entrants, func(e entrant) bool { return !slices.Contains(names, e.name) }), nil
}

// A child is a process that dies with the benchmark.
type child struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	lines *bufio.Scanner
}

func (c *child) launch(name string, args ...string) (err error) {
	c.cmd = exec.Command(name, args...)
	c.cmd.Stderr = os.Stderr
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	c.in, err = c.cmd.StdinPipe()
	if err != nil {
		return err
	}
	c.lines = bufio.NewScanner(out)
	return c.cmd.Start()
}

func (c *child) expect(word string) error {
	answered := c.lines.Scan()
	if !answered || c.lines.Text() != word {
		return fmt.Errorf("%s said %q instead of %q", c.cmd.Path, c.lines.Text(), word)
	}
	return nil
}

func (c *child) stop() error {
	if c.cmd == nil || c.cmd.Process == nil {
		return nil
	}
	defer func() { c.cmd = nil }()
	return errors.Join(c.cmd.Process.Signal(syscall.SIGTERM), c.cmd.Wait())
}

func (c *child) close() { _ = c.stop() }

// latest returns the level in each key's last record.
func (b *bench) latest(ctx context.Context, topic string) (map[string]level, error) {
	values := map[string][]byte{}
	err := b.client.ReadAll(ctx, topic, kafka.End, func(r *kafka.Record) error {
		values[string(r.Key)] = append(values[string(r.Key)][:0], r.Value...)
		return nil
	})
	stock := map[string]level{}
	for key, value := range values {
		var record level
		err = errors.Join(err, json.Unmarshal(value, &record))
		stock[key] = record
	}
	return stock, err
}

// ours is a stockledger binary with its default settings.
type ours struct {
	*bench
	child
	binary string
}

// current runs the working tree's binary, or the one that -binary names.
func (b *bench) current() *ours { return &ours{bench: b, binary: b.binary} }

// released runs the binary of the commit that -released names.
func (b *bench) released() *ours { return &ours{bench: b, binary: filepath.Join(b.dir, "released")} }

const (
	processorAddress = "127.0.0.1:18081"
	serverAddress    = "127.0.0.1:18080"
)

func (o *ours) start(ctx context.Context, j job) (int, error) {
	if err := o.open(ctx, j); err != nil {
		return 0, err
	}
	args := []string{"--input-topic", j.topic}
	if j.form != nil {
		args = append(args, "--schema-registry", j.form.registryURL)
	}
	return o.daemon(ctx, j, "process", processorAddress, args...)
}

// open makes the flow of a job that has an opening stock. Any other's processor makes its own.
func (o *ours) open(ctx context.Context, j job) error {
	opening := j.opening()
	if opening == nil {
		return nil
	}
	rows := []byte("sellerId,sku,quantity\n")
	for key, quantity := range opening {
		sellerID, sku := ledger.SplitKey(key)
		rows = fmt.Appendf(rows, "%s,%s,%d\n", sellerID, sku, quantity)
	}
	file := filepath.Join(o.dir, "opening.csv")
	if err := os.WriteFile(file, rows, 0o600); err != nil {
		return err
	}
	_, err := o.command(ctx, j, "init", "--input-topic", j.topic, "--start-offsets", "earliest", "--opening", file)
	return err
}

// command runs one of the binary's commands on a job's flow, and returns its output.
func (o *ours) command(ctx context.Context, j job, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, o.binary, args...)
	cmd.Env = append(os.Environ(),
		"STOCKLEDGER_BROKERS="+o.brokers, "STOCKLEDGER_FLOW="+j.name, "STOCKLEDGER_SERVER="+serverAddress)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s%.1000s", args[0], err, &complaints, out)
	}
	return out, nil
}

// serve starts a server, and returns once its view has caught up.
func (o *ours) serve(ctx context.Context, j job) (int, error) {
	pid, err := o.daemon(ctx, j, "serve", serverAddress)
	if err != nil {
		return 0, err
	}
	return pid, awaitView(ctx)
}

func (o *ours) daemon(ctx context.Context, j job, command, address string, args ...string) (int, error) {
	if err := o.launchDaemon(j, command, address, args...); err != nil {
		return 0, err
	}
	return o.cmd.Process.Pid, awaitReady(ctx, address)
}

func (o *ours) launchDaemon(j job, command, address string, args ...string) error {
	common := []string{
		command,
		"--brokers", o.brokers,
		"--flow", j.name,
		"--data-dir", filepath.Join(o.dir, j.name),
		"--listen", address,
		"--log-level", "error",
	}
	args = append(common, args...)
	if o.profile != "" {
		o.names++
		file := fmt.Sprintf("%s-%s-%s-%d.prof", o.profile, filepath.Base(o.binary), command, o.names)
		args = append(args, "--cpu-profile", file)
	}
	return o.launch(o.binary, args...)
}

func awaitReady(ctx context.Context, address string) error {
	deadline := time.Now().Add(10 * time.Minute)
	for !isReady(address) {
		if time.Now().After(deadline) || !clock.Sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("the process at %s did not become ready", address)
		}
	}
	return nil
}

func isReady(address string) bool {
	resp, err := http.Get("http://" + address + "/readyz")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func (o *ours) stock(ctx context.Context, j job) (map[string]level, error) {
	return o.latest(ctx, flow.Name(j.name).Stock())
}

// streams drives streams/Peer.java.
type streams struct {
	*bench
	child
}

const streamsStock = "-stock-changelog"

func (s *streams) launchJVM() error {
	jars, err := output("scripts/kafka.sh", "classpath")
	if err != nil {
		return err
	}
	if _, err := output("javac", "-proc:none", "-cp", jars, "-d", s.dir, "bench/streams/Peer.java"); err != nil {
		return err
	}
	return s.launch("java",
		"-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", jars+":"+s.dir, "Peer", s.brokers)
}

func (s *streams) start(ctx context.Context, j job) (int, error) {
	if s.cmd == nil {
		if err := s.launchJVM(); err != nil {
			return 0, err
		}
	}
	if _, err := s.client.Topic(ctx, j.name+"-history"); kafka.Missing(err) {
		if err := s.newTopic(ctx, j.name+"-history", j.partitions, nil); err != nil {
			return 0, err
		}
	}
	commitMillis := 1000 // for throughput; 100 is the default
	if j.forLatency {
		commitMillis = 100
	}
	fmt.Fprintln(s.in, "start", j.name, j.topic, filepath.Join(s.dir, j.name), j.roundRobin, commitMillis)
	return s.cmd.Process.Pid, s.expect("ready")
}

func (s *streams) stop() error {
	fmt.Fprintln(s.in, "stop")
	return s.expect("stopped")
}

func (s *streams) stock(ctx context.Context, j job) (map[string]level, error) {
	return s.latest(ctx, j.name+streamsStock)
}

// goPeer is this program again, as one of the peers in peers.go.
type goPeer struct {
	*bench
	child
	kind, database string
}

func (g *goPeer) start(_ context.Context, j job) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	dir := filepath.Join(g.dir, j.name)
	kind := g.kind
	if j.asks == orders {
		kind += "-orders"
	}
	if err := g.launch(self, "peer", kind, g.brokers, j.name, j.topic, dir, g.database); err != nil {
		return 0, err
	}
	return g.cmd.Process.Pid, g.expect("ready")
}

func (g *goPeer) stock(ctx context.Context, j job) (map[string]level, error) {
	if strings.HasSuffix(g.kind, "empty") {
		return nil, nil
	}
	return g.latest(ctx, j.name+"-table")
}
