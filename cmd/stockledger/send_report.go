package main

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

const maxBadRowsShown = 20

// A sendReport is what `send` found in its files, and what it did with them.
type sendReport struct {
	Events    int64    `json:"events"`
	BadRows   int64    `json:"badRows"`
	Errors    []string `json:"errors,omitempty"`
	Sent      int64    `json:"sent"`
	Processed bool     `json:"processed"`
	// Collisions is set only in a dry run.
	Collisions *collisions `json:"collisions,omitempty"`
	// Sample is the first events as they were read, in a dry run.
	Sample []ledger.Event `json:"sample,omitempty"`
}

// eventColumns has one for each field of an event.
var eventColumns = func() (columns []column[ledger.Event]) {
	for _, f := range ledger.Fields {
		columns = append(columns, fieldColumn(f))
	}
	return columns
}()

func fieldColumn(f *ledger.Field) column[ledger.Event] {
	switch {
	case f.Text != nil:
		return textColumn(f.Name, func(e ledger.Event) string { return *f.Text(&e) })
	case f.Time != nil:
		return timeColumn(f.Name, func(e ledger.Event) time.Time { return *f.Time(&e) })
	}
	text := func(e ledger.Event) string {
		if !f.IsSet(&e) {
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
	r.Events++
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

func (r *sendReport) printDryRun(w io.Writer) error {
	fmt.Fprintf(w, "Read %s and %s; nothing was sent.\n", count(r.Events, "event"), count(r.BadRows, "bad row"))
	if err := printTable(w, eventColumns, r.Sample); err != nil {
		return err
	}
	r.Collisions.print(w)
	return nil
}

func (r *sendReport) printSent(w io.Writer) {
	if r.Processed {
		fmt.Fprintf(w, "Sent %s, and the processors have dealt with them.\n", count(r.Sent, "event"))
	} else {
		fmt.Fprintf(w, "Sent %s.\n", count(r.Sent, "event"))
	}
}
