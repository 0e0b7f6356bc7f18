package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A sample is one timed stretch. cpu is the contender's own, and machine
// includes the broker and any database.
type sample struct{ events, seconds, cpu, machine, peakMB float64 }

// A meter measures one process from when it is made.
type meter struct {
	pid          int
	began        time.Time
	cpu, machine float64
}

func newMeter(pid int) meter {
	m := meter{pid: pid, began: time.Now()}
	m.cpu, m.machine, _, _ = usage(pid)
	return m
}

func usage(pid int) (cpu, machine, residentMB, peakMB float64) {
	fs, _ := procfs.NewDefaultFS()
	total, _ := fs.Stat()
	process, _ := fs.Proc(pid)
	stat, _ := process.Stat()
	status, _ := process.NewStatus()
	return stat.CPUTime(), total.CPUTotal.User + total.CPUTotal.System + total.CPUTotal.SoftIRQ, float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6
}

func (m meter) read(events int) sample {
	cpu, machine, _, peak := usage(m.pid)
	return sample{float64(events), time.Since(m.began).Seconds(), cpu - m.cpu, machine - m.machine, peak}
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
	log.Printf("%s, %s: %.0f events/s in %.1f s, %.0f MB", r.title, name, s.events/s.seconds, s.seconds, s.peakMB)
}

func (r *results) print() {
	if len(r.names) == 0 {
		return
	}
	fmt.Printf("\n| %s | events | events/s | ours ÷ theirs | own CPU s | machine CPU s | peak MB |\n|---|--:|--:|--:|--:|--:|--:|\n", r.title)
	of := func(name string, figure func(sample) float64) float64 {
		var values []float64
		for _, s := range r.samples[name] {
			values = append(values, figure(s))
		}
		return median(values)
	}
	rate := func(s sample) float64 { return s.events / s.seconds }
	for _, name := range r.names {
		fmt.Printf("| %s | %.0f | %.0f | %.2f | %.1f | %.1f | %.0f |\n", name, r.samples[name][0].events, of(name, rate), of(r.names[0], rate)/of(name, rate),
			of(name, func(s sample) float64 { return s.cpu }), of(name, func(s sample) float64 { return s.machine }), of(name, func(s sample) float64 { return s.peakMB }))
	}
}

// warmUp lets the broker's JVM and the peer's compile their hot paths.
func (b *bench) warmUp(ctx context.Context, entrants []entrant) error {
	in, err := b.input(ctx, workloads["even"], 5e5)
	warming := &results{title: "warm-up"}
	for _, e := range entrants {
		if err == nil && e.stockTopic != "" {
			err = b.round(ctx, e, in, warming, warming, warming)
		}
	}
	b.dropInputs()
	return err
}

func (b *bench) throughput(ctx context.Context, w workload, entrants []entrant) error {
	drain, storm, restore := &results{title: w.name}, &results{title: "storm"}, &results{title: "restore"}
	for range b.runs {
		for _, e := range entrants {
			if e.limits[w.name] == 0 {
				continue
			}
			in, err := b.input(ctx, w, e.limits[w.name])
			if err == nil && w.name == "even" && e.stockTopic != "" {
				err = b.round(ctx, e, in, drain, storm, restore)
			} else if err == nil {
				err = b.round(ctx, e, in, drain, nil, nil)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	drain.print()
	storm.print()
	restore.print()
	return nil
}

// round drains an input and, if asked, drains it again after a rewind and
// restores it on an empty disk.
func (b *bench) round(ctx context.Context, e entrant, in *input, drain, storm, restore *results) error {
	j := job{input: in, name: b.newName()}
	defer b.drop(j.name)
	if err := b.drain(ctx, e, j, drain); err != nil || storm == nil {
		return err
	}
	rewound := make([]kafka.Commit, in.partitions)
	for p := range in.partitions {
		rewound[p] = kafka.Commit{Topic: in.topic, Partition: p}
	}
	if err := b.client.Commit(ctx, kafka.Member{Group: j.name, Generation: -1}, rewound); err != nil {
		return err
	}
	if err := b.drain(ctx, e, j, storm); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(b.dir, j.name)); err != nil {
		return err
	}
	m := newMeter(os.Getpid())
	if s, ok := e.contender.(*streams); ok { // its JVM has run before
		m = newMeter(s.cmd.Process.Pid)
	} else {
		m.cpu = 0
	}
	var err error
	if m.pid, err = e.start(ctx, j); err != nil {
		return err
	}
	restore.add(e.name, m.read(in.events))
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
	if err = b.await(ctx, pid, j.name, j.topic); err == nil && j.roundRobin {
		err = b.await(ctx, pid, j.name, j.name+e.loopTopic)
	}
	if err != nil {
		return err
	}
	into.add(e.name, m.read(j.events))
	stock, err := e.stock(ctx, j)
	if err == nil && stock != nil && !maps.Equal(stock, j.model) {
		err = errors.New("the stock differs from the model")
	}
	return errors.Join(err, e.stop())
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
	errMore := errors.New("more to do")
	for err == nil && len(spans) > 0 {
		var commits []kafka.Commit
		span := spans[0]
		if commits, err = b.client.Committed(ctx, group, topic, span.Partition+1); err != nil {
			break
		}
		span.From, err = max(commits[span.Partition].Offset, 0), errMore
		if span.To-span.From < 32 { // perhaps only transaction markers are left
			err = b.client.Each(ctx, span, func(*kafka.Record) error { return errMore })
		}
		if err == nil {
			spans = spans[1:]
		} else if ended(pid) {
			return errors.New("the process ended before it had finished")
		} else if errors.Is(err, errMore) && clock.Sleep(ctx, 25*time.Millisecond) {
			err = nil
		}
	}
	return err
}
