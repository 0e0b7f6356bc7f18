package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/demo"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/processor"
	"github.com/stockledger/stockledger/view"
)

type dev struct {
	daemonFlags
	kafkaListen string
	setup       processor.Setup
	demo        bool
}

func devCommand() *cobra.Command {
	var d dev
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run an embedded broker, a processor and a server in one process",
		Long:  "Run an embedded broker, a processor and a server in one process, on loopback.\nThe data survives restarts. Production runs on Kafka.",
		Example: `  stockledger dev --demo
  stockledger dev --data-dir ./ledger`,
		Args: cobra.NoArgs,
		RunE: action(d.run),
	}
	cmd.Flags().BoolVar(&d.demo, "demo", false, "produce made-up traffic, into a ledger that is kept apart from your own")
	cmd.Flags().StringVar(&d.kafkaListen, "kafka-listen", cluster.DefaultBroker, "the embedded broker's `address`")
	cmd.Flags().Int32Var(&d.setup.Partitions, "partitions", processor.DefaultPartitions, "partitions of a new flow")
	addFlowFlag(cmd.Flags(), &d.setup.Flow)
	d.add(cmd, rest.DefaultServer, "warn")
	d.addTokens(cmd)
	return cmd
}

func (d *dev) run(ctx context.Context, _ []string) (err error) {
	name, err := flow.ParseName(d.setup.Flow)
	if err != nil {
		return usage(err)
	}
	run, err := d.start()
	if err != nil {
		return err
	}
	defer run.stop()
	dir := filepath.Join(d.dataDir, "dev")
	if d.demo {
		dir = filepath.Join(d.dataDir, "demo")
	}
	embedded, err := broker.Start(ctx, filepath.Join(dir, "kafka"), d.kafkaListen)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, embedded.Close()) }()
	brokers := cluster.Config{Brokers: []string{embedded.Address()}}
	f, err := d.ensureFlow(ctx, brokers)
	if err != nil {
		return err
	}
	p, err := processor.New(processor.Config{
		Kafka: brokers, Flow: string(name), DataDir: filepath.Join(dir, "process", string(name)),
		Memory: run.memory / 2, Logger: run.log, Registerer: run.registry,
	})
	if err != nil {
		return err
	}
	s, err := run.newServer(view.Config{Kafka: brokers, Flow: string(name), DataDir: filepath.Join(dir, "serve", string(name)), Memory: run.memory / 2}, 0)
	if err != nil {
		return err
	}
	ready := func() bool { return p.Ready() && s.Ready() }
	web, err := httpd.Listen(d.web, ready, run.registry)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.Run(ctx) })
	group.Go(func() error { return s.Run(ctx, web) })
	if d.demo {
		group.Go(func() error { return demo.Run(ctx, brokers, f.Input, f.Partitions) })
	}
	for !ready() && clock.Sleep(ctx, 20*time.Millisecond) {
	}
	if ctx.Err() == nil {
		d.welcome(web.URL(), embedded.Address(), dir)
	}
	if d.demo {
		go showTraffic(ctx, run.registry, name)
	}
	return group.Wait()
}

// ensureFlow returns the flow, which it creates if need be.
func (d *dev) ensureFlow(ctx context.Context, brokers cluster.Config) (processor.Flow, error) {
	f, err := flow.Open(ctx, brokers, d.setup.Flow)
	if err == nil {
		f.Client.Close()
		return f.Record, nil
	} else if !errors.Is(err, flow.ErrNoFlow) {
		return processor.Flow{}, err
	}
	d.setup.Kafka = brokers
	return processor.Init(ctx, d.setup)
}

func (d *dev) welcome(url, brokers, dir string) {
	self, toServer, toBroker := os.Args[0], "", ""
	if strings.Contains(self, "go-build") {
		self = "go run ./cmd/stockledger"
	}
	if url != "http://"+rest.DefaultServer {
		toServer = " --server " + url
	}
	if brokers != cluster.DefaultBroker {
		toBroker = " --brokers " + brokers
	}
	if d.setup.Flow != string(flow.Default) {
		toBroker += " --flow " + d.setup.Flow
	}
	fmt.Printf("stockledger is running. Stop it with Ctrl-C.\n\n  Console  %s\n  Kafka    %s\n  Data     %s\n\nIn another terminal, try:\n\n", url, brokers, safe(dir))
	if d.demo {
		fmt.Printf("  %[1]s stock%[2]s\n  %[1]s history %[4]s %[5]s%[2]s\n  %[1]s rejections%[2]s\n  %[1]s replay%[3]s\n\n", self, toServer, toBroker, demo.Seller, demo.SKU)
		fmt.Print("This is the demo's own ledger. For your data, run dev without --demo.\n\n")
		return
	}
	const event = `{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"}`
	fmt.Printf("  echo '%s' | %s send - --wait%s\n  %[2]s stock%[4]s\n  %[2]s replay%[3]s\n\n", event, self, toBroker, toServer)
}

// showTraffic prints the outcome counters now and then.
func showTraffic(ctx context.Context, metrics prometheus.Gatherer, name flow.Name) {
	for wait := time.Second; clock.Sleep(ctx, wait); wait = 5 * time.Second {
		families, _ := metrics.Gather() // what could not be gathered is only not shown
		for _, family := range families {
			if family.GetName() != name.Metrics()+"_consumer_events_total" {
				continue
			}
			line := time.Now().Format(time.TimeOnly)
			for _, m := range family.GetMetric() {
				line += fmt.Sprintf("  %s %.0f", m.GetLabel()[0].GetValue(), m.GetCounter().GetValue())
			}
			fmt.Fprintln(os.Stderr, line)
		}
	}
}
