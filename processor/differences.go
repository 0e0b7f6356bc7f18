package processor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A Difference is one way in which sampled records are read differently after an upgrade.
type Difference struct {
	Change string `json:"change"`
	// Fields are those that bring it about. Upgrade.Unread keeps them as they were.
	Fields  []string `json:"fields"`
	Records int64    `json:"records"`
	// Source and Example are those of the first such record.
	Source  ledger.Source `json:"source"`
	Example string        `json:"example"`
}

// A comparison reads records by a flow's rules and by those after its upgrade.
type comparison struct {
	before, after *codec.Decoder
	// without has, for each field's name, the decoder that leaves that field unread.
	without map[string]*codec.Decoder
}

func newComparison(f *flow.Flow, rules codec.Rules) (c comparison, err error) {
	c.before, err = f.Rules().NewDecoder(f.Mapping)
	if err != nil {
		return c, err
	}
	c.after, err = rules.NewDecoder(f.Mapping)
	c.without = map[string]*codec.Decoder{}
	for field := codec.Field(0); err == nil && field < codec.FieldCount; field++ {
		fewer := rules
		fewer.Unread = append(slices.Clone(rules.Unread), field.String())
		c.without[field.String()], err = fewer.NewDecoder(f.Mapping)
	}
	return c, err
}

// A reading is a record as one decoder reads it, in a form that can be compared.
type reading struct {
	fields string
	reason ledger.Reason
	detail string
}

func read(decoder *codec.Decoder, r *kafka.Record) reading {
	var event ledger.Event
	if fault := intake.Decode(decoder, r, &event); fault != nil {
		return reading{reason: cmp.Or(fault.Reason, ledger.Reason(ledger.Ignored)), detail: fault.Detail}
	}
	return reading{fields: string(ledger.AppendFields(nil, &event, ledger.Fields))}
}

// difference takes a record as it was written, and as it is after its translation.
func (c comparison) difference(written, r *kafka.Record) (d Difference, differs bool) {
	before, after := read(c.before, written), read(c.after, r)
	if after.reason != "" && intake.IsValidOrder(c.after, r) {
		return Difference{Change: "rejected now, and would be orders, which take stock", Fields: []string{}}, true
	}
	if before == after || before.reason != "" && after.reason != "" {
		return d, false
	}
	d.Fields = []string{}
	var causes []string
	for field := range codec.FieldCount {
		if read(c.without[field.String()], r) != after {
			d.Fields = append(d.Fields, field.String())
			causes = append(causes, describeCause(field))
		}
	}
	cause := cmp.Or(strings.Join(causes, ", "), "their schemas, or as a change stream")
	switch {
	case before.reason != "":
		d.Change = "rejected now, and would be events by " + cause
	case after.reason != "":
		d.Change = fmt.Sprintf("events now, and would be rejected as %s for %s", after.reason, cause)
	default:
		d.Change = "would gain a value from " + cause
	}
	return d, true
}

func describeCause(field codec.Field) string {
	switch {
	case field == codec.Origin:
		return "the new field origin (or a CloudEvent's source)"
	case field.Declared().Since > ledger.Format1:
		return "the new field " + field.String()
	}
	return "another spelling of " + field.String()
}

// compare reads the latest records of each input partition by the flow's rules and by others.
func (report *UpgradeReport) compare(ctx context.Context, f *flow.Flow, rules codec.Rules, sample int64) error {
	c, err := newComparison(f, rules)
	if err != nil {
		return err
	}
	translator, err := intake.NewSampleTranslator(f.Client.Config.SchemaRegistry)
	if err != nil {
		return err
	}
	spans, err := f.Client.Spans(ctx, f.Input, kafka.Stable)
	if err != nil {
		return err
	}
	for _, span := range spans {
		span.From = max(span.From, span.To-sample)
		err := f.Client.Each(ctx, span, func(r *kafka.Record) error {
			report.Sampled++
			var translated kafka.Record
			if err := translator.Await(ctx, r, &translated); err != nil {
				return err
			}
			if d, differs := c.difference(r, &translated); differs {
				report.count(d, r)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const maxExampleBytes = 400

func (report *UpgradeReport) count(d Difference, r *kafka.Record) {
	i := slices.IndexFunc(report.Differences, func(known Difference) bool { return known.Change == d.Change })
	if i < 0 {
		i = len(report.Differences)
		d.Source = ledger.Source{Partition: r.Partition, Offset: r.Offset}
		d.Example = string(r.Value[:min(len(r.Value), maxExampleBytes)])
		report.Differences = append(report.Differences, d)
	}
	report.Differences[i].Records++
}
