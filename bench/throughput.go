package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A sample is one timed stretch. cpu is the contender's own, and machine
// includes the broker and any database.
type sample struct{ events, seconds, cpu, machine, peakMB float64 }

func (s sample) rate() float64 { return s.events / s.seconds }

// A usage is what a process, and the whole machine, have used so far.
type usage struct{ cpu, machine, residentMB, peakMB float64 }

// usageOf gives zero for what it cannot read, as when the process has ended.
func usageOf(pid int) usage {
	fs, _ := procfs.NewDefaultFS()
	total, _ := fs.Stat()
	process, _ := fs.Proc(pid)
	stat, _ := process.Stat()
	status, _ := process.NewStatus()
	return usage{
		cpu:        stat.CPUTime(),
		machine:    total.CPUTotal.User + total.CPUTotal.System + total.CPUTotal.SoftIRQ,
		residentMB: float64(status.VmRSS) / 1e6,
		peakMB:     float64(status.VmHWM) / 1e6,
	}
}

// A meter measures one process from when it is made.
type meter struct {
	pid    int
	began  time.Time
	before usage
}

func newMeter(pid int) meter { return meter{pid: pid, began: time.Now(), before: usageOf(pid)} }

func (m meter) read(events int) sample {
	now := usageOf(m.pid)
	return sample{
		events:  float64(events),
		seconds: time.Since(m.began).Seconds(),
		cpu:     now.cpu - m.before.cpu,
		machine: now.machine - m.before.machine,
		peakMB:  now.peakMB,
	}
}

// results holds the samples of one table, by contender.
type results struct {
	title   string
	names   []string
	samples map[string][]sample
}

func (r *results) add(name string, s sample) {
	if r.samples == nil {
		r.samples = map[string][]sample{}
	}
	if r.samples[name] == nil {
		r.names = append(r.names, name)
	}
	r.samples[name] = append(r.samples[name], s)
	log.Printf("%s, %s: %.0f events/s in %.1f s, %.0f MB", r.title, name, s.rate(), s.seconds, s.peakMB)
}

func (r *results) median(name string, figure func(sample) float64) float64 {
	var values []float64
	for _, s := range r.samples[name] {
		values = append(values, figure(s))
	}
	return median(values)
}

// ratio is the median of how many times as fast as another the first contender was
// in each run. A machine's speed drifts, so only rates of one run are compared.
func (r *results) ratio(name string) float64 {
	var ratios []float64
	for run, theirs := range r.samples[name] {
		ratios = append(ratios, r.samples[r.names[0]][run].rate()/theirs.rate())
	}
	return median(ratios)
}

// String is a Markdown table, whose ratios are to its first row.
func (r *results) String() string {
	if len(r.names) == 0 {
		return ""
	}
	var table strings.Builder
	const columns = "events | events/s | ours ÷ theirs | own CPU s | machine CPU s | peak MB"
	fmt.Fprintf(&table, "\n| %s | %s |\n", r.title, columns)
	table.WriteString("|---|--:|--:|--:|--:|--:|--:|\n")
	for _, name := range r.names {
		rate := r.median(name, sample.rate)
		cpu := r.median(name, func(s sample) float64 { return s.cpu })
		machine := r.median(name, func(s sample) float64 { return s.machine })
		peakMB := r.median(name, func(s sample) float64 { return s.peakMB })
		fmt.Fprintf(&table, "| %s | %.0f | %.0f | %.2f | %.1f | %.1f | %.0f |\n",
			name, r.samples[name][0].events, rate, r.ratio(name), cpu, machine, peakMB)
	}
	return table.String()
}

// tables say where a round's samples go. Without storm and restore it only drains.
type tables struct{ drain, storm, restore *results }

