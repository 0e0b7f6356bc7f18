package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/outcomes"
	"github.com/stockledger/stockledger/ledger"
)

const maxBadRowsShown = 20

// A sendReport is what `send` found in its files, and what it did with them.
type sendReport struct {
	Events int64 `json:"events"`
	// Orders counts orders and actions on them.
	Orders    int64    `json:"orders,omitempty"`
	BadRows   int64    `json:"badRows"`
	Errors    []string `json:"errors,omitempty"`
	Sent      int64    `json:"sent"`
	Processed bool     `json:"processed"`
	// With --wait, either the outcomes are set, or OutcomesUnknown says why not.
	*sendOutcomes
	OutcomesUnknown string `json:"outcomesUnknown,omitempty"`
	// UnreadFields are in the files, and too new for the flow's format.
	UnreadFields []string `json:"unreadFields,omitempty"`
	// Collisions is set only in a dry run.
	Collisions *collisions `json:"collisions,omitempty"`
	// Sample is the first events as they were read, in a dry run.
	Sample []ledger.Event `json:"sample,omitempty"`
}

// sendOutcomes are those of the events and orders that were sent.
type sendOutcomes struct {
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
	// Rejections are the first.
	Rejections []rejectedRow `json:"rejections,omitempty"`
}

type rejectedRow struct {
	File   string        `json:"file"`
	Line   int           `json:"line"`
	Reason ledger.Reason `json:"reason"`
	Detail string        `json:"detail"`
}

func newSendOutcomes(summary outcomes.Summary, inputs []*input) *sendOutcomes {
	o := &sendOutcomes{Accepted: summary.Accepted, Duplicates: summary.Duplicates, Rejected: summary.Rejected}
	for _, r := range summary.Rejections {
		row := rejectedRow{File: inputs[r.File].name, Line: r.Line, Reason: r.Reason, Detail: r.Detail}
		o.Rejections = append(o.Rejections, row)
	}
	return o
}

// printEvents prints a table with the first format's fields, and those later ones that some event has.
func printEvents(w io.Writer, events []ledger.Event) error {
	var columns []column[ledger.Event]
	for _, f := range ledger.Fields {
		isUsed := slices.ContainsFunc(events, func(e ledger.Event) bool { return f.IsSet(&e) })
		if isUsed || f.Since == ledger.Format1 {
			columns = append(columns, fieldColumn(f))
		}
	}
	return printTable(w, columns, events)
}

func fieldColumn(f *ledger.Field) column[ledger.Event] {
	switch {
	case f.Text != nil:
		return textColumn(f.Name, func(e ledger.Event) string { return *f.Text(&e) })
	case f.Time != nil:
		return timeColumn(f.Name, func(e ledger.Event) time.Time { return *f.Time(&e) })
	}
	text := func(e ledger.Event) string {
		if !f.IsSet(&e) || !slices.Contains(ledger.OperationOf(&e).Fields(), f) {
			return ""
		}
		return strconv.FormatInt(f.GetNumber(&e), 10)
	}
	return column[ledger.Event]{name: f.Name, text: text, isNumber: true}
}

// addRow counts one row. In a dry run it also samples the row and looks for collisions.
func (r *sendReport) addRow(fileName string, row *files.Row) {
	if row.Bad != nil {
		r.BadRows++
		if len(r.Errors) < maxBadRowsShown {
			r.Errors = append(r.Errors, row.Bad.Error())
		}
		return
	}
	if row.Order != nil {
		r.Orders++
		return
	}
	r.Events++
	for _, f := range row.TooNew {
		if !slices.Contains(r.UnreadFields, f.String()) {
			r.UnreadFields = append(r.UnreadFields, f.String())
		}
	}
	if r.Collisions == nil {
		return
	}
	r.Collisions.add(&row.Event, func() string { return fmt.Sprintf("%s:%d", fileName, row.Line) })
	if len(r.Sample) < maxExamples {
		r.Sample = append(r.Sample, row.Event)
	}
}

func (r *sendReport) noteBadRows() {
	for _, bad := range r.Errors {
		note(bad)
	}
	if more := r.BadRows - int64(len(r.Errors)); more > 0 {
		note("…and " + count(more, "more bad row"))
	}
}

func (r *sendReport) noteUnreadFields() {
	for _, name := range r.UnreadFields {
		const text = "The flow has format 1, so %[1]s is not read: it would be after `stockledger upgrade`. " +
			"If it is unrelated, add --field %[1]s="
		note(fmt.Sprintf(text, name))
	}
}

func (r *sendReport) noteRejections() {
	if r.OutcomesUnknown != "" {
		note("It is not known whether any was rejected: " + r.OutcomesUnknown)
	}
	if r.sendOutcomes == nil {
		return
	}
	for _, row := range r.Rejections {
		note(fmt.Sprintf("%s:%d: %s: %s", row.File, row.Line, row.Reason, row.Detail))
	}
	if more := r.Rejected - int64(len(r.Rejections)); more > 0 {
		note("…and " + count(more, "more rejection") + "; `stockledger rejections` lists them")
	}
}

// contents puts the good rows into words.
func (r *sendReport) contents() string {
	switch {
	case r.Orders == 0:
		return count(r.Events, "event")
	case r.Events == 0:
		return count(r.Orders, "order request")
	}
	return count(r.Events, "event") + ", " + count(r.Orders, "order request")
}

func (r *sendReport) printDryRun(w io.Writer) error {
	fmt.Fprintf(w, "Read %s and %s; nothing was sent.\n", r.contents(), count(r.BadRows, "bad row"))
	if err := printEvents(w, r.Sample); err != nil {
		return err
	}
	r.Collisions.print(w)
	return nil
}

func (r *sendReport) printSent(w io.Writer) {
	switch {
	case r.sendOutcomes != nil:
		fmt.Fprintf(w, "Sent %s: %s, %s, %s.\n", r.contents(), countAs(r.Accepted, "accepted", "accepted"),
			count(r.Duplicates, "duplicate"), countAs(r.Rejected, "rejected", "rejected"))
	case r.Processed:
		fmt.Fprintf(w, "Sent %s, and the processors have dealt with them.\n", r.contents())
	default:
		fmt.Fprintf(w, "Sent %s.\n", r.contents())
	}
}
