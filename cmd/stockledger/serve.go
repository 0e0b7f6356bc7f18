package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/server"
	"github.com/stockledger/stockledger/view"
)

type serveOptions struct {
	kafkaFlags        kafkaFlags
	daemonFlags       daemonFlags
	replayEvery       time.Duration
	checkpointKeyFile string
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
	cmd.Flags().StringVar(&s.checkpointKeyFile, "checkpoint-key", "",
		"PEM `file` of an Ed25519 private key, to sign a checkpoint after each clean scheduled replay")
	s.daemonFlags.add(cmd, client.DefaultServer, "info")
	s.daemonFlags.addTokens(cmd)
	s.kafkaFlags.addForInput(cmd)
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
	key, err := s.readCheckpointKey()
	if err != nil {
		return err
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
	config := daemon.serverConfig(viewConfig, s.replayEvery)
	config.CheckpointKey = key
	api, err := server.New(config)
	if err != nil {
		return err
	}
	web, err := daemon.listen(api.Ready)
	if err != nil {
		return err
	}
	return api.Run(ctx, web)
}

// readCheckpointKey returns nil if there is to be no signing.
func (s *serveOptions) readCheckpointKey() (ed25519.PrivateKey, error) {
	switch {
	case s.checkpointKeyFile == "":
		return nil, nil
	case s.replayEvery == 0:
		return nil, usage(errors.New("--checkpoint-key needs --replay-every, since only scheduled replays sign"))
	}
	return checkpoint.ReadPrivateKey(s.checkpointKeyFile)
}

func (d *daemon) newServer(config view.Config, replayEvery time.Duration) (*server.Server, error) {
	return server.New(d.serverConfig(config, replayEvery))
}

func (d *daemon) serverConfig(config view.Config, replayEvery time.Duration) server.Config {
	config.Logger = d.log
	return server.Config{View: config, ReplayEvery: replayEvery, Version: version(), Registerer: d.registry}
}
