package files

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A Header is a table's row of column names, and says which column each field is read from.
type Header struct {
	delimiter byte
	names     []string
	// line and lastLine differ if a name is wrapped.
	line, lastLine int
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

// firstColumn returns -1 for a field that is read from none.
func (h *Header) firstColumn(f codec.Field) int {
	if columns := h.Columns(f); len(columns) > 0 {
		return columns[0]
	}
	return -1
}

// repeatedIn recognises the header again, as on a later page or in files that were joined.
func (h *Header) repeatedIn(cells []string) bool {
	for f := range codec.FieldCount {
		for _, column := range h.Columns(f) {
			if !strings.EqualFold(cellAt(cells, column), cleanCell(h.names[column])) {
				return false
			}
		}
	}
	return h.found > 0
}

type fieldColumn struct {
	field  codec.Field
	column int
}

var (
	laterJSON = regexp.MustCompile(`\n\s*[{\[]\s*[{"]`)
	linedUp   = regexp.MustCompile(`\S  +\S`)
)

// bestHeader takes the first line that, with one of the usual delimiters, names
// the most of the wanted columns. Whatever is above it is a title.
func (r *Reader) bestHeader(lines []string) Header {
	best := Header{found: -1}
	for i := range min(len(lines), 100) {
		for _, delimiter := range []byte(",;\t|") {
			records := recordReader{ahead: lines[i:], line: i, shape: &shape{delimiter: delimiter}}
			rec, err := records.next()
			if err != nil || len(cleanCells(nil, rec.cells)) == 0 {
				continue
			}
			h := r.match(Header{delimiter: delimiter, names: rec.cells, line: rec.line, lastLine: records.line})
			winsTie := h.found == best.found && len(best.missing) > 0 && h.likeness() > best.likeness()
			if h.found > best.found || winsTie {
				best = h
			}
		}
		if best.found > 0 && len(best.missing) == 0 {
			break
		}
	}
	return best
}

// likeness counts the cells that could be names, since they start with a letter.
func (h *Header) likeness() (count int) {
	for _, name := range h.names {
		if first, _ := utf8.DecodeRuneInString(fold(name)); unicode.IsLetter(first) {
			count++
		}
	}
	return count
}

func (r *Reader) findHeader(lines []string) (Header, error) {
	best := r.bestHeader(lines)
	switch {
	case len(best.missing) > 0 && laterJSON.MatchString(strings.Join(lines, "")):
		return best, errors.New(
			"there is JSON further down, but the first line is not JSON: remove what is above it")
	case best.found < 0:
		return best, errors.New("there is no header row")
	case len(best.missing) > 0:
		return best, r.explainMissingColumn(best, lines)
	case r.decoder.HasEach():
		return best, errors.New("--each is for JSON, and this is a table")
	case best.unfiltered != "":
		return best, fmt.Errorf("no column %q for --where among %.400s", best.unfiltered, fmt.Sprintf("%q", best.names))
	case best.twice != "":
		return best, fmt.Errorf("line %d has more than one column %q: rename all but one", best.line, best.twice)
	}
	return best, r.refuseLookalikes(&best)
}

func (r *Reader) explainMissingColumn(h Header, lines []string) error {
	for _, c := range h.tooNew {
		if c.field.Operation() != nil && slices.ContainsFunc(h.missing, isOperation) {
			return fmt.Errorf("line %d: the column %w", h.line, codec.NeedsUpgrade(c.field))
		}
	}
	if len(h.names) == 1 && linedUp.MatchString(h.names[0]) {
		return fmt.Errorf("line %d has no comma, semicolon, tab or | between its columns: export the file with one, "+
			"as with sqlcmd -W -s,", h.line)
	}
	f := h.missing[0]
	advice := fmt.Sprintf("name its column with --field %[1]s=COLUMN, or give a constant with --set %[1]s=VALUE", f)
	switch {
	case f == codec.EventID:
		advice = "name its column with --field eventId=COLUMN, or use --derive-ids"
	case isOperation(f) && !r.decoder.IsMapped(f):
		advice += "; for a stocktake, use --field countedQuantity=COLUMN"
	}
	names := fmt.Sprintf("%q", cleanCells(nil, h.names))
	return fmt.Errorf("no column %q among %.400s (line %d): %s%s",
		r.decoder.Source(f), names, h.line, advice, r.suggestForTable(&h, lines))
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
