package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

const (
	maxBadRowsShown = 20
	sendBatch       = 8192
)

type send struct {
	kafkaFlags            kafkaFlags
	mapping               codec.Mapping
	spelling              files.Spelling
	format                format
	topic                 string
	dryRun, wait, skipBad bool

	reader *files.Reader
	inputs []*input
	bytes  int64
	report sendReport
}

type sendReport struct {
	Events     int64       `json:"events"`
	BadRows    int64       `json:"badRows"`
	Errors     []string    `json:"errors,omitempty"`
	Sent       int64       `json:"sent"`
	Processed  bool        `json:"processed"`
	Collisions *collisions `json:"collisions,omitempty"`
	// Sample is the first events as they were read, in a dry run.
	Sample []ledger.Event `json:"sample,omitempty"`
}

func sendCommand() *cobra.Command {
	var s send
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Produce events from CSV, TSV or JSON files, or - for standard input",
		Long:  "Produce events from CSV, TSV, JSON Lines or JSON array files, or - for standard input.\nIf any row is bad, nothing is sent. Sending a file again changes nothing.",
		Example: `  stockledger send events.jsonl --wait
  stockledger send sales.csv --derive-ids --set sellerId=shop --field sku=StockCode \
    --field deltaQuantity=-Quantity --field eventTime=InvoiceDate --dry-run`,
		Args: cobra.MinimumNArgs(1),
		RunE: action(s.run),
	}
	flags := cmd.Flags()
	addMappingFlags(flags, &s.mapping)
	flags.StringVar(&s.spelling.DateOrder, "date-order", "", "the file's `order`, dmy, mdy or ymd, if a date such as 03/04/2026 is ambiguous")
	choices(cmd, "date-order", "dmy", "mdy", "ymd")
	addDecimalFlag(cmd, &s.spelling)
	flags.BoolVar(&s.dryRun, "dry-run", false, "check the files and look for id collisions; send nothing")
	flags.BoolVar(&s.wait, "wait", false, "return only when the processors have dealt with every event")
	flags.BoolVar(&s.skipBad, "skip-bad-rows", false, "send the good rows even if some are bad")
	flags.StringVar(&s.topic, "input-topic", "", "`topic` to write, if the flow does not exist yet (default FLOW.events.v1)")
	s.format.addJSON(cmd)
	s.kafkaFlags.add(cmd)
	return cmd
}

