package files

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A header is a candidate for a table's first row.
type header struct {
	delimiter rune
	names     []string
	line      int
	start     int // its offset in the file
	// columns holds each field's column, or -1.
	columns []int
	found   int
	missing []codec.Field
	twice   string
	// tooNew has the columns of fields that only a later format reads.
	tooNew []fieldColumn
}

type fieldColumn struct {
	field  codec.Field
	column int
}

var laterJSON = regexp.MustCompile(`\n\s*[{\[]\s*[{"]`)

func newTable(text io.Reader, delimiter rune) *csv.Reader {
	table := csv.NewReader(text)
	table.Comma, table.FieldsPerRecord, table.LazyQuotes, table.ReuseRecord = delimiter, -1, true, true
	table.TrimLeadingSpace = delimiter != '\t'
	return table
}

// findHeader takes the first line that, with one of the usual delimiters, names
// the most of the wanted columns. Whatever is above it is a title.
func (r *Reader) findHeader(head []byte) (header, error) {
	best, start, line := header{found: -1}, 0, 0
	for text := range bytes.Lines(head) {
		line++
		for _, delimiter := range ",;\t|" {
			names, err := newTable(bytes.NewReader(text), delimiter).Read()
			if err != nil {
				continue
			}
			h := r.match(header{delimiter: delimiter, names: names, line: line, start: start})
			widerTie := h.found == best.found && len(best.missing) > 0 && len(names) > len(best.names)
			if h.found > best.found || widerTie {
				best = h
			}
		}
		start += len(text)
		if best.found > 0 && len(best.missing) == 0 || line == 100 {
			break
		}
	}
	switch {
	case len(best.missing) > 0 && laterJSON.Match(head):
		return best, errors.New(
			"there is JSON further down, but the first line is not JSON: remove what is above it")
	case best.found < 0:
		return best, errors.New("there is no header row")
	case len(best.missing) > 0:
		return best, r.explainMissingColumn(best)
	case best.twice != "":
		return best, fmt.Errorf("line %d has more than one column %q: rename all but one", best.line, best.twice)
	}
	return best, nil
}

func (r *Reader) explainMissingColumn(h header) error {
	for _, c := range h.tooNew {
		if c.field.Operation() != nil && slices.ContainsFunc(h.missing, isOperation) {
			return fmt.Errorf("line %d: the column %w", h.line, codec.NeedsUpgrade(c.field))
		}
	}
	f := h.missing[0]
	advice := fmt.Sprintf("name its column with --field %[1]s=COLUMN, or give a constant with --set %[1]s=VALUE", f)
	switch {
	case f == codec.EventID:
		advice = "name its column with --field eventId=COLUMN, or use --derive-ids"
	case isOperation(f) && !r.decoder.IsMapped(f):
		advice += "; for a stocktake, use --field countedQuantity=COLUMN"
	}
	names := fmt.Sprintf("%q", h.names)
	return fmt.Errorf("no column %q among %.400s (line %d): %s", r.decoder.Source(f), names, h.line, advice)
}

func isOperation(f codec.Field) bool { return f.Operation() != nil }

func (r *Reader) match(h header) header {
	h.columns = slices.Repeat([]int{-1}, int(codec.FieldCount))
	hasOperation := false
	for f := range codec.FieldCount {
		hasOperation = hasOperation || isOperation(f) && r.decoder.IsMapped(f)
		source := r.decoder.Source(f)
		matches := columnsNamed(h.names, source, strings.TrimSpace)
		if len(matches) == 0 {
			matches = columnsNamed(h.names, source, fold)
		}
		if len(matches) == 0 {
			if source != "" && r.needsColumn(f) {
				h.missing = append(h.missing, f)
			}
			continue
		}
		h.columns[f] = matches[0]
		h.found++
		hasOperation = hasOperation || isOperation(f)
		if len(matches) > 1 {
			h.twice = source
		}
	}
	if hasOperation { // one operation's column is enough
		h.missing = slices.DeleteFunc(h.missing, func(f codec.Field) bool {
			return isOperation(f) && !r.decoder.IsMapped(f)
		})
	}
	for column, name := range h.names {
		if f, isTooNew := r.decoder.TooNew(fold(name)); isTooNew {
			h.tooNew = append(h.tooNew, fieldColumn{field: f, column: column})
		}
	}
	return h
}

func (r *Reader) needsColumn(f codec.Field) bool {
	switch {
	case r.decoder.IsMapped(f):
		return true
	case f == codec.EventID:
		return !r.mapping.DeriveIDs
	}
	return f.Declared().Required || f.Operation() == ledger.Operations[0]
}

func columnsNamed(names []string, want string, normal func(string) string) (columns []int) {
	for i, name := range names {
		if normal(name) == normal(want) && normal(want) != "" {
			columns = append(columns, i)
		}
	}
	return columns
}

// fold makes "Seller ID", "seller_id" and "sellerId" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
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
		if !row(line, nil, raw, h.check(cells)) {
			return errStopped
		}
	}
}

// fill puts a row's cells in raw, with their text in buf, which it returns.
func (h *header) fill(raw *codec.Raw, cells []string, buf []byte) []byte {
	raw.Reset()
	for f, column := range h.columns {
		if column < 0 {
			continue
		}
		start := len(buf)
		if column < len(cells) {
			buf = append(buf, cells[column]...)
		}
		raw.Set(codec.Field(f), codec.Value{Type: jx.String, Bytes: buf[start:len(buf):len(buf)]})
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
func (h *header) repeatedIn(cells []string) bool {
	for _, column := range h.columns {
		if column < 0 {
			continue
		}
		if column >= len(cells) || strings.TrimPrefix(cells[column], "\ufeff") != strings.TrimSpace(h.names[column]) {
			return false
		}
	}
	return true
}

func (h *header) check(cells []string) *codec.Fault {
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
