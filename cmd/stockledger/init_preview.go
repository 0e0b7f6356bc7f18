package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

// A preview is the report of `init --dry-run`.
type preview struct {
	Topic        string                  `json:"inputTopic"`
	StartOffsets []int64                 `json:"startOffsets"`
	OpeningKeys  int64                   `json:"openingKeys"`
	Records      int64                   `json:"records"`
	Events       int64                   `json:"events"`
	Ignored      int64                   `json:"ignored"`
	Rejected     map[ledger.Reason]int64 `json:"rejected"`
	Rejections   []string                `json:"rejections,omitempty"`
	Sample       []ledger.Event          `json:"sample"`
	Collisions   collisions              `json:"collisions"`
	FlowExists   bool                    `json:"flowExists"`
	// MissingTopics are those of a flow that exists which init would make anew.
	MissingTopics []string `json:"missingTopics,omitempty"`
	// Opening is the file of opening stock, as it is read.
	Opening *stockFile `json:"opening,omitempty"`
	// InputMissing says that there is no input topic yet.
	InputMissing bool `json:"inputMissing,omitempty"`

	hasConditions bool
}

func (in *initOptions) showPreview(ctx context.Context, opening *stockFile) error {
	if opening != nil {
		if err := in.previewOpening(opening); err != nil {
			return err
		}
	}
	plan, err := processor.PlanInit(ctx, in.setup)
	if err != nil {
		return err
	}
	planned := plan.Flow
	decoder, err := plan.Rules.NewDecoder(planned.Mapping)
	if err != nil {
		return err
	}
	p := &preview{
		Topic: planned.Input, StartOffsets: planned.Start, OpeningKeys: planned.Opening.Keys,
		FlowExists: plan.Exists, MissingTopics: planned.RemadeTopics, Rejected: map[ledger.Reason]int64{},
		Opening: opening,
	}
	err = in.sampleTopic(ctx, decoder, p)
	p.InputMissing = errors.Is(err, errNoInputTopic) && opening != nil
	if err != nil && !p.InputMissing {
		return err
	}
	if in.format.json {
		return printJSON(os.Stdout, p)
	}
	return p.print(os.Stdout)
}

// previewOpening needs no broker, and shows the file even if it has bad rows.
func (in *initOptions) previewOpening(opening *stockFile) error {
	if err := opening.takeSample(); err != nil {
		return err
	}
	refusal := opening.checkAsOpening()
	switch {
	case !in.format.json:
		return cmp.Or(opening.print(os.Stdout), refusal)
	case refusal != nil:
		return cmp.Or(printJSON(os.Stdout, map[string]*stockFile{"opening": opening}), refusal)
	}
	return nil
}

var errNoInputTopic = errors.New("there is no topic")

// sampleTopic adds the latest records of each partition to a preview.
func (in *initOptions) sampleTopic(ctx context.Context, decoder *codec.Decoder, p *preview) error {
	conn, err := kafka.Connect(ctx, in.setup.Kafka)
	if err != nil {
		return err
	}
	defer conn.Close()
	spans, err := conn.Spans(ctx, p.Topic, kafka.Stable)
	if kafka.Missing(err) {
		return fmt.Errorf("%w %s to sample; without --dry-run, init would create it", errNoInputTopic, p.Topic)
	}
	if err != nil {
		return err
	}
	var translator *intake.Translator
	if decoder.Format().ReadsSchemas() {
		translator, err = intake.NewSampleTranslator(in.setup.Kafka.SchemaRegistry)
	}
	if err != nil {
		return err
	}
	for _, span := range spans {
		span.From = max(span.From, span.To-in.sample)
		err := conn.Each(ctx, span, func(fetched *kafka.Record) error {
			var record kafka.Record
			if err := translator.Await(ctx, fetched, &record); err != nil {
				return err
			}
			p.add(decoder, &record)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *preview) add(decoder *codec.Decoder, record *kafka.Record) {
	p.Records++
	p.hasConditions = decoder.HasConditions()
	var event ledger.Event
	for fault := range intake.Events(decoder, record, &event) {
		p.addEvent(record, &event, fault)
	}
}

func (p *preview) addEvent(record *kafka.Record, event *ledger.Event, fault *ledger.Fault) {
	where := func() string { return fmt.Sprintf("partition %d offset %d", record.Partition, record.Offset) }
	switch {
	case fault == codec.Ignored:
		p.Ignored++
	case fault != nil:
		p.Rejected[fault.Reason]++
		if len(p.Rejections) < maxExamples {
			example := fmt.Sprintf("%s: %s: %s, in %.200q", where(), fault.Reason, fault.Detail, record.Value)
			p.Rejections = append(p.Rejections, example)
		}
	default:
		p.Events++
		if len(p.Sample) < maxExamples {
			p.Sample = append(p.Sample, *event)
		}
		p.Collisions.add(event, where)
	}
}

func (p *preview) print(w io.Writer) error {
	if p.InputMissing {
		fmt.Fprintf(w, "There is no topic %s yet, and init would create it.\n", p.Topic)
		fmt.Fprintf(w, "%s. Nothing was created.\n", p.outcome())
		return nil
	}
	var rejected int64
	for _, n := range p.Rejected {
		rejected += n
	}
	fmt.Fprintf(w, "Of the latest %s in %s, %d would be read as events and %d rejected.\n",
		count(p.Records, "record"), p.Topic, p.Events, rejected)
	if p.Ignored > 0 || p.hasConditions {
		fmt.Fprintf(w, "The mapping would ignore %d.\n", p.Ignored)
	}
	if err := printEvents(w, p.Sample); err != nil {
		return err
	}
	for _, rejection := range p.Rejections {
		fmt.Fprintln(w, "  "+safe(rejection))
	}
	p.Collisions.print(w)
	fmt.Fprintf(w, "%s. Nothing was created.\n", p.outcome())
	return nil
}

// outcome says what the same init would do without --dry-run.
func (p *preview) outcome() string {
	switch {
	case len(p.MissingTopics) > 0:
		return "The flow exists already, and init would make anew " + strings.Join(p.MissingTopics, ", ")
	case p.FlowExists:
		return "The flow exists already, and would keep its starting point and its mapping"
	}
	return fmt.Sprintf("The flow would start at offsets %v, with the opening stock of %s",
		p.StartOffsets, count(p.OpeningKeys, "key"))
}
