package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/crosscheck"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/outcomes"
	"github.com/stockledger/stockledger/ledger"
)

// A sendReport is what `send` found in its files, and what it did with them.
type sendReport struct {
	Events int64 `json:"events"`
	// Orders counts orders and actions on them.
	Orders int64 `json:"orders,omitempty"`
	rowTally
	// Repeats counts the events that are alike an earlier row with their id.
	Repeats   int64 `json:"repeats"`
	Sent      int64 `json:"sent"`
	Processed bool  `json:"processed"`
	// With --wait, either the outcomes are set, or OutcomesUnknown says why not.
	*sendOutcomes
	OutcomesUnknown string `json:"outcomesUnknown,omitempty"`
	// UnreadFields are in the files, and too new for the flow's format.
	UnreadFields []string `json:"unreadFields,omitempty"`
	// Collisions has the repeats again, and counts the rows that are bad because of another row.
	Collisions collisions `json:"collisions"`
	// Files and Sample, which is the first events as they were read, are set in a dry run.
	Files  []fileRead     `json:"files,omitempty"`
	Sample []ledger.Event `json:"sample,omitempty"`

	wasSent bool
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
	return column[ledger.Event]{Name: f.Name, Text: text, IsNumber: true}
}

func (r *sendReport) addRow(file int, fileName string, row *files.Row) {
	if !r.add(file, fileName, row) {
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
}

// addFindings makes bad rows of the events that the checks across rows refuse.
func (r *sendReport) addFindings(found crosscheck.Findings) {
	r.Events -= found.Refused
	r.BadRows += found.Refused
	for _, refusal := range found.Refusals {
		r.explain(badRow{file: refusal.File, line: refusal.Line, problem: refusal.Problem, advice: refusal.Advice})
	}
	r.Repeats = found.Repeats
	examples := found.RepeatExamples[:min(len(found.RepeatExamples), maxExamples)]
	r.Collisions = collisions{Repeats: found.Repeats, Conflicts: found.Refused, Examples: examples}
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
	if r.Ignored+r.LeftOut > 0 {
		fmt.Fprint(w, r.unused())
	}
	for i, file := range r.Files {
		if i > 0 && file.isReadLike(r.Files[i-1]) {
			fmt.Fprintf(w, "%s is read alike.\n", safe(file.File))
			continue
		}
		if err := printFieldsRead(w, file.File, file.Fields); err != nil {
			return err
		}
	}
	if err := printEvents(w, r.Sample); err != nil {
		return err
	}
	if r.Repeats+r.Collisions.Conflicts == 0 {
		r.Collisions.print(w)
	}
	r.printRepeats(w)
	return nil
}

func printFieldsRead(w io.Writer, fileName string, fields []files.FieldRead) error {
	fmt.Fprintf(w, "The fields of %s:\n", safe(fileName))
	t := newTable(w)
	for _, f := range fields {
		t.row("  "+f.Field, "from "+f.From)
	}
	return t.Flush()
}

func (r *sendReport) printRepeats(w io.Writer) {
	if r.Repeats == 0 {
		return
	}
	fmt.Fprintf(w, "%s of an earlier row with the same id and cells, which counts once.\n",
		countAs(r.Repeats, "row is a duplicate", "rows are duplicates"))
	for _, example := range r.Collisions.Examples {
		fmt.Fprintln(w, "  "+safe(example))
	}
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
	fmt.Fprint(w, r.unused())
	r.printRepeats(w)
}
