package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
)

// interfaces times each of stockledger's own interfaces, once, on ledgers of three
// sizes. One key has a twentieth of the entries.
func (b *bench) interfaces(ctx context.Context) error {
	sizes := []workload{{events: 2.2e5, keys: 1e4}, {events: 2.2e6, keys: 1e5}, {events: 2.11e7, keys: 1e6}}
	for _, w := range sizes {
		w.events = int(float64(w.events) * b.scale)
		w.partitions = 8
		w.hotShare = 0.05
		fmt.Printf("\n| %d events, %d keys | result |\n|---|---|\n", w.events, w.keys)
		if err := b.timeInterfaces(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func row(label, format string, args ...any) { fmt.Printf("| "+label+" | "+format+" |\n", args...) }

func (b *bench) timeInterfaces(ctx context.Context, w workload) error {
	j := job{name: b.newName(), input: &input{workload: w}}
	j.topic = flow.Name(j.name).DefaultInput()
	defer b.drop(j.name)
	command := func(label string, args ...string) error {
		cmd := exec.CommandContext(ctx, b.current().binary, append(args, "--brokers", b.brokers, "--flow", j.name)...)
		began := time.Now()
		peak, err := runForPeak(cmd)
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		row(label, "%.2f s, %.0f MB", time.Since(began).Seconds(), peak)
		return nil
	}
	file := filepath.Join(b.dir, "events.jsonl")
	defer os.Remove(file)
	if err := writeEvents(file, w); err != nil {
		return err
	}
	if err := command("init", "init"); err != nil {
		return err
	}
	if err := command("send", "send", file); err != nil {
		return err
	}

	processor, server := b.current(), b.current()
	defer processor.close()
	defer server.close()
	serve := func() (int, error) { return server.daemon(ctx, j, "serve", serverAddress) }
	serverPID, err := serve()
	if err != nil {
		return err
	}
	pid, err := processor.start(ctx, j)
	if err != nil {
		return err
	}
	m := newMeter(pid)
	if err := b.await(ctx, pid, j.name, j.topic); err != nil {
		return err
	}
	done := m.read(w.events)
	row("process, beside a server", "%.1f s, %.1f s of CPU, %.0f MB", done.seconds, done.cpu, done.peakMB)
	m = newMeter(serverPID)
	if err := awaitView(ctx); err != nil {
		return err
	}
	caughtUp := m.read(0)
	row("that server's view has caught up after", "%.1f s, %.0f MB", caughtUp.seconds, caughtUp.peakMB)

	if err := errors.Join(timeRoutes(w), processor.stop(), server.stop()); err != nil {
		return err
	}
	timed := func(label string, o *ours, start func() (int, error)) error {
		began := time.Now()
		pid, err := start()
		peak := usageOf(pid).peakMB
		row(label, "%.2f s, %.0f MB", time.Since(began).Seconds(), peak)
		return errors.Join(err, o.stop())
	}
	seller, sku := keyOf(1)
	return errors.Join(
		timed("process start, warm disk", processor, func() (int, error) { return processor.start(ctx, j) }),
		timed("serve start, warm disk", server, serve),
		os.RemoveAll(filepath.Join(b.dir, j.name)),
		timed("serve start, empty disk", server, serve),
		command("replay", "replay"),
		command("replay of one SKU, no audit", "replay", "--seller", seller, "--sku", sku, "--no-audit"),
	)
}

// runForPeak watches a command's memory, since the figure that the kernel
// reports at its end starts from this process's own.
func runForPeak(cmd *exec.Cmd) (peakMB float64, err error) {
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return peakMB, err
		case <-time.After(20 * time.Millisecond):
			peakMB = max(peakMB, usageOf(cmd.Process.Pid).peakMB)
		}
	}
}

func writeEvents(path string, w workload) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	w.each(func(e *ledger.Event) {
		line := append(codec.AppendEvent(out.AvailableBuffer(), e), '\n')
		_, _ = out.Write(line) // Flush reports a failure
	})
	return errors.Join(out.Flush(), file.Close())
}

func awaitView(ctx context.Context) error {
	server, err := client.New(client.Config{Server: serverAddress})
	if err != nil {
		return err
	}
	asked := time.Now()
	for {
		page, err := server.Fresh().Rejections(ctx, client.RejectionQuery{})
		if err != nil || page.Freshness.CurrentAsOf.After(asked) {
			return err
		}
	}
}

// A route is one kind of request. With one connection it is reported as a
// latency, and with more as a rate.
type route struct {
	label       string
	connections int
	path        func() string
}

func routes(w workload) []route {
	stockPath := func(seller, sku string) string { return "/v1/stock/" + seller + "/" + sku }
	hotStock := stockPath(keyOf(0))
	anyEvent := func() ledger.Event { return w.event(rand.N(w.events * 9 / 10)) }
	anyStock := func() string {
		e := anyEvent()
		return stockPath(e.SellerID, e.SKU)
	}
	anyLookUp := func() string {
		e := anyEvent()
		return stockPath(e.SellerID, e.SKU) + "/events/" + e.EventID
	}
	anyList := func() string { return fmt.Sprintf("/v1/stock?limit=50&sellerId=seller-%d", rand.N(100)) }
	return []route{
		{label: "empty handler", connections: 16, path: func() string { return "/livez" }},
		{label: "stock", connections: 16, path: anyStock},
		{label: "list page of 50", connections: 1, path: anyList},
		{label: "history page of 10", connections: 1, path: func() string { return anyStock() + "/history?limit=10" }},
		{label: "event look-up", connections: 1, path: anyLookUp},
		{label: "asOf on the hot key", connections: 1, path: func() string { return hotStock + "?asOf=2026-03-02" }},
		{label: "chart of the hot key", connections: 1, path: func() string { return hotStock + "/timeline" }},
	}
}

func timeRoutes(w workload) error {
	for _, route := range routes(w) {
		paths := make([]string, 200_000)
		for i := range paths {
			paths[i] = route.path()
		}
		rate, err := load(route.connections, paths)
		if err != nil {
			return fmt.Errorf("%s: %w", route.label, err)
		}
		if route.connections > 1 {
			row("HTTP "+route.label, "%.0f requests/s", rate)
		} else {
			row("HTTP "+route.label, "%.2f ms", 1000/rate)
		}
	}
	return nil
}

// load asks for paths in turn for three seconds. It writes requests by hand,
// since a full client would cost more than the server does.
func load(connections int, paths []string) (perSecond float64, err error) {
	var group errgroup.Group
	var sent atomic.Int64
	began := time.Now()
	for range connections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", serverAddress)
			if err != nil {
				return err
			}
			defer conn.Close()
			answers := bufio.NewReader(conn)
			for time.Since(began) < 3*time.Second {
				path := paths[int(sent.Add(1))%len(paths)]
				_, _ = io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
				resp, err := http.ReadResponse(answers, nil)
				if err != nil {
					return err
				}
				if err := resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK { // Close reads the rest
					return errors.Join(err, errors.New(resp.Status))
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(sent.Load()) / time.Since(began).Seconds(), err
}
