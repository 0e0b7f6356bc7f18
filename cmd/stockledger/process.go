package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/processor"
)

func processCommand() *cobra.Command {
	var (
		kafkaFlags kafkaFlags
		flags      daemonFlags
		config     processor.Config
	)
	cmd := &cobra.Command{
		Use:   "process",
		Short: "Run a processor; start more to scale out",
		Example: `  stockledger process --brokers kafka-1:9092 --data-dir /var/lib/stockledger
  stockledger process --standby --dedupe-retention 720h`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) (err error) {
			if config.Kafka, err = kafkaFlags.config(); err != nil {
				return err
			}
			run, err := flags.start()
			if err != nil {
				return err
			}
			defer run.stop()
			config.Flow, config.DataDir = kafkaFlags.flow, filepath.Join(flags.dataDir, "process", kafkaFlags.flow)
			config.Memory, config.Logger, config.Registerer = run.memory, run.log, run.registry
			p, err := processor.New(config)
			if err != nil {
				return usage(err)
			}
			web, err := httpd.Listen(flags.web, p.Ready, run.registry)
			if err != nil {
				return err
			}
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return p.Run(ctx) })
			group.Go(func() error { return web.Serve(ctx, run.log) })
			return group.Wait()
		}),
	}
	cmd.Flags().StringVar(&config.InputTopic, "input-topic", "", "`topic` to read, if this processor creates the flow (default FLOW.events.v1)")
	cmd.Flags().DurationVar(&config.SessionTimeout, "session-timeout", processor.DefaultSessionTimeout, "how long a dead processor keeps its partitions")
	cmd.Flags().BoolVar(&config.Standby, "standby", false, "keep the other processors' stores warm, for a quick fail-over")
	cmd.Flags().DurationVar(&config.DedupeRetention, "dedupe-retention", 0, "forget ids older than this, and reject events as old (default: never)")
	cmd.Flags().StringVar(&config.Name, "name", "", "name to show in status (default HOST-PID)")
	flags.add(cmd, "127.0.0.1:8081", "info")
	kafkaFlags.add(cmd)
	return cmd
}
