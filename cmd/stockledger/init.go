package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

type initialize struct {
	kafkaFlags kafkaFlags
	setup      processor.Setup
	opening    string
	stockFile  stockFileFlags
	format     format
	dryRun     bool
	sample     int64
}

func initCommand() *cobra.Command {
	var in initialize
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create a flow, with opening stock and a starting point if taking over",
		Long:  "Create a flow: its topics, and the record that fixes how its input is read.\nAn init that was interrupted can be run again.",
		Example: `  stockledger init --partitions 12
  stockledger init --input-topic orders --field sku=item.code --field deltaQuantity=-qty --dry-run
  stockledger init --input-topic orders --opening stock.csv --start-offsets group:old-service`,
		Args: cobra.NoArgs,
		RunE: action(in.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&in.setup.InputTopic, "input-topic", "", "`topic` to read (default FLOW.events.v1)")
	flags.Int32Var(&in.setup.Partitions, "partitions", processor.DefaultPartitions, "partitions of the input topic, if it has to be created")
	addMappingFlags(flags, &in.setup.Mapping)
	flags.StringVar(&in.setup.Start, "start-offsets", "", "the first input that counts: earliest, latest, a time, group:NAME or PARTITION:OFFSET,…")
	flags.StringVar(&in.opening, "opening", "", "`file` of the stock at that point: sellerId, sku and quantity")
	in.stockFile.add(cmd, "opening-")
	flags.BoolVar(&in.dryRun, "dry-run", false, "show how the topic's latest records would be read; create nothing")
	flags.Int64Var(&in.sample, "sample", 10_000, "how many `records` of each partition a dry run reads")
	in.format.addJSON(cmd)
	in.kafkaFlags.add(cmd)
	return cmd
}

func (in *initialize) run(ctx context.Context, _ []string) (err error) {
	if in.setup.Kafka, err = in.kafkaFlags.config(); err != nil {
		return err
	}
	in.setup.Flow = in.kafkaFlags.flow
	decoder, err := codec.NewDecoder(in.setup.Mapping)
	if err == nil && (in.setup.Partitions < 1 || in.sample < 1) {
		err = errors.New("--partitions and --sample are at least 1")
	}
	if err != nil {
		return usage(err)
	}
	if in.opening != "" {
		reader, err := in.stockFile.reader()
		if err != nil {
			return err
		}
		file, err := openInput(in.opening)
		if err != nil {
			return err
		}
		defer file.close()
		in.setup.Opening = file.stock(reader)
	}
	if in.dryRun {
		return in.preview(ctx, decoder)
	}
	record, err := processor.Init(ctx, in.setup)
	if err != nil {
		return err
	}
	if in.format.json {
		return printJSON(record)
	}
	fmt.Printf("Flow %s is ready: it reads %s (%s) from offsets %v", record.Name, record.Input, count(int(record.Partitions), "partition"), record.Start)
	if record.Opening.Keys > 0 {
		fmt.Printf(", on top of the opening stock of %s", count(record.Opening.Keys, "key"))
	}
	fmt.Println(".\nNext, run `stockledger process` and `stockledger serve`.")
	return nil
}

type preview struct {
	Topic        string                  `json:"inputTopic"`
	StartOffsets []int64                 `json:"startOffsets"`
	OpeningKeys  int64                   `json:"openingKeys"`
	Records      int64                   `json:"records"`
	Events       int64                   `json:"events"`
	Rejected     map[ledger.Reason]int64 `json:"rejected"`
	Rejections   []string                `json:"rejections,omitempty"`
	Sample       []ledger.Event          `json:"sample"`
	Collisions   collisions              `json:"collisions"`
}

func (in *initialize) preview(ctx context.Context, decoder *codec.Decoder) error {
	p := preview{Topic: cmp.Or(in.setup.InputTopic, flow.Name(in.setup.Flow).DefaultInput()), Rejected: map[ledger.Reason]int64{}}
	if in.setup.Opening != nil {
		opening, err := processor.DescribeOpening(in.setup.Opening)
		if p.OpeningKeys = opening.Keys; err != nil {
			return err
		}
	}
	client, err := kafka.Connect(ctx, in.setup.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	spans, err := client.Spans(ctx, p.Topic, kafka.Stable)
	if kafka.Missing(err) {
		return fmt.Errorf("there is no topic %s to sample; without --dry-run, init would create it", p.Topic)
	} else if err != nil {
		return err
	}
	if p.StartOffsets, err = provision.StartOffsets(ctx, client, p.Topic, in.setup.Start, p.OpeningKeys > 0); err != nil {
		return err
	}
	f := &flow.Flow{Decoder: decoder}
	for _, span := range spans {
		span.From = max(span.From, span.To-in.sample)
		err := client.Each(ctx, span, func(r *kafka.Record) error {
			p.read(f, r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if in.format.json {
		return printJSON(p)
	}
	return p.print()
}

func (p *preview) read(f *flow.Flow, r *kafka.Record) {
	p.Records++
	where := func() string { return fmt.Sprintf("partition %d offset %d", r.Partition, r.Offset) }
	event, fault := intake.Decode(f, r)
	if fault != nil {
		if p.Rejected[fault.Reason]++; len(p.Rejections) < maxExamples {
			p.Rejections = append(p.Rejections, fmt.Sprintf("%s: %s: %s, in %.200q", where(), fault.Reason, fault.Detail, r.Value))
		}
		return
	}
	if p.Events++; len(p.Sample) < maxExamples {
		p.Sample = append(p.Sample, event)
	}
	p.Collisions.add(&event, where)
}

func (p *preview) print() error {
	fmt.Printf("Of the latest %s in %s, %d would be read as events and %d rejected.\n", count(p.Records, "record"), p.Topic, p.Events, p.Records-p.Events)
	if err := printSample(p.Sample); err != nil {
		return err
	}
	for _, rejection := range p.Rejections {
		fmt.Println("  " + safe(rejection))
	}
	p.Collisions.print()
	fmt.Printf("The flow would start at offsets %v, with the opening stock of %s. Nothing was created.\n", p.StartOffsets, count(p.OpeningKeys, "key"))
	return nil
}
