package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/processor"
)

type processOptions struct {
	kafkaFlags  kafkaFlags
	daemonFlags daemonFlags
	config      processor.Config
}

func processCommand() *cobra.Command {
	var p processOptions
	cmd := &cobra.Command{
		Use:   "process",
		Short: "Run a processor; start more to scale out",
		Example: `  stockledger process --brokers kafka-1:9092 --data-dir /var/lib/stockledger
  stockledger process --standby --dedupe-retention 720h`,
		Args: cobra.NoArgs,
		RunE: action(p.run),
	}
	cmd.Flags().StringVar(&p.config.InputTopic, "input-topic", "",
		"`topic` to read, if this processor creates the flow (default FLOW.events.v1)")
	cmd.Flags().DurationVar(&p.config.SessionTimeout, "session-timeout", processor.DefaultSessionTimeout,
		"how long a dead processor keeps its partitions")
	cmd.Flags().BoolVar(&p.config.Standby, "standby", false,
		"keep the other processors' stores warm, for a quick fail-over")
	cmd.Flags().DurationVar(&p.config.DedupeRetention, "dedupe-retention", 0,
		"forget ids older than this, and reject events as old (default: never)")
	cmd.Flags().StringVar(&p.config.Name, "name", "", "name to show in status (default HOST-PID)")
	p.daemonFlags.add(cmd, "127.0.0.1:8081", "info")
	p.kafkaFlags.addForInput(cmd)
	return cmd
}

func (p *processOptions) run(ctx context.Context, _ []string) (err error) {
	config := p.config
	config.Kafka, err = p.kafkaFlags.config()
	if err != nil {
		return err
	}
	daemon, err := p.daemonFlags.start()
	if err != nil {
		return err
	}
	defer daemon.stop()
	config.Flow = p.kafkaFlags.flow
	config.DataDir = filepath.Join(p.daemonFlags.dataDir, "process", config.Flow)
	config.Memory = daemon.memory
	config.Logger = daemon.log
	config.Registerer = daemon.registry
	proc, err := processor.New(config)
	if err != nil {
		return usage(err)
	}
	web, err := daemon.listen(proc.Ready)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return proc.Run(ctx) })
	group.Go(func() error { return web.Serve(ctx, daemon.log) })
	return group.Wait()
}