// warmUp lets the broker's JVM and the peer's compile their hot paths.
func (b *bench) warmUp(ctx context.Context, entrants []entrant) error {
	defer b.dropInputs()
	in, err := b.input(ctx, workloads["even"], 5e5)
	if err != nil {
		return err
	}
	discarded := &results{title: "warm-up"}
	for _, e := range entrants {
		if !e.keepsStockTopic() {
			continue
		}
		if err := b.round(ctx, e, in, tables{drain: discarded, storm: discarded, restore: discarded}); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

func (b *bench) throughput(ctx context.Context, w workload, entrants []entrant) error {
	entrants = slices.DeleteFunc(slices.Clone(entrants), func(e entrant) bool { return e.limits[w.name] == 0 })
	all := tables{drain: &results{title: w.name}, storm: &results{title: "storm"}, restore: &results{title: "restore"}}
	for run := range b.runs {
		for _, e := range inRunOrder(entrants, run) {
			in, err := b.input(ctx, w, e.limits[w.name])
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			into := tables{drain: all.drain}
			if w.name == "even" && e.keepsStockTopic() {
				into = all
			}
			if err := b.round(ctx, e, in, into); err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	fmt.Printf("%s%s%s", all.drain, all.storm, all.restore)
	return nil
}

// round drains an input and, if asked, drains it again after a rewind and
// restores it on an empty disk.
func (b *bench) round(ctx context.Context, e entrant, in *input, into tables) error {
	j := job{input: in, name: b.newName()}
	defer b.drop(j.name)
	if err := b.drain(ctx, e, j, into.drain); err != nil || into.storm == nil {
		return err
	}
	rewound := make([]kafka.Commit, in.partitions)
	for p := range in.partitions {
		rewound[p] = kafka.Commit{Topic: in.topic, Partition: p}
	}
	if err := b.client.Commit(ctx, kafka.Member{Group: j.name, Generation: -1}, rewound); err != nil {
		return err
	}
	if err := b.drain(ctx, e, j, into.storm); err != nil {
		return err
	}
	return b.restore(ctx, e, j, into.restore)
}

// restore times a job's start on an empty disk.
func (b *bench) restore(ctx context.Context, e entrant, j job, into *results) (err error) {
	if err := os.RemoveAll(filepath.Join(b.dir, j.name)); err != nil {
		return err
	}
	m := newMeter(os.Getpid())
	m.before.cpu = 0                         // the process to be measured has not started yet
	if s, ok := e.contender.(*streams); ok { // its JVM has run before
		m = newMeter(s.cmd.Process.Pid)
	}
	m.pid, err = e.start(ctx, j)
	if err != nil {
		return err
	}
	into.add(e.name, m.read(j.events))
	return e.stop()
}

// drain times a job from when it is ready until its offsets reach the end.
func (b *bench) drain(ctx context.Context, e entrant, j job, into *results) error {
	pid, err := e.start(ctx, j)
	if err != nil {
		return err
	}
	if _, shared := e.contender.(*streams); shared {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0o600) // forgets the last job's peak
	}
	m := newMeter(pid)
	err = b.await(ctx, pid, j.name, j.topic)
	if err == nil && j.roundRobin {
		err = b.await(ctx, pid, j.name, j.name+e.loopTopic)
	}
	if err == nil && j.asks == orders && e.loopTopic != "" {
		err = b.awaitSteps(ctx, pid, j.name)
	}
	if err != nil {
		return err
	}
	into.add(e.name, m.read(j.events))
	return errors.Join(b.check(ctx, e, j), e.stop())
}

// awaitSteps returns when a flow's orders have no step left. A step is written before
// the offset of its cause is committed, so the loop topic is then done and grows no more.
func (b *bench) awaitSteps(ctx context.Context, pid int, name string) error {
	loop := flow.Name(name).Loop()
	var awaited []kafka.Span
	for {
		spans, err := b.client.Spans(ctx, loop, kafka.End)
		if err != nil || slices.Equal(spans, awaited) {
			return err
		}
		awaited = spans
		if err := b.await(ctx, pid, name, loop); err != nil {
			return err
		}
	}
}

// ended reports whether a child has exited, which leaves it a zombie until it is stopped.
func ended(pid int) bool {
	process, _ := procfs.NewProc(pid)
	stat, err := process.Stat()
	return err != nil || stat.State == "Z"
}

// await returns when a process's group has committed past a topic's last record.
func (b *bench) await(ctx context.Context, pid int, group, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	spans, err := b.client.Spans(ctx, topic, kafka.End)
	if err != nil {
		return err
	}
	for _, span := range spans {
		if err := b.awaitSpan(ctx, pid, group, span); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) awaitSpan(ctx context.Context, pid int, group string, span kafka.Span) error {
	for {
		done, err := b.isProcessed(ctx, group, span)
		if err != nil || done {
			return err
		}
		if ended(pid) {
			return errors.New("the process ended before it had finished")
		}
		if !clock.Sleep(ctx, 25*time.Millisecond) {
			return ctx.Err()
		}
	}
}

var errRecordLeft = errors.New("a record is left")

// isProcessed reports whether a group has only transaction markers left in a span.
func (b *bench) isProcessed(ctx context.Context, group string, span kafka.Span) (bool, error) {
	commits, err := b.client.Committed(ctx, group, span.Topic, span.Partition+1)
	if err != nil {
		return false, err
	}
	span.From = max(commits[span.Partition].Offset, 0)
	const mostMarkers = 32
	if span.To-span.From >= mostMarkers {
		return false, nil
	}
	err = b.client.Each(ctx, span, func(*kafka.Record) error { return errRecordLeft })
	if errors.Is(err, errRecordLeft) {
		return false, nil
	}
	return err == nil, err
}
