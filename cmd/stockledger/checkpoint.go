package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/transfer"
)

type checkpointOptions struct {
	transferFlags
	keyFile string
	last    bool
}

func checkpointCommand() *cobra.Command {
	var c checkpointOptions
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a small signed statement of the history so far",
		Long: `Read the whole history, and print a small signed statement of it. That is also stored
in the evidence topic. Keep a copy where the flow's operators cannot change it.

Exit status: 0 signed, 1 error, 4 the history does not add up.`,
		Example: `  openssl genpkey -algorithm ed25519 -out key.pem
  stockledger checkpoint --key key.pem >checkpoint.json
  stockledger checkpoint --last`,
		Args: cobra.NoArgs,
		RunE: action(c.run),
	}
	cmd.Flags().StringVar(&c.keyFile, "key", "", "PEM `file` of the Ed25519 private key to sign with")
	cmd.Flags().BoolVar(&c.last, "last", false, "print the latest stored one instead, such as a scheduled replay's")
	cmd.MarkFlagsOneRequired("key", "last")
	c.add(cmd)
	return cmd
}

func (c *checkpointOptions) run(ctx context.Context, _ []string) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	text, err := c.find(ctx, config)
	c.endProgress()
	if err != nil {
		return failIfDamaged(err, "")
	}
	_, err = os.Stdout.Write(text)
	return err
}

func (c *checkpointOptions) find(ctx context.Context, config transfer.Config) (text []byte, err error) {
	if c.last {
		return transfer.LastCheckpoint(ctx, config)
	}
	key, err := checkpoint.ReadPrivateKey(c.keyFile)
	if err != nil {
		return nil, err
	}
	return transfer.Checkpoint(ctx, config, key)
}
