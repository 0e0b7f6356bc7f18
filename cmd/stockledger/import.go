package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/internal/transfer"
)

type importOptions struct {
	transferFlags
	format format
	job    transfer.Import
	until  string
}

func importCommand() *cobra.Command {
	var i importOptions
	cmd := &cobra.Command{
		Use:   "import DIR",
		Short: "Make a new flow from an export, on any cluster and with any partition count",
		Long: `Make a new flow from an export. Every id, seq, outcome and open hold is kept, and
nothing is decided again. The flow cannot be run until it is whole. If the import is
stopped, run it again.

Exit status: 0 done, 1 error, 4 the export is damaged.`,
		Example: `  stockledger import /backups/inventory --brokers other-1:9092 --partitions 12
  stockledger import /backups/inventory --flow inventory2 --partial
  stockledger import /backups/inventory --flow march --until 2026-03-31T23:59:59Z`,
		Args: cobra.ExactArgs(1),
		RunE: action(i.run),
	}
	flags := cmd.Flags()
	flags.Int32Var(&i.job.Partitions, "partitions", 0,
		"the new flow's partition count (default: that of the input topic if it exists, or else the export's)")
	flags.StringVar(&i.job.InputTopic, "input-topic", "", "the `topic` that it reads (default FLOW.events.v1)")
	flags.StringVar(&i.job.Start, "start-offsets", "",
		"read the input from this `start`: earliest, latest, a time, group:NAME or PARTITION:OFFSET,…")
	flags.StringVar(&i.until, "until", "", "restore the ledger as it was at this `time`: a date, or RFC 3339")
	flags.BoolVar(&i.job.Partial, "partial", false, "leave the flow closed, for a later import to finish")
	flags.BoolVar(&i.job.AcceptLoss, "accept-loss", false,
		"finish a partial import although the old flow was running when it was last exported")
	cmd.MarkFlagsMutuallyExclusive("until", "partial")
	refuseEmpty(cmd, "input-topic", "start-offsets", "until")
	i.format.addJSON(cmd)
	i.add(cmd)
	return cmd
}

func (i *importOptions) run(ctx context.Context, args []string) (err error) {
	if i.job.Partitions < 0 {
		return usage(errors.New("a flow needs at least one partition"))
	}
	i.job.Until, err = timetext.Until(i.until)
	if err != nil {
		return usage(err)
	}
	i.job.Dir, i.job.Until = args[0], i.job.Until.UTC()
	i.job.Config, err = i.config()
	if err != nil {
		return err
	}
	imported, err := i.job.Run(ctx)
	i.endProgress()
	if err != nil {
		return failIfDamaged(err, "the export is damaged: ")
	}
	if i.format.json {
		return printJSON(os.Stdout, imported)
	}
	printImported(imported)
	return nil
}

func printImported(i transfer.Imported) {
	fmt.Printf("Imported %s into flow %s.\n", describeCounts(i.Added), i.Flow)
	if i.Pending > 0 {
		fmt.Printf("Handed on %s to be decided.\n", countPending(i.Pending))
	}
	has := fmt.Sprintf("It has %s in %s", countEntries(i.Total.Entries), count(int(i.Partitions), "partition"))
	if !i.Finished {
		fmt.Printf("%s, and stays closed until an import without --partial.\n", has)
		return
	}
	fmt.Printf("%s, reads %s, and can be run.\n", has, i.InputTopic)
	for _, text := range i.Notes {
		note(text)
	}
}
