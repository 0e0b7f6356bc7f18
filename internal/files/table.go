package files

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
)

// A table is one reading of a delimited file.
type table struct {
	reader  *Reader
	header  *Header
	shape   shape
	totals  totals
	checked []checkedColumn
	// zones is nil unless a column gives each row's time zone.
	zones *zoneColumn
	// titles tell the lines above the header when they come again on a later page.
	titles []string

	// These are reused from row to row.
	raw   *codec.Raw
	cells []string
	buf   []byte
}

func (r *Reader) readTable(text *bufio.Reader, head []byte, row rawRow) error {
	lines := wholeLines(head)
	h, err := r.findHeader(lines)
	if err != nil {
		return err
	}
	t := r.newTable(&h, lines)
	for i, line := range lines[:h.line-1] {
		if !t.readTitle(i+1, withoutEnds(line), row) {
			return errStopped
		}
	}
	if _, err := text.Discard(len(strings.Join(lines[:h.lastLine], ""))); err != nil {
		return err
	}
	records := recordReader{text: text, line: h.lastLine, shape: &t.shape}
	for {
		rec, err := records.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", records.line, err)
		}
		if err := t.readRecord(&rec, row); err != nil {
			return err
		}
	}
}

// wholeLines returns the lines of a file's head, with their ends.
func wholeLines(head []byte) []string {
	lines := slices.Collect(strings.Lines(string(head)))
	if len(head) == headBytes && !strings.HasSuffix(lines[len(lines)-1], "\n") {
		return lines[:len(lines)-1]
	}
	return lines
}

func (r *Reader) newTable(h *Header, lines []string) *table {
	t := &table{reader: r, header: h, shape: h.shape(), zones: r.findZoneColumn(h), raw: codec.NewRaw()}
	sample := h.sample(lines)
	t.shape.learn(sample)
	t.totals = newTotals(h)
	t.checked = r.checkedColumns(h, sample)
	return t
}

// sample returns the first rows under a header, without the lines that are plainly not data.
func (h *Header) sample(lines []string) (sample []record) {
	const size = 200
	s := h.shape()
	records := recordReader{ahead: lines[h.lastLine:], line: h.lastLine, shape: &s}
	for len(sample) < size {
		rec, err := records.next()
		if err != nil {
			break
		}
		filled := cleanCells(nil, rec.cells)
		isNote := len(filled) == 0 || len(filled) == 1 && s.usedWidth > 1
		if !isNote && !rec.hasUnpairedQuote && !isRule(rec.text) && !h.repeatedIn(filled) {
			rec.cells = slices.Clone(rec.cells)
			sample = append(sample, rec)
		}
	}
	return sample
}

// readTitle takes a line above the header. It reports one that could be data, as after a sort that moved the header.
func (t *table) readTitle(number int, line string, row rawRow) (more bool) {
	if t.shape.hasWidthAlone(line) && t.shape.looksLikeData(line) {
		return row(Source{Line: number, Header: t.header}, nil, leftOut("a row above the header"))
	}
	if title := titleOf(line); title != "" {
		t.titles = append(t.titles, title)
	}
	return true
}

func (t *table) readRecord(rec *record, row rawRow) error {
	t.cells = cleanCells(t.cells[:0], rec.cells)
	if len(t.cells) == 0 || isRule(rec.text) {
		return nil
	}
	// Data has a number for its quantity, so only the other rows pay for a closer look.
	quantity := parseQuantity(cellAt(t.cells, t.shape.quantityColumn), t.reader.spelling)
	var fault *codec.Fault
	if math.IsNaN(quantity) {
		if t.isAnotherHeader() {
			const problem = "line %d is a header with other columns than line %d: put each table in a file of its own"
			return fmt.Errorf(problem, rec.line, t.header.line)
		}
		if t.header.repeatedIn(t.cells) {
			return nil
		}
		fault = t.checkFurniture(rec)
	}
	if fault == nil {
		fault = t.readFields(rec, quantity)
	}
	if !row(Source{Line: rec.line, Header: t.header, Cells: t.cells}, t.raw, fault) {
		return errStopped
	}
	return nil
}

// isAnotherHeader reports whether the row has the names of the columns that are read, but in other places.
func (t *table) isAnotherHeader() bool {
	hasMoved := false
	for _, column := range t.shape.readColumns {
		isName := func(cell string) bool { return strings.EqualFold(cell, cleanCell(t.header.names[column])) }
		if !slices.ContainsFunc(t.cells, isName) {
			return false
		}
		hasMoved = hasMoved || !isName(cellAt(t.cells, column))
	}
	return hasMoved
}

// readFields puts a row's fields in t.raw.
func (t *table) readFields(rec *record, quantity float64) *codec.Fault {
	misshapen := t.shape.check(rec, t.cells)
	// Totals often stop at their last number, so they need not have the shape.
	var totals *codec.Fault
	if misshapen == nil || len(rec.cells) < t.shape.width && !rec.hasUnpairedQuote {
		totals = t.totals.check(rec.cells, quantity)
	}
	if misshapen != nil {
		return cmp.Or(totals, misshapen)
	}
	damage := t.readCheckedCells(rec)
	t.buf = t.header.fill(t.raw, t.cells, t.buf[:0])
	if fault := cmp.Or(t.reader.decoder.Assemble(t.raw), totals, damage); fault != nil || t.zones == nil {
		return fault
	}
	return t.zones.apply(t.raw, t.cells)
}

// readCheckedCells leaves each cell's value in t.cells, and returns the first damage.
func (t *table) readCheckedCells(rec *record) (first *codec.Fault) {
	for i := range t.checked {
		c := &t.checked[i]
		cell := cellAt(t.cells, c.column)
		if cell == "" || !startsMarkOrNull[cell[0]] && (!c.isText || !mayBeDamaged(cell)) {
			continue
		}
		value, fault := c.read(cell, rec.cells[c.column])
		t.cells[c.column], first = value, cmp.Or(first, fault)
	}
	return first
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
