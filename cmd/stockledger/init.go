package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

type initOptions struct {
	flags      *pflag.FlagSet
	kafkaFlags kafkaFlags
	setup      processor.Setup
	opening    string
	openingAt  string
	stockFile  stockFileFlags
	format     format
	dryRun     bool
	sample     int64
}

func initCommand() *cobra.Command {
	var in initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create a flow, with opening stock and a starting point if taking over",
		Long: "Create a flow: its topics, and the record that fixes how its input is read.\n" +
			"An init that was interrupted can be run again. On a flow that exists, init needs no flags\n" +
			"and makes a missing stock, rejected, evidence or loop topic anew.",
		Example: `  stockledger init --partitions 12
  stockledger init --input-topic orders --field sku=item.code --field deltaQuantity=-qty --dry-run
  stockledger init --input-topic orders --opening stock.csv --start-offsets group:old-service`,
		Args: cobra.NoArgs,
		RunE: action(in.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&in.setup.InputTopic, "input-topic", "", "`topic` to read (default FLOW.events.v1)")
	in.flags = flags
	flags.Int32Var(&in.setup.Partitions, "partitions", 0,
		fmt.Sprintf("partitions of the flow (default: its input's, or else %d)", processor.DefaultPartitions))
	flags.Var((*retention)(&in.setup.RejectionRetention), "rejection-retention",
		"keep rejections for a `duration` such as 168h, or forever (default 720h, which is 30 days)")
	addMappingFlags(flags, &in.setup.Mapping)
	flags.StringVar(&in.setup.Start, "start-offsets", "",
		"the first input that counts: earliest, latest, a time, group:NAME or PARTITION:OFFSET,…")
	flags.StringVar(&in.opening, "opening", "",
		"`file` of the stock at that point: sellerId, sku, quantity and perhaps locationId")
	flags.StringVar(&in.openingAt, "opening-at", "", "the `time` of that stock, for --as-of and reports (default now)")
	in.stockFile.add(cmd, "opening-")
	flags.BoolVar(&in.dryRun, "dry-run", false,
		"show how the opening stock and the topic's latest records would be read; create nothing")
	flags.Int64Var(&in.sample, "sample", 10_000, "how many `records` of each partition a dry run reads")
	in.format.addJSON(cmd)
	in.kafkaFlags.addForInput(cmd)
	return cmd
}

func (in *initOptions) run(ctx context.Context, _ []string) (err error) {
	in.setup.Kafka, err = in.kafkaFlags.config()
	if err != nil {
		return err
	}
	in.setup.Flow = in.kafkaFlags.flow
	if _, err := codec.NewDecoder(in.setup.Mapping); err != nil {
		return usage(err)
	}
	if in.flags.Changed("partitions") && in.setup.Partitions < 1 || in.sample < 1 {
		return usage(errors.New("--partitions and --sample are at least 1"))
	}
	in.setup.OpeningAt, err = in.openingTime()
	if err != nil {
		return usage(err)
	}
	var opening *stockFile
	if in.opening != "" {
		// These rules leave names as they are written. Init spells them, once it knows the flow.
		rules := codec.Rules{Format: ledger.LatestFormat, Upgraded: true}
		opening, err = openStockFile(in.opening, &in.stockFile, rules, func(string) bool { return true })
		if err != nil {
			return err
		}
		defer opening.close()
		in.setup.OpeningByLocation = opening.stock
	}
	if in.dryRun {
		return in.showPreview(ctx, opening)
	}
	if opening != nil {
		if err := opening.checkAsOpening(); err != nil {
			return err
		}
		opening.noteUnused()
	}
	record, err := in.initWithProgress(ctx)
	if !in.format.json {
		printRemadeTopics(os.Stdout, record)
	}
	if err != nil {
		return err
	}
	if in.format.json {
		return printJSON(os.Stdout, record)
	}
	printNewFlow(os.Stdout, record)
	return nil
}

// openingTime reads --opening-at as an event's time is read, in the flow's time zone.
func (in *initOptions) openingTime() (time.Time, error) {
	if in.openingAt == "" {
		return time.Time{}, nil
	}
	if in.opening == "" {
		return time.Time{}, errors.New("--opening-at dates the stock in --opening, so it needs that too")
	}
	zone, err := time.LoadLocation(in.setup.Mapping.Timezone)
	if err != nil {
		return time.Time{}, err
	}
	at, err := codec.ParseTime([]byte(in.openingAt), zone)
	if err != nil {
		return at, fmt.Errorf("--opening-at %.60q %w", in.openingAt, err)
	}
	return at, nil
}

// initWithProgress shows a bar only if there are ids from before the starting point to read.
func (in *initOptions) initWithProgress(ctx context.Context) (processor.Flow, error) {
	var bar *progressbar.ProgressBar
	in.setup.Progress = func(done, total int64) {
		if bar == nil {
			bar = newProgressBar(total, "reading earlier ids")
		}
		_ = bar.Set64(done)
	}
	record, err := processor.Init(ctx, in.setup)
	if bar != nil {
		_ = bar.Close()
	}
	return record, err
}

func printNewFlow(w io.Writer, record processor.Flow) {
	fmt.Fprintf(w, "Flow %s is ready: it reads %s (%s) from offsets %v",
		record.Name, record.Input, count(int(record.Partitions), "partition"), record.Start)
	if record.Opening.Keys > 0 {
		fmt.Fprintf(w, ", on top of the opening stock of %s", count(record.Opening.Keys, "key"))
	}
	fmt.Fprintf(w, ".\nCopies: %s.\n", record.Copies)
	for _, shortfall := range record.Copies.Shortfalls {
		fmt.Fprintf(w, "Warning: %s.\n", shortfall)
	}
	if len(record.RemadeTopics) == 0 {
		fmt.Fprintln(w, "Next, run `stockledger process` and `stockledger serve`.")
	}
}

func printRemadeTopics(w io.Writer, record processor.Flow) {
	name := flow.Name(record.Name)
	next := map[string]string{
		name.Stock(): "Next, run `stockledger replay --publish`, which writes every key's record.",
		name.Rejected(): "To bring back the rejections that the input still holds, rewind: " +
			"see docs/runbook.md#a-topic-is-missing.",
		name.Evidence(): "Past reports, and the records of lost input and of what was set aside, are gone. " +
			"Next, run `stockledger replay`.",
		name.Loop(): "Next, start any processor that has stopped. Processors read the input again by themselves.",
	}
	for _, topic := range record.RemadeTopics {
		fmt.Fprintf(w, "Made %s anew. %s\n", topic, next[topic])
	}
}

// retention is a flag that takes a duration or the word forever.
type retention time.Duration

func (r *retention) String() string { return "" }
func (r *retention) Type() string   { return "duration" }

func (r *retention) Set(text string) error {
	if text == "forever" {
		*r = retention(processor.ForEver)
		return nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < time.Minute {
		return errors.New("give a duration of at least 1m, such as 168h, or the word forever")
	}
	*r = retention(duration)
	return nil
}
