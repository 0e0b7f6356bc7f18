package files

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func newTable(text io.Reader, delimiter rune) *csv.Reader {
	table := csv.NewReader(text)
	table.Comma, table.FieldsPerRecord, table.LazyQuotes, table.ReuseRecord = delimiter, -1, true, true
	table.TrimLeadingSpace = delimiter != '\t'
	return table
}

func (r *Reader) readTable(text *bufio.Reader, head []byte, row rawRow) error {
	h, err := r.findHeader(head)
	if err != nil {
		return err
	}
	if _, err := text.Discard(h.start); err != nil {
		return err
	}
	source := &rowLimiter{Reader: text}
	table := newTable(source, h.delimiter)
	raw := codec.NewRaw()
	var buf []byte
	for line := h.line; ; source.rowStart = table.InputOffset() {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("after line %d: %w", line, err)
		}
		line, _ = table.FieldPos(0)
		line += h.line - 1
		for i := range cells {
			cells[i] = cleanCell(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) == 0 || source.rowStart == 0 || h.repeatedIn(cells) {
			continue
		}
		buf = h.fill(raw, cells, buf[:0])
		fault := cmp.Or(h.check(cells), r.decoder.Assemble(raw))
		if !row(Source{Line: line, Header: &h, Cells: cells}, raw, fault) {
			return errStopped
		}
	}
}

// fill puts a row's cells in raw, with their text in buf, which it returns.
func (h *Header) fill(raw *codec.Raw, cells []string, buf []byte) []byte {
	raw.Reset()
	valueIn := func(column int) codec.Value {
		start := len(buf)
		if column < len(cells) {
			buf = append(buf, cells[column]...)
		}
		return codec.Value{Type: jx.String, Bytes: buf[start:len(buf):len(buf)]}
	}
	for f, column := range h.columns {
		if column >= 0 {
			raw.Set(codec.Field(f), valueIn(column))
		}
	}
	for i, operand := range h.operands {
		if operand.column >= 0 {
			raw.SetOperand(i, valueIn(operand.column))
		}
	}
	for _, c := range h.tooNew {
		if c.column < len(cells) && cells[c.column] != "" {
			raw.TooNew = append(raw.TooNew, c.field)
		}
	}
	return buf
}

// cleanCell drops padding, and the ="…" that keeps a spreadsheet's text as text.
func cleanCell(cell string) string {
	cell = strings.TrimSpace(strings.TrimSuffix(cell, "\x1a"))
	if len(cell) >= 3 && cell[:2] == `="` && cell[len(cell)-1] == '"' {
		return cell[2 : len(cell)-1]
	}
	return cell
}

// repeatedIn recognises the header again, as in files that were joined.
func (h *Header) repeatedIn(cells []string) bool {
	for f := range codec.FieldCount {
		for _, column := range h.Columns(f) {
			name := strings.TrimSpace(h.names[column])
			if column >= len(cells) || strings.TrimPrefix(cells[column], "\ufeff") != name {
				return false
			}
		}
	}
	return true
}

func (h *Header) check(cells []string) *codec.Fault {
	swallowsRows := func(cell string) bool {
		_, rest, multiline := strings.Cut(cell, "\n")
		return multiline && strings.Count(rest, string(h.delimiter)) >= len(h.names)-1
	}
	switch {
	case slices.ContainsFunc(cells, swallowsRows):
		return ledger.Faultf(ledger.Malformed, "a quote opens here and takes in the rows that follow: close it")
	case len(cells) > len(h.names):
		const detail = "the row has %d cells and the header %d: put quotes around a value that holds %q"
		return ledger.Faultf(ledger.Malformed, detail, len(cells), len(h.names), h.delimiter)
	}
	return nil
}
