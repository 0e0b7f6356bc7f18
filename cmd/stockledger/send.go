package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/crosscheck"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

type sendOptions struct {
	kafkaFlags kafkaFlags
	mapping    codec.Mapping
	spelling   files.Spelling
	format     format
	topic      string
	dryRun     bool
	wait       bool
	skipBad    bool

	reader     *files.Reader
	checker    *crosscheck.Checker
	inputs     []*input
	totalBytes int64
	report     sendReport
}

func sendCommand() *cobra.Command {
	var s sendOptions
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Produce events from CSV, TSV or JSON files, or - for standard input",
		Long: "Produce events from CSV, TSV, JSON Lines or JSON array files, or - for standard input.\n" +
			"A JSON file may hold orders too.\n" +
			"If any row is bad, or has the id of another row that it differs from, nothing is sent.\n" +
			"Sending a file again changes nothing.",
		Example: `  stockledger send events.jsonl --wait
  stockledger send sales.csv --derive-ids --set sellerId=shop --field sku=StockCode \
    --field deltaQuantity=-Quantity --field eventTime=InvoiceDate --dry-run
  stockledger send stocktake.csv --derive-ids --set sellerId=shop --field locationId=Warehouse \
    --field countedQuantity=Counted --set eventTime=2026-03-04T18:00:00Z --wait`,
		Args: cobra.MinimumNArgs(1),
		RunE: action(s.run),
	}
	flags := cmd.Flags()
	addMappingFlags(flags, &s.mapping)
	flags.StringVar(&s.spelling.DateOrder, "date-order", "",
		"the file's `order`, dmy, mdy or ymd, if a date such as 03/04/2026 is ambiguous")
	choices(cmd, "date-order", "dmy", "mdy", "ymd")
	addDecimalFlag(cmd, &s.spelling)
	flags.BoolVar(&s.dryRun, "dry-run", false, "check the files and show how they are read; send nothing")
	flags.BoolVar(&s.wait, "wait", false, "wait for every outcome and count them; exit 5 if any is a rejection")
	flags.BoolVar(&s.skipBad, "skip-bad-rows", false, "send the good rows even if some are bad")
	flags.StringVar(&s.topic, "input-topic", "",
		"`topic` to write, if the flow does not exist yet (default FLOW.events.v1)")
	s.format.addJSON(cmd)
	s.kafkaFlags.add(cmd)
	return cmd
}

func (s *sendOptions) run(ctx context.Context, names []string) error {
	config, err := s.kafkaFlags.config()
	if err != nil {
		return err
	}
	s.reader, err = files.NewReader(s.mapping, codec.LatestRules, s.spelling)
	if err != nil {
		return usage(err)
	}
	for _, name := range names {
		in, err := openInput(name)
		if err != nil {
			return err
		}
		defer in.close()
		s.inputs = append(s.inputs, in)
		s.totalBytes += in.size
	}
	if s.dryRun {
		return s.checkAndSend(ctx, nil)
	}
	conn, err := kafka.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	target, err := s.findTarget(ctx, conn)
	if err != nil {
		return err
	}
	// The flow's format says which spellings of a field are read, and so which ids are derived.
	s.reader, err = files.NewReader(s.mapping, target.Rules(), s.spelling)
	if err != nil {
		return err
	}
	return s.checkAndSend(ctx, target)
}

// checkAndSend checks every row before it sends any. A dry run has no target.
func (s *sendOptions) checkAndSend(ctx context.Context, target *flow.Flow) error {
	var names []string
	for _, in := range s.inputs {
		names = append(names, in.name)
	}
	s.checker = crosscheck.New(s.reader, names)
	defer s.checker.Close()
	if err := s.checkRows(ctx); err != nil {
		return err
	}
	refusal := s.report.checkSomeMatched(s.mapping, s.report.Events+s.report.Orders, "")
	if s.report.BadRows > 0 && !s.skipBad {
		refusal = s.report.refuseBadRows("nothing was sent", "send")
	}
	if refusal != nil {
		return cmp.Or(s.printReport(), refusal)
	}
	if !s.dryRun {
		if err := s.produce(ctx, target); err != nil {
			return fmt.Errorf("%w\nIt is safe to send the same files again", err)
		}
		s.report.wasSent = true
	}
	if err := s.printReport(); err != nil {
		return err
	}
	if s.report.sendOutcomes != nil && s.report.Rejected > 0 {
		return &failure{status: exitRejected}
	}
	return nil
}

// readRows reads all the files once. The step labels the progress bar.
func (s *sendOptions) readRows(ctx context.Context, step string, visit crosscheck.Visitor) error {
	bar := newProgressBar(s.totalBytes, step, progressbar.OptionShowBytes(true))
	defer bar.Close()
	for file, in := range s.inputs {
		err := in.readRows(s.reader, bar, func(row *files.Row) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return visit(file, row)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sendOptions) printReport() error {
	s.report.noteRows()
	s.report.noteUnreadFields()
	s.report.noteRejections()
	switch {
	case s.format.json:
		return printJSON(os.Stdout, s.report)
	case s.dryRun:
		return s.report.printDryRun(os.Stdout)
	case s.report.wasSent:
		s.report.printSent(os.Stdout)
	default:
		s.report.printRepeats(os.Stdout)
	}
	return nil
}
