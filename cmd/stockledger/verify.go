package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/transfer"
)

type verifyOptions struct {
	transferFlags
	format                  format
	verify                  transfer.Verify
	checkpointFile, keyFile string
}

func verifyCommand() *cobra.Command {
	var v verifyOptions
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that a history adds up, and begins with what a checkpoint has signed",
		Long: `Check that a flow's history adds up, or that of an export, which needs no Kafka. With a
checkpoint, also check that no entry before it was changed, removed or added.

Exit status: 0 verified, 1 error, 4 not verified.`,
		Example: `  stockledger verify --export /backups/inventory
  stockledger verify --export /backups/inventory --checkpoint checkpoint.json --public-key public.pem`,
		Args: cobra.NoArgs,
		RunE: action(v.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&v.verify.ExportDir, "export", "", "check the export in this `folder`, instead of the flow")
	flags.StringVar(&v.checkpointFile, "checkpoint", "", "`file` of a checkpoint that the history must begin with")
	flags.StringVar(&v.keyFile, "public-key", "", "PEM `file` of the Ed25519 public key that has signed it")
	cmd.MarkFlagsRequiredTogether("checkpoint", "public-key")
	refuseEmpty(cmd, "export", "checkpoint", "public-key")
	v.format.addJSON(cmd)
	v.add(cmd)
	return cmd
}

func (v *verifyOptions) run(ctx context.Context, _ []string) (err error) {
	v.verify.Config, err = v.config()
	if err == nil && v.checkpointFile != "" {
		err = v.readCheckpoint()
	}
	if err != nil {
		return err
	}
	verdict, err := v.verify.Run(ctx)
	v.endProgress()
	if err != nil {
		return err
	}
	if v.format.json {
		err = printJSON(os.Stdout, verdict)
	} else {
		printVerdict(verdict)
	}
	if !verdict.Verified {
		return &failure{status: exitFailed, err: err}
	}
	return err
}

func (v *verifyOptions) readCheckpoint() (err error) {
	v.verify.PublicKey, err = checkpoint.ReadPublicKey(v.keyFile)
	if err != nil {
		return err
	}
	file, err := os.Open(v.checkpointFile)
	if err != nil {
		return err
	}
	defer file.Close()
	v.verify.Checkpoint, err = checkpoint.Read(file)
	if err != nil {
		return &failure{status: exitFailed, err: fmt.Errorf("%s: %w", v.checkpointFile, err)}
	}
	return nil
}

func printVerdict(v transfer.Verdict) {
	if !v.Verified {
		fmt.Println("NOT VERIFIED")
		for _, fault := range v.Faults {
			fmt.Println("  " + safe(fault))
		}
		return
	}
	counts := describeCounts(transfer.Counts{Entries: v.Entries, Orders: v.Orders})
	fmt.Printf("VERIFIED  The history of flow %s adds up: %s.\n", safe(string(v.Flow)), counts)
	printStrays(v.Strays)
	for _, seller := range v.Erased {
		fmt.Printf("A seller has been erased. The SHA-256 of its id is %s.\n", safe(seller.SHA256))
	}
	if v.Checkpoint == nil {
		fmt.Println("No checkpoint was given, so a history that was rewritten to add up would pass too.")
		return
	}
	printCompared(v.Checkpoint)
}

func printCompared(c *transfer.Compared) {
	signed := describeCounts(transfer.Counts{Entries: c.Entries, Orders: c.Orders})
	fmt.Printf("It begins with the %s that were signed at %s.\n", signed, c.TakenAt.Format(time.RFC3339))
	if c.ErasedEntries > 0 {
		fmt.Printf("The checkpoint also has %s of erased sellers.\n", countEntries(c.ErasedEntries))
	}
	if c.PartlyComparedOrders > 0 {
		records := countAs(c.PartlyComparedOrders, "more record", "more records")
		fmt.Printf("An erasure has changed some orders. Of %s, only orderId, seq and state were compared.\n", records)
	}
}
