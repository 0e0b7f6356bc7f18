package main

import (
	"errors"
	"log/slog"
	"os"
	"runtime/pprof"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

// daemonFlags are the flags of every command that keeps running.
type daemonFlags struct {
	dataDir    string
	memory     string
	logFormat  string
	logLevel   string
	cpuProfile string
	web        httpd.Config
	readToken  kafka.Secret
	writeToken kafka.Secret
}

func (d *daemonFlags) add(cmd *cobra.Command, listen, logLevel string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&d.dataDir, "data-dir", "stockledger-data",
		"`folder` for local data; two processes of one kind each need their own")
	flags.StringVar(&d.web.Listen, "listen", listen, "HTTP `address`")
	flags.StringVar(&d.web.CertFile, "http-cert", "", "PEM `file` of a certificate, to serve HTTPS")
	flags.StringVar(&d.web.KeyFile, "http-key", "", "PEM `file` of its key")
	flags.StringSliceVar(&d.web.Hosts, "allow-host", nil, "host `names` that a proxy in front of this server goes by")
	flags.StringVar(&d.memory, "memory", humanize.IBytes(store.DefaultMemory),
		"memory to stay within; caches and queues are sized from it")
	flags.StringVar(&d.logFormat, "log-format", "text", "text or json")
	choices(cmd, "log-format", "text", "json")
	flags.StringVar(&d.logLevel, "log-level", logLevel, "debug, info, warn or error")
	choices(cmd, "log-level", "debug", "info", "warn", "error")
	flags.StringVar(&d.cpuProfile, "cpu-profile", "",
		"write a CPU profile of the whole run to this `file`, and a heap profile beside it")
}

func (d *daemonFlags) addTokens(cmd *cobra.Command) {
	secretFlag(cmd.Flags(), &d.readToken, "read-token", "the token that may read")
	secretFlag(cmd.Flags(), &d.writeToken, "write-token", "the token that may also write")
}

// A daemon is what those flags set up.
type daemon struct {
	log      *slog.Logger
	memory   int
	registry *prometheus.Registry
	web      httpd.Config
	// stop finishes the profiles, if any were asked for.
	stop func()
}

func (d *daemonFlags) start() (*daemon, error) {
	log, err := newLogger(os.Stderr, d.logFormat, d.logLevel)
	if err != nil {
		return nil, usage(err)
	}
	memory, err := parseMemory(d.memory)
	if err != nil {
		return nil, usage(err)
	}
	limitMemory(memory)
	web, err := d.webConfig()
	if err != nil {
		return nil, err
	}
	web.Memory = memory
	stop, err := startProfile(d.cpuProfile)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &daemon{log: log, memory: memory, registry: registry, web: web, stop: stop}, nil
}

// webConfig returns the listener's settings, with its tokens read.
func (d *daemonFlags) webConfig() (httpd.Config, error) {
	config := d.web
	var readErr, writeErr error
	config.ReadToken, readErr = d.readToken.Read()
	config.WriteToken, writeErr = d.writeToken.Read()
	return config, errors.Join(readErr, writeErr)
}

func (d *daemon) listen(ready func() bool) (*httpd.Server, error) {
	return httpd.Listen(d.web, ready, d.registry)
}

// startProfile profiles the CPU into a file until stop, which also writes a heap
// profile beside it. With no path it does nothing.
func startProfile(path string) (stop func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	cpu, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return nil, errors.Join(err, cpu.Close())
	}
	// A profile that cannot be finished does not change how the run ended.
	return func() {
		pprof.StopCPUProfile()
		_ = cpu.Close()
		heap, err := os.Create(path + ".heap")
		if err != nil {
			return
		}
		defer heap.Close()
		_ = pprof.WriteHeapProfile(heap)
	}, nil
}
