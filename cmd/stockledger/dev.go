package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/demo"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
	"github.com/stockledger/stockledger/view"
)

type devOptions struct {
	daemonFlags
	kafkaListen string
	setup       processor.Setup
	demo        bool
	registry    registryFlags
}

func devCommand() *cobra.Command {
	var d devOptions
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run an embedded broker, a processor and a server in one process",
		Long: "Run an embedded broker, a processor and a server in one process, on loopback.\n" +
			"The data survives restarts. Production runs on Kafka.",
		Example: `  stockledger dev --demo
  stockledger dev --data-dir ./ledger`,
		Args: cobra.NoArgs,
		RunE: action(d.run),
	}
	cmd.Flags().BoolVar(&d.demo, "demo", false,
		"produce made-up traffic, into a ledger that is kept apart from your own")
	cmd.Flags().StringVar(&d.kafkaListen, "kafka-listen", cluster.DefaultBroker, "the embedded broker's `address`")
	cmd.Flags().Int32Var(&d.setup.Partitions, "partitions", processor.DefaultPartitions, "partitions of a new flow")
	addFlowFlag(cmd.Flags(), &d.setup.Flow)
	d.add(cmd, client.DefaultServer, "warn")
	d.addTokens(cmd)
	d.registry.add(cmd.Flags())
	return cmd
}

func (d *devOptions) run(ctx context.Context, _ []string) (err error) {
	name, err := flow.ParseName(d.setup.Flow)
	if err != nil {
		return usage(err)
	}
	d.setup.Kafka.SchemaRegistry, err = d.registry.config()
	if err != nil {
		return err
	}
	daemon, err := d.start()
	if err != nil {
		return err
	}
	defer daemon.stop()
	embedded, err := broker.StartSynced(ctx, filepath.Join(d.ledgerDir(), "kafka"), d.kafkaListen)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, embedded.Close()) }()
	return d.runFlow(ctx, daemon, name, embedded.Address())
}

// ledgerDir keeps the demo's made-up ledger apart from the user's own.
func (d *devOptions) ledgerDir() string {
	if d.demo {
		return filepath.Join(d.dataDir, "demo")
	}
	return filepath.Join(d.dataDir, "dev")
}

// runFlow runs a processor and a server, each with half of the memory, until ctx ends.
func (d *devOptions) runFlow(ctx context.Context, daemon *daemon, name flow.Name, brokerAddress string) error {
	kafka := cluster.Config{Brokers: []string{brokerAddress}, SchemaRegistry: d.setup.Kafka.SchemaRegistry}
	input, partitions, err := d.ensureFlow(ctx, daemon, kafka)
	if err != nil {
		return err
	}
	proc, err := processor.New(processor.Config{
		Kafka:      kafka,
		Flow:       string(name),
		DataDir:    filepath.Join(d.ledgerDir(), "process", string(name)),
		Memory:     daemon.memory / 2,
		Logger:     daemon.log,
		Registerer: daemon.registry,
	})
	if err != nil {
		return err
	}
	viewConfig := view.Config{
		Kafka:   kafka,
		Flow:    string(name),
		DataDir: filepath.Join(d.ledgerDir(), "serve", string(name)),
		Memory:  daemon.memory / 2,
	}
	const replayEvery = time.Hour
	api, err := daemon.newServer(viewConfig, replayEvery)
	if err != nil {
		return err
	}
	ready := func() bool { return proc.Ready() && api.Ready() }
	web, err := daemon.listen(ready)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return proc.Run(ctx) })
	group.Go(func() error { return api.Run(ctx, web) })
	if d.demo {
		group.Go(func() error { return demo.Run(ctx, kafka, input, partitions) })
	}
	for !ready() && ctx.Err() == nil {
		clock.Sleep(ctx, 20*time.Millisecond)
	}
	if ctx.Err() == nil {
		d.printWelcome(os.Stdout, web.URL(), brokerAddress)
	}
	if d.demo {
		go showTraffic(ctx, daemon.registry, name)
	}
	return group.Wait()
}

// ensureFlow creates the flow or upgrades it, and returns where its input goes.
func (d *devOptions) ensureFlow(
	ctx context.Context, daemon *daemon, kafka cluster.Config,
) (input string, partitions int32, err error) {
	existing, err := flow.Open(ctx, kafka, d.setup.Flow)
	if errors.Is(err, flow.ErrNoFlow) {
		d.setup.Kafka = kafka
		created, err := processor.Init(ctx, d.setup)
		return created.Input, created.Partitions, err
	}
	if err != nil {
		return "", 0, err
	}
	existing.Client.Close()
	if existing.IsImporting() {
		return "", 0, flow.ErrImporting
	}
	if d.demo && existing.TookOver() {
		return "", 0, fmt.Errorf("flow %s took over %s, and --demo would write to it", existing.Name, existing.Input)
	}
	if existing.Format() < ledger.LatestFormat && existing.Opened {
		err = d.upgrade(ctx, daemon, kafka)
	}
	return existing.Input, existing.Partitions, err
}

// oldProcessorWait outlasts the session of an older `dev` that was killed.
const oldProcessorWait = 3 * processor.DefaultSessionTimeout

func (d *devOptions) upgrade(ctx context.Context, daemon *daemon, kafka cluster.Config) error {
	upgrade := processor.Upgrade{Kafka: kafka, Flow: d.setup.Flow, Execute: true}
	for began := time.Now(); ; {
		report, err := upgrade.Run(ctx)
		if err == nil {
			daemon.log.Info("upgraded the flow", "from", report.From, "to", report.To)
			return nil
		}
		if !errors.Is(err, processor.ErrOldProcessor) || time.Since(began) > oldProcessorWait {
			return err
		}
		daemon.log.Info("waiting to upgrade the flow", "error", err)
		if !clock.Sleep(ctx, time.Second) {
			return context.Cause(ctx)
		}
	}
}
