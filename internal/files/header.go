package files

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A Header is a table's row of column names, and says which column each field is read from.
type Header struct {
	delimiter rune
	names     []string
	line      int
	start     int // its offset in the file
	// columns holds each field's column, or -1.
	columns []int
	// operands holds the column of each of the decoder's operands, or -1.
	operands []fieldColumn
	// unfiltered is the source of a condition that no column has.
	unfiltered string
	found      int
	missing    []codec.Field
	twice      string
	// tooNew has the columns of fields that only a later format reads.
	tooNew []fieldColumn
}

// Names returns the columns' names, as they are written.
func (h *Header) Names() []string { return h.names }

// Columns returns the columns that a field is read from: none, one or, if it is joined, several.
func (h *Header) Columns(f codec.Field) []int {
	if h.columns[f] >= 0 {
		return h.columns[f : f+1]
	}
	var columns []int
	for _, operand := range h.operands {
		if operand.field == f && operand.column >= 0 {
			columns = append(columns, operand.column)
		}
	}
	return columns
}

type fieldColumn struct {
	field  codec.Field
	column int
}

var laterJSON = regexp.MustCompile(`\n\s*[{\[]\s*[{"]`)

// findHeader takes the first line that, with one of the usual delimiters, names
// the most of the wanted columns. Whatever is above it is a title.
func (r *Reader) findHeader(head []byte) (Header, error) {
	best, start, line := Header{found: -1}, 0, 0
	for text := range bytes.Lines(head) {
		line++
		for _, delimiter := range ",;\t|" {
			names, err := newTable(bytes.NewReader(text), delimiter).Read()
			if err != nil {
				continue
			}
			h := r.match(Header{delimiter: delimiter, names: names, line: line, start: start})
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
	case r.decoder.HasEach():
		return best, errors.New("--each is for JSON, and this is a table")
	case best.unfiltered != "":
		return best, fmt.Errorf("no column %q for --where among %.400s", best.unfiltered, fmt.Sprintf("%q", best.names))
	case best.twice != "":
		return best, fmt.Errorf("line %d has more than one column %q: rename all but one", best.line, best.twice)
	}
	return best, nil
}

func (r *Reader) explainMissingColumn(h Header) error {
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

func (r *Reader) match(h Header) Header {
	h.columns = slices.Repeat([]int{-1}, int(codec.FieldCount))
	h.matchOperands(r.decoder.Operands())
	hasOperation := false
	for f := range codec.FieldCount {
		hasOperation = hasOperation || isOperation(f) && r.decoder.IsMapped(f)
		source := r.decoder.Source(f)
		matches := columnsNamed(h.names, source, strings.TrimSpace)
		if len(matches) == 0 && h.hasOperandsOf(f) {
			h.found++
			continue
		}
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

func (h *Header) matchOperands(operands []codec.Operand) {
	for _, operand := range operands {
		matches := columnsNamed(h.names, operand.Source, strings.TrimSpace)
		if len(matches) == 0 {
			matches = columnsNamed(h.names, operand.Source, fold)
		}
		switch {
		case len(matches) > 1:
			h.twice = operand.Source
		case len(matches) == 0 && operand.Field == codec.NoField:
			h.unfiltered = operand.Source
		}
		h.operands = append(h.operands, fieldColumn{field: operand.Field, column: append(matches, -1)[0]})
	}
}

// hasOperandsOf reports whether a field is joined or scaled, and the header has all that it is made of.
func (h *Header) hasOperandsOf(f codec.Field) bool {
	isOfField := func(c fieldColumn) bool { return c.field == f }
	return slices.ContainsFunc(h.operands, isOfField) && !slices.Contains(h.operands, fieldColumn{field: f, column: -1})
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
