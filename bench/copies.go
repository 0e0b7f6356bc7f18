package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
)

// A move is a loaded flow, and the one that takes its place.
type move struct {
	*bench
	old  loadedFlow
	next job
	// export and key are paths.
	export, key string
}

// copies times export, import and verify against the processing of the same entries, and then a cut-over.
func (b *bench) copies(ctx context.Context, w workload) error {
	return b.withLoadedFlow(ctx, w, func(f loadedFlow) error {
		m := &move{bench: b, old: f, next: job{input: f.input, name: b.newName()}}
		m.export, m.key = filepath.Join(b.dir, f.name, "export"), filepath.Join(b.dir, f.name, "key.pem")
		defer b.drop(m.next.name)
		const head = "\n| %d entries, %d keys | s | as fast as processing | peak MB |\n|---|--:|--:|--:|\n"
		fmt.Printf(head, f.model.distinct, len(f.model.stock))
		fmt.Printf("| process | %.1f | | %.0f |\n", f.loading.seconds, f.loading.peakMB)
		if err := m.timeCommands(ctx); err != nil {
			return err
		}
		if err := m.cutOver(ctx); err != nil {
			return err
		}
		return m.timed(ctx, "export of the imported flow", m.next, "export", m.export+"-again")
	})
}

func (m *move) timed(ctx context.Context, label string, j job, args ...string) error {
	cmd := exec.CommandContext(ctx, m.binary, append(args, "--brokers", m.brokers, "--flow", j.name)...)
	cmd.Env = append(os.Environ(), "STOCKLEDGER_CACHE_DIR="+m.cache())
	began := time.Now()
	peakMB, err := runForPeak(cmd)
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	seconds := time.Since(began).Seconds()
	fmt.Printf("| %s | %.1f | %.1f | %.0f |\n", label, seconds, m.old.loading.seconds/seconds, peakMB)
	return nil
}

func (m *move) cache() string { return m.export + "-cache" }

func (m *move) timeCommands(ctx context.Context) error {
	signed, publicKey := m.key+".checkpoint", m.key+".public"
	_, errKey := output("openssl", "genpkey", "-algorithm", "ed25519", "-out", m.key)
	_, errPublic := output("openssl", "pkey", "-in", m.key, "-pubout", "-out", publicKey)
	if err := errors.Join(errKey, errPublic); err != nil {
		return err
	}
	if err := m.timed(ctx, "checkpoint", m.old.job, "checkpoint", "--key", m.key); err != nil {
		return err
	}
	text, err := m.old.processor.command(ctx, m.old.job, "checkpoint", "--last")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(signed, text, 0o600),
		m.timed(ctx, "export", m.old.job, "export", m.export),
		m.timed(ctx, "verify --export, with the checkpoint", m.old.job,
			"verify", "--export", m.export, "--checkpoint", signed, "--public-key", publicKey),
		m.timed(ctx, "import, into 12 partitions", m.next, "import", m.export, "--partitions", "12", "--partial"),
	)
}

// lateEvents are those that the old flow takes between the two exports: ten seconds at 10,000 a second.
const lateEvents = 100_000

// cutOver times the stop: from the signal to the old processor until the new flow has decided an
// event and its server has caught up.
func (m *move) cutOver(ctx context.Context) error {
	processor, server := m.current(), m.current()
	defer processor.close()
	defer server.close()
	if err := m.warmUpOn(ctx, processor, "process", processorAfterMove); err != nil {
		return err
	}
	if err := m.warmUpOn(ctx, server, "serve", serverAddress); err != nil {
		return err
	}
	if err := m.sendMore(ctx, m.old.job, m.scaled(lateEvents)); err != nil {
		return err
	}
	began := time.Now()
	steps := []func() error{
		m.old.processor.stop,
		func() error { return m.command(ctx, m.old.job, "export", m.export, "--cache-dir", m.cache()) },
		func() error { return m.command(ctx, m.next, "import", m.export) },
		func() error { return m.sendMore(ctx, m.next, 1) },
		func() error { return awaitReady(ctx, serverAddress) },
		func() error { return awaitView(ctx) },
	}
	var times []float64
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
		times = append(times, time.Since(began).Seconds())
	}
	const label = "the stop in a cut-over (stopped at %.1f s, exported at %.1f, imported at %.1f)"
	fmt.Printf("| "+label+" | %.1f | | |\n", times[0], times[1], times[2], times[len(times)-1])
	stock, err := m.latest(ctx, flow.Name(m.next.name).Stock())
	return errors.Join(err, m.old.model.checkStock(stock))
}

const processorAfterMove = "127.0.0.1:18082"

func (m *move) command(ctx context.Context, j job, args ...string) error {
	_, err := m.current().command(ctx, j, args...)
	return err
}

// warmUpOn starts a process on the new flow, and returns once that has nothing more to restore.
func (m *move) warmUpOn(ctx context.Context, o *ours, command, address string) error {
	if err := o.launchDaemon(m.next, command, address); err != nil {
		return err
	}
	const idleCPUSeconds = 0.3
	for before := -1.0; clock.Sleep(ctx, 2*time.Second); {
		now := usageOf(o.cmd.Process.Pid).cpu
		if now-before < idleCPUSeconds {
			break
		}
		before = now
	}
	return ctx.Err()
}

// sendMore sends the workload's next events, and waits for their outcomes.
func (m *move) sendMore(ctx context.Context, j job, events int) error {
	var lines []byte
	model := m.old.model
	for range events {
		e := m.old.event(model.distinct)
		model.distinct++
		model.stock[e.Key()] = level{Quantity: model.stock[e.Key()].Quantity + e.DeltaQuantity}
		lines = append(codec.AppendEvent(lines, &e), '\n')
	}
	file := m.export + "-more.jsonl"
	if err := os.WriteFile(file, lines, 0o600); err != nil {
		return err
	}
	return m.command(ctx, j, "send", "--wait", file)
}