func (s *send) run(ctx context.Context, names []string) error {
	config, err := s.kafkaFlags.config()
	if err != nil {
		return err
	}
	if s.reader, err = files.NewReader(s.mapping, s.spelling); err != nil {
		return usage(err)
	}
	for _, name := range names {
		in, err := openInput(name)
		if err != nil {
			return err
		}
		defer in.close()
		s.inputs, s.bytes = append(s.inputs, in), s.bytes+in.size
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	if s.report.BadRows > 0 && !s.skipBad {
		err = fmt.Errorf("%s, so nothing was sent; mend the file, or send the rest with --skip-bad-rows", count(s.report.BadRows, "row is bad", "rows are bad"))
	} else if !s.dryRun {
		if err := s.produce(ctx, config); err != nil {
			return fmt.Errorf("%w\nIt is safe to send the same files again", err)
		}
	}
	return cmp.Or(s.print(err == nil), err)
}

// rows visits every row of every file, showing progress.
func (s *send) rows(ctx context.Context, step string, ids bool, visit func(in *input, row *files.Row) error) error {
	bar := newBar(s.bytes, step, progressbar.OptionShowBytes(true))
	defer bar.Close()
	for _, in := range s.inputs {
		err := in.read(func(file io.Reader) error {
			for row, err := range s.reader.Events(in.name, io.TeeReader(file, bar), ids) {
				if err = cmp.Or(err, ctx.Err()); err == nil {
					err = visit(in, &row)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *send) check(ctx context.Context) error {
	r := &s.report
	if s.dryRun {
		r.Collisions = new(collisions)
	}
	return s.rows(ctx, "checking", s.dryRun, func(in *input, row *files.Row) error {
		if row.Bad != nil {
			if r.BadRows++; r.BadRows <= maxBadRowsShown {
				r.Errors = append(r.Errors, row.Bad.Error())
			}
			return nil
		}
		if r.Events++; !s.dryRun {
			return nil
		}
		if r.Collisions.add(&row.Event, func() string { return fmt.Sprintf("%s:%d", in.name, row.Line) }); len(r.Sample) < maxExamples {
			r.Sample = append(r.Sample, row.Event)
		}
		return nil
	})
}

func (s *send) produce(ctx context.Context, config cluster.Config) error {
	client, err := kafka.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer client.Close()
	f, err := s.target(ctx, client)
	if err != nil {
		return err
	}
	sender, err := intake.NewSender(config, f.Input, f.Partitions)
	if err != nil {
		return err
	}
	defer sender.Close()
	// One batch is in flight while the next is read.
	events, inFlight := make([]ledger.Event, 0, sendBatch), func() error { return nil }
	flush := func() error {
		previous := inFlight
		inFlight = sender.Start(ctx, events)
		s.report.Sent, events = s.report.Sent+int64(len(events)), events[:0]
		return previous()
	}
	err = s.rows(ctx, "sending", true, func(_ *input, row *files.Row) error {
		if row.Bad != nil && !s.skipBad {
			return fmt.Errorf("the file changed while it was being sent: %w", row.Bad)
		} else if row.Bad != nil {
			return nil
		}
		if events = append(events, row.Event); len(events) < sendBatch {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err = cmp.Or(err, inFlight()); err != nil || !s.wait {
		return err
	}
	return s.await(ctx, f)
}

// target returns the flow or, before there is one, just its topic.
func (s *send) target(ctx context.Context, client *kafka.Client) (*flow.Flow, error) {
	name := flow.Name(s.kafkaFlags.flow)
	f, err := flow.Load(ctx, client, name)
	if err == nil && cmp.Or(s.topic, f.Input) != f.Input {
		err = fmt.Errorf("flow %s reads %s, not %s", name, f.Input, s.topic)
	}
	if !errors.Is(err, flow.ErrNoFlow) {
		return f, err
	}
	topic, topicErr := client.Topic(ctx, cmp.Or(s.topic, name.DefaultInput()))
	if kafka.Missing(topicErr) || s.wait {
		return nil, err
	}
	return &flow.Flow{Record: flow.Record{Input: topic.Name, Partitions: topic.Partitions}}, topicErr
}

func (s *send) await(ctx context.Context, f *flow.Flow) error {
	bar := newBar(s.report.Sent, "processing")
	defer bar.Close()
	last, moved := int64(0), time.Now()
	err := progress.Await(ctx, f, func(left int64) {
		if _ = bar.Set64(max(0, s.report.Sent-left-1)); left != last {
			last, moved = left, time.Now()
		} else if time.Since(moved) > 15*time.Second {
			note("Kafka has the events, but no processor is making progress; is one running? Still waiting.")
			moved = time.Now().Add(time.Minute)
		}
	}, f.Input, f.Name.Loop())
	s.report.Processed = err == nil
	return err
}

func (s *send) print(ok bool) error {
	r := &s.report
	for _, bad := range r.Errors {
		note("%s", bad)
	}
	if more := r.BadRows - int64(len(r.Errors)); more > 0 {
		note("…and %s", count(more, "more bad row"))
	}
	switch {
	case s.format.json:
		return printJSON(r)
	case s.dryRun:
		fmt.Printf("Read %s and %s; nothing was sent.\n", count(r.Events, "event"), count(r.BadRows, "bad row"))
		if err := printSample(r.Sample); err != nil {
			return err
		}
		r.Collisions.print()
	case ok && r.Processed:
		fmt.Printf("Sent %s, and the processors have dealt with them.\n", count(r.Sent, "event"))
	case ok:
		fmt.Printf("Sent %s.\n", count(r.Sent, "event"))
	}
	return nil
}

func printSample(events []ledger.Event) error {
	type event = ledger.Event
	_, err := printList(format{}, []column[event]{
		textColumn("eventId", func(e event) string { return e.EventID }),
		textColumn("sellerId", func(e event) string { return e.SellerID }),
		textColumn("sku", func(e event) string { return e.SKU }),
		numberColumn("deltaQuantity", func(e event) int64 { return e.DeltaQuantity }),
		timeColumn("eventTime", func(e event) time.Time { return e.EventTime }),
		textColumn("reference", func(e event) string { return e.Reference }),
	}, all(events))
	return err
}
