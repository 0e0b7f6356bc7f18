package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/server"
	"github.com/stockledger/stockledger/view"
)

type serveOptions struct {
	kafkaFlags  kafkaFlags
	daemonFlags daemonFlags
	replayEvery time.Duration
}

func serveCommand() *cobra.Command {
	var s serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the console from a view; start more to scale reads",
		Example: `  stockledger serve --brokers kafka-1:9092 --replay-every 1h
  stockledger serve --listen :8080 --read-token-file read.token --write-token-file write.token`,
		Args: cobra.NoArgs,
		RunE: action(s.run),
	}
	cmd.Flags().DurationVar(&s.replayEvery, "replay-every", 0,
		"run a dry replay this often, so that drift raises an alert")
	s.daemonFlags.add(cmd, client.DefaultServer, "info")
	s.daemonFlags.addTokens(cmd)
	s.kafkaFlags.add(cmd)
	return cmd
}

func (s *serveOptions) run(ctx context.Context, _ []string) error {
	kafka, err := s.kafkaFlags.config()
	if err != nil {
		return err
	}
	if s.replayEvery != 0 && s.replayEvery < time.Second {
		return usage(errors.New("--replay-every is at least 1s"))
	}
	daemon, err := s.daemonFlags.start()
	if err != nil {
		return err
	}
	defer daemon.stop()
	viewConfig := view.Config{
		Kafka:   kafka,
		Flow:    s.kafkaFlags.flow,
		DataDir: filepath.Join(s.daemonFlags.dataDir, "serve", s.kafkaFlags.flow),
		Memory:  daemon.memory,
	}
	api, err := daemon.newServer(viewConfig, s.replayEvery)
	if err != nil {
		return err
	}
	web, err := daemon.listen(api.Ready)
	if err != nil {
		return err
	}
	return api.Run(ctx, web)
}

func (d *daemon) newServer(config view.Config, replayEvery time.Duration) (*server.Server, error) {
	config.Logger = d.log
	return server.New(server.Config{
		View:        config,
		ReplayEvery: replayEvery,
		Version:     version(),
		Registerer:  d.registry,
	})
}
