package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/processor"
)

type upgradeOptions struct {
	kafkaFlags kafkaFlags
	format     format
	upgrade    processor.Upgrade
	fields     pairs
}

func upgradeCommand() *cobra.Command {
	var u upgradeOptions
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Raise a flow to this release's format, for good",
		Long: `Raise a flow to this release's format. It only shows what would be read differently
unless --execute is given. Processors and servers may be running, but replace them
all with this release first: older processors refuse the flow from then on, and an
older server's replays fail on it.`,
		Example: `  stockledger upgrade
  stockledger upgrade --field origin= --execute`,
		Args: cobra.NoArgs,
		RunE: action(u.run),
	}
	flags := cmd.Flags()
	flags.Var(&u.fields, "field",
		"keep a new field unread, or read an old one under its exact name only, as `NAME=`")
	flags.Int64Var(&u.upgrade.Sample, "sample", processor.DefaultSample,
		"how many `records` of each input partition to compare")
	flags.BoolVar(&u.upgrade.Execute, "execute", false, "raise the format")
	u.format.addJSON(cmd)
	u.kafkaFlags.addForInput(cmd)
	return cmd
}

func (u *upgradeOptions) run(ctx context.Context, _ []string) (err error) {
	u.upgrade.Kafka, err = u.kafkaFlags.config()
	if err != nil {
		return err
	}
	u.upgrade.Flow = u.kafkaFlags.flow
	for name, source := range u.fields {
		if source != "" {
			return usage(fmt.Errorf("an upgrade cannot map a field, only leave it unread: write --field %s=", name))
		}
		u.upgrade.Unread = append(u.upgrade.Unread, name)
	}
	if u.upgrade.Sample < 1 {
		return usage(errors.New("--sample is at least 1"))
	}
	if err := u.upgrade.Check(); err != nil {
		return usage(err)
	}
	report, err := u.upgrade.Run(ctx)
	if errors.Is(err, processor.ErrOldProcessor) && !u.format.json {
		printDifferences(os.Stdout, report)
	}
	if err != nil {
		return err
	}
	if u.format.json {
		return printJSON(os.Stdout, report)
	}
	printUpgrade(os.Stdout, report)
	return nil
}

func printUpgrade(w io.Writer, report processor.UpgradeReport) {
	if report.From == report.To {
		fmt.Fprintf(w, "Flow %s already has format %d.\n", report.Flow, report.To)
		return
	}
	printDifferences(w, report)
	if report.Upgraded {
		fmt.Fprintf(w, "Flow %s now has format %d. Older processors refuse it from now on.\n", report.Flow, report.To)
		return
	}
	fmt.Fprintf(w, "Nothing was changed. With --execute, flow %s goes from format %d to %d for good.\n",
		report.Flow, report.From, report.To)
	fmt.Fprintln(w, "First replace every server and scheduled replay with this release: older replays would fail.")
}

func printDifferences(w io.Writer, report processor.UpgradeReport) {
	if report.Sampled == 0 {
		fmt.Fprintln(w, "The input holds no record to compare, so it is not known what would be read differently.")
		return
	}
	sampled := count(report.Sampled, "input record")
	if len(report.Differences) == 0 {
		fmt.Fprintf(w, "Format %d reads the latest %s as format %d does.\n", report.To, sampled, report.From)
		return
	}
	fmt.Fprintf(w, "Of the latest %s, format %d reads these differently:\n\n", sampled, report.To)
	for _, d := range report.Differences {
		fmt.Fprintf(w, "  %s: %s\n", count(d.Records, "record"), d.Change)
		fmt.Fprintf(w, "    such as partition %d offset %d: %s\n", d.Source.Partition, d.Source.Offset, safe(d.Example))
		for _, field := range d.Fields {
			fmt.Fprintf(w, "    --field %s= goes on reading it as before\n", field)
		}
	}
	fmt.Fprint(w, "\nThat applies to new records only: what has been processed keeps its outcome.\n")
}
