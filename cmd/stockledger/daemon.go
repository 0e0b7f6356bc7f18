package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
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
	dataDir, memory, logFormat, logLevel, profile string
	web                                           httpd.Config
	readToken, writeToken                         kafka.Secret
}

func (d *daemonFlags) add(cmd *cobra.Command, listen, logLevel string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&d.dataDir, "data-dir", "stockledger-data", "`folder` for local data; two processes of one kind each need their own")
	flags.StringVar(&d.web.Listen, "listen", listen, "HTTP `address`")
	flags.StringVar(&d.web.CertFile, "http-cert", "", "PEM `file` of a certificate, to serve HTTPS")
	flags.StringVar(&d.web.KeyFile, "http-key", "", "PEM `file` of its key")
	flags.StringSliceVar(&d.web.Hosts, "allow-host", nil, "host `names` that a proxy in front of this server goes by")
	flags.StringVar(&d.memory, "memory", humanize.IBytes(store.DefaultMemory), "memory to stay within; caches and queues are sized from it")
	flags.StringVar(&d.logFormat, "log-format", "text", "text or json")
	choices(cmd, "log-format", "text", "json")
	flags.StringVar(&d.logLevel, "log-level", logLevel, "debug, info, warn or error")
	choices(cmd, "log-level", "debug", "info", "warn", "error")
	flags.StringVar(&d.profile, "cpu-profile", "", "write a CPU profile of the whole run to this `file`, and a heap profile beside it")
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
	stop     func()
}

func (d *daemonFlags) start() (*daemon, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(d.logLevel)); err != nil {
		return nil, usage(err)
	}
	run := &daemon{registry: prometheus.NewRegistry(), stop: func() {}}
	switch options := (&slog.HandlerOptions{Level: level}); d.logFormat {
	case "text":
		run.log = slog.New(slog.NewTextHandler(os.Stderr, options))
	case "json":
		run.log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	default:
		return nil, usage(fmt.Errorf("--log-format is text or json, not %q", d.logFormat))
	}
	memory, err := humanize.ParseBytes(d.memory)
	if err != nil || memory < 4*store.MinMemory || memory > 64<<30 {
		return nil, usage(errors.New("--memory is a size from 128MiB to 64GiB"))
	}
	run.memory = int(memory)
	limitMemory(run.memory)
	run.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	var errRead, errWrite error
	d.web.ReadToken, errRead = d.readToken.Read()
	d.web.WriteToken, errWrite = d.writeToken.Read()
	if err := errors.Join(errRead, errWrite); err != nil || d.profile == "" {
		return run, err
	}
	profile, err := os.Create(d.profile)
	if err != nil {
		return nil, err
	}
	run.stop = func() {
		pprof.StopCPUProfile()
		if heap, err := os.Create(d.profile + ".heap"); err == nil {
			_ = errors.Join(pprof.WriteHeapProfile(heap), heap.Close())
		}
	}
	return run, pprof.StartCPUProfile(profile)
}

// limitMemory trades memory, up to the limit, for less garbage collection. Go's
// own variables take precedence.
func limitMemory(bytes int) {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetMemoryLimit(int64(bytes) * 13 / 16)
		debug.SetGCPercent(300)
	}
}
