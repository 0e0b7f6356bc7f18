package files

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// Source returns the column or the path that a field is looked for in, or "" if there is none.
func (r *Reader) Source(f codec.Field) string { return r.decoder.Source(f) }

// Format is the format that the reader reads by.
func (r *Reader) Format() ledger.Format { return r.decoder.Format() }

// A Reading learns from a file's rows which fields are read. A table's header says so, and JSON has to be seen.
type Reading struct {
	header *Header
	// found has a bit for each field that some event of a JSON file has.
	found uint64
	// derivesIDs says that some event has no id.
	derivesIDs bool
}

// Add takes in one of the file's rows.
func (reading *Reading) Add(row *Row) {
	reading.derivesIDs = reading.derivesIDs || row.IsEvent() && row.Event.EventID == ""
	if row.Header != nil {
		reading.header = row.Header
		return
	}
	if !row.IsEvent() {
		return
	}
	for _, declared := range ledger.OperationOf(&row.Event).Fields() {
		if declared.IsSet(&row.Event) {
			reading.found |= 1 << codec.FieldOf(declared)
		}
	}
}

// A FieldRead says where a field comes from.
type FieldRead struct {
	Field string `json:"field"`
	From  string `json:"from"`
}

// FieldsRead lists every field that a file's events get.
func (r *Reader) FieldsRead(reading *Reading) (fields []FieldRead) {
	for f := range codec.FieldCount {
		from := r.describeSource(reading, f)
		switch {
		case r.isStock && (f == codec.EventID || f == codec.EventTime):
			continue
		case f == codec.EventID && reading.derivesIDs && from != "":
			from += ", or else the other fields"
		case f == codec.EventID && reading.derivesIDs:
			from = "the other fields, by --derive-ids"
		}
		if from != "" {
			fields = append(fields, FieldRead{Field: r.names.Replace(f.String()), From: from})
		}
	}
	return fields
}

// describeSource gives "" for a field that is not read.
func (r *Reader) describeSource(reading *Reading, f codec.Field) string {
	if constant, isConstant := r.mapping.Set[f.String()]; isConstant {
		return fmt.Sprintf("the constant %q", constant)
	}
	mapped := r.mapping.Fields[f.String()]
	switch {
	case reading.header != nil:
		return describeColumns(reading.header, f, mapped)
	case reading.found&(1<<f) == 0:
		return ""
	case mapped != "":
		return fmt.Sprintf("the JSON's %q", mapped)
	}
	return "the JSON"
}

// describeColumns adds the mapping's own words if they negate, scale or join.
func describeColumns(h *Header, f codec.Field, mapped string) string {
	var columns []string
	isPlain := mapped == ""
	for _, column := range h.Columns(f) {
		name := strings.TrimSpace(h.Names()[column])
		isPlain = isPlain || strings.EqualFold(name, mapped)
		columns = append(columns, "column "+strconv.Quote(name))
	}
	if len(columns) == 0 || isPlain {
		return strings.Join(columns, " and ")
	}
	return strings.Join(columns, " and ") + ", as " + mapped
}
