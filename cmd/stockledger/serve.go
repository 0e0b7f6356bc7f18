package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/internal/server"
	"github.com/stockledger/stockledger/view"
)

func serveCommand() *cobra.Command {
	var (
		kafkaFlags kafkaFlags
		flags      daemonFlags
		every      time.Duration
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the console from a view; start more to scale reads",
		Example: `  stockledger serve --brokers kafka-1:9092 --replay-every 1h
  stockledger serve --listen :8080 --read-token-file read.token --write-token-file write.token`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			config, err := kafkaFlags.config()
			if err != nil {
				return err
			}
			if every != 0 && every < time.Second {
				return usage(errors.New("--replay-every is at least 1s"))
			}
			run, err := flags.start()
			if err != nil {
				return err
			}
			defer run.stop()
			s, err := run.newServer(view.Config{Kafka: config, Flow: kafkaFlags.flow, DataDir: filepath.Join(flags.dataDir, "serve", kafkaFlags.flow), Memory: run.memory}, every)
			if err != nil {
				return err
			}
			web, err := httpd.Listen(flags.web, s.Ready, run.registry)
			if err != nil {
				return err
			}
			return s.Run(ctx, web)
		}),
	}
	cmd.Flags().DurationVar(&every, "replay-every", 0, "run a dry replay this often, so that drift raises an alert")
	flags.add(cmd, rest.DefaultServer, "info")
	flags.addTokens(cmd)
	kafkaFlags.add(cmd)
	return cmd
}

func (d *daemon) newServer(config view.Config, replayEvery time.Duration) (*server.Server, error) {
	config.Logger = d.log
	return server.New(server.Config{View: config, ReplayEvery: replayEvery, Version: version(), Registerer: d.registry})
}
