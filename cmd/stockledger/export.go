package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/transfer"
)

type exportOptions struct {
	transferFlags
	format format
	export transfer.Export
}

func exportCommand() *cobra.Command {
	var e exportOptions
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Copy the ledger to a folder of compressed files, beside live traffic",
		Long: `Copy the ledger to a folder of compressed files, beside live traffic. Run again, it adds
only what is new. It is safe to kill.

It also reads the topics that MirrorMaker 2 has copied. If the cluster has several
copies of the flow, name one as in --flow east.inventory.`,
		Example: `  stockledger export /backups/inventory
  stockledger export rescued --from-data-dir /var/lib/stockledger
  stockledger export without-acme --exclude-seller acme`,
		Args: cobra.ExactArgs(1),
		RunE: action(e.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&e.export.FromDataDir, "from-data-dir", "",
		"read a stopped server's data `folder` instead of Kafka")
	flags.StringArrayVar(&e.export.ExcludeSellers, "exclude-seller", nil, "leave out this `seller`; may be repeated")
	flags.BoolVar(&e.export.AcceptLoss, "accept-loss", false, "export what is left of a history that has lost its end")
	cmd.MarkFlagsMutuallyExclusive("from-data-dir", "accept-loss")
	flags.StringVar(&e.export.CacheDir, "cache-dir", "",
		"`folder` for what spares the next run a reading of the export (default: in the user's cache)")
	refuseEmpty(cmd, "from-data-dir")
	e.format.addJSON(cmd)
	e.add(cmd)
	e.kafkaFlags.registry.add(cmd.Flags())
	return cmd
}

func (e *exportOptions) run(ctx context.Context, args []string) (err error) {
	if slices.Contains(e.export.ExcludeSellers, "") {
		return usage(errors.New("--exclude-seller needs a seller's id"))
	}
	e.export.MirrorPrefix, e.kafkaFlags.flow = splitMirrorPrefix(e.kafkaFlags.flow)
	e.export.Config, err = e.config()
	if err != nil {
		return err
	}
	e.export.Dir = args[0]
	if e.export.CacheDir == "" {
		e.export.CacheDir = transfer.DefaultCacheDir()
	}
	exported, err := e.export.Run(ctx)
	e.endProgress()
	if err != nil {
		return err
	}
	for _, topic := range exported.MissingTopics {
		note(fmt.Sprintf("The topic %s is missing, so nothing of it was exported.", topic))
	}
	if e.format.json {
		return printJSON(os.Stdout, exported)
	}
	printExported(exported, args[0])
	return nil
}

var sourceNames = map[string]string{
	transfer.FromFlow:    "flow",
	transfer.FromRemains: "what is left of flow",
	transfer.FromMirror:  "the mirror of flow",
	transfer.FromFolder:  "a server's copy of flow",
}

func printExported(e transfer.Exported, dir string) {
	fmt.Printf("Exported %s from %s %s.\n", describeCounts(e.Added), sourceNames[e.Source], e.Flow)
	total := countEntries(e.Total.Entries)
	fmt.Printf("After run %d, %s has %s in %s.\n", e.Run, safe(dir), total, humanize.Bytes(uint64(e.Bytes)))
	if e.Pending > 0 {
		fmt.Printf("It also has %s that may not be decided yet.\n", countPending(e.Pending))
	}
	if e.ErasedEntries > 0 {
		fmt.Printf("Left out %s of erased sellers.\n", countEntries(e.ErasedEntries))
	}
	printStrays(e.Strays)
	if e.HeldBack > 0 {
		const heldBack = "Held back %s, which follow a part of an order that this source lacks.\n"
		fmt.Printf(heldBack, count(e.HeldBack, "record"))
	}
}
