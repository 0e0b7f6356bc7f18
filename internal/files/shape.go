package files

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A shape is how many cells a table's rows have. A row of another shape was cut short or shifted,
// so its cells may be under the wrong names.
type shape struct {
	delimiter byte
	// width is the header's number of cells, or zero while the header is looked for.
	width int
	// rowWidth is greater than width if every row ends in a delimiter that the header lacks.
	rowWidth int
	// usedWidth leaves out the columns at the end that have no name and are usually empty.
	usedWidth int
	// isRagged says that most rows leave off their empty cells at the end.
	isRagged bool
	// endsAtQuantity says that in such a file most rows end with their quantity.
	endsAtQuantity bool
	// readColumns are those that fields are read from, in order. quantityColumn is one of them, or -1.
	readColumns    []int
	quantityColumn int
}

func (h *Header) shape() shape {
	s := shape{
		delimiter: h.delimiter, width: len(h.names), rowWidth: len(h.names),
		usedWidth: len(cleanCells(nil, h.names)), quantityColumn: -1,
	}
	for f := range codec.FieldCount {
		s.readColumns = append(s.readColumns, h.Columns(f)...)
		if s.quantityColumn < 0 && isOperation(f) && f.Declared().IsNumber() {
			s.quantityColumn = h.firstColumn(f)
		}
	}
	slices.Sort(s.readColumns)
	return s
}

// learn takes the habits of the program that wrote the file from its first rows.
func (s *shape) learn(sample []record) {
	var widths, usedWidths []int
	short, endEmpty, endAtQuantity := 0, 0, 0
	for _, rec := range sample {
		used := len(cleanCells(nil, rec.cells))
		usedWidths = append(usedWidths, used)
		switch {
		case len(rec.cells) >= s.width:
			widths = append(widths, len(rec.cells))
			if used < s.usedWidth {
				endEmpty++
			}
		case used == len(rec.cells) && !rec.endsFile:
			short++
			if used == s.quantityColumn+1 {
				endAtQuantity++
			}
		}
	}
	s.isRagged = short >= 2 && 2*short > len(sample) && endEmpty == 0
	s.endsAtQuantity = s.isRagged && 2*endAtQuantity > len(sample)
	if len(widths) > 0 {
		// One row shows no habit. It may as well have shifted into a last column that was empty.
		mayHaveShifted := len(sample) == 1 && usedWidths[0] == s.width && !slices.Contains(s.readColumns, s.width-1)
		if !mayHaveShifted {
			s.rowWidth = slices.Min(widths)
		}
		slices.Sort(usedWidths)
		usual := usedWidths[(len(usedWidths)-1)/2]
		s.usedWidth = max(s.usedWidth, min(usual, s.width))
	}
}

func (s *shape) fits(cells []string) bool {
	return len(cells) == s.rowWidth || len(cells) == s.width || s.width == 0
}

// check is given a record, and its cells without the empty ones at the end.
func (s *shape) check(rec *record, filled []string) *codec.Fault {
	const (
		counts   = "the row has %d cells and the header %d: "
		addQuote = "put quotes around a value that holds %q"
	)
	count := len(rec.cells)
	switch {
	case rec.hasUnpairedQuote:
		const detail = `a quote opens here and is not closed at the end of its cell: close it, and write " as ""`
		return ledger.Faultf(ledger.Malformed, detail)
	case rec.holdsRowsUpTo > 0:
		const detail = "a quoted cell runs from here to line %d, and takes in what looks like another row: " +
			"put the cell on one line or, if these are rows, remove the quotes"
		return ledger.Faultf(ledger.Malformed, detail, rec.holdsRowsUpTo)
	case s.isQuantityPushedOn(filled):
		const detail = "%.40q comes after the quantity, where most rows end. If the row has shifted, " + addQuote +
			"; if not, end the other rows with one"
		return ledger.Faultf(ledger.Malformed, detail, filled[s.quantityColumn+1], s.delimiter)
	case count > s.rowWidth || len(filled) > s.width:
		return ledger.Faultf(ledger.Malformed, counts+addQuote, count, s.width, s.delimiter)
	case len(filled) > s.usedWidth:
		const detail = "%.40q is in column %d, which has no name: give it one or, if the row has shifted, " + addQuote
		return ledger.Faultf(ledger.Malformed, detail, filled[len(filled)-1], len(filled), s.delimiter)
	case count >= s.usedWidth && (count >= s.width || len(filled) == s.usedWidth):
		return nil
	case s.isRagged && (!rec.endsFile || !slices.Contains(s.readColumns, count-1)):
		return nil
	case len(filled) == 1 && count == 1:
		const detail = "the row has one cell and the header %d: if %.40q is a heading or a note, remove it"
		return ledger.Faultf(ledger.Malformed, detail, s.width, filled[0])
	}
	const advice = "it was cut short or has lost a cell. Export the file again or, if its last cells are empty, " +
		"add a %q for each"
	return ledger.Faultf(ledger.Malformed, counts+advice, count, s.width, s.delimiter)
}

// isQuantityPushedOn finds a shift that the number of cells cannot show, since rows leave off their last ones.
func (s *shape) isQuantityPushedOn(filled []string) bool {
	next := s.quantityColumn + 1
	return s.endsAtQuantity && !slices.Contains(s.readColumns, next) && numberLike.MatchString(cellAt(filled, next))
}

// splitLoosely reads a line from a program that does not double its quotes, or that quotes no cell.
// It returns nil unless that gives the line the header's shape.
func (s *shape) splitLoosely(line string) []string {
	if s.width == 0 {
		return nil
	}
	if loose := split(nil, line, s.delimiter, undoubled); !loose.isOpen && s.fits(loose.cells) {
		return loose.cells
	}
	// Text often holds a comma or a semicolon, so a program that uses those has to quote.
	if s.delimiter == ',' || s.delimiter == ';' {
		return nil
	}
	cells := splitAtEveryDelimiter(nil, line, s.delimiter)
	startsWithQuote := func(column int) bool { return strings.HasPrefix(cleanCell(cellAt(cells, column)), `"`) }
	if !s.fits(cells) || slices.ContainsFunc(s.readColumns, startsWithQuote) {
		return nil
	}
	return cells
}

// hasWidthAlone reports whether a line has a row's number of cells, with or without regard to its quotes.
func (s *shape) hasWidthAlone(line string) bool {
	if s.width == 0 {
		return false
	}
	return s.fits(splitAtEveryDelimiter(nil, line, s.delimiter)) || s.fits(split(nil, line, s.delimiter, doubled).cells)
}

var numberLike = regexp.MustCompile(`^[-+(\x{2212}]?\d[\d.,'\x{2019}\p{Zs}]*[-)]?$`)

// looksLikeData reports whether a line has the columns that are read, with a number for its quantity.
func (s *shape) looksLikeData(line string) bool {
	if len(s.readColumns) == 0 {
		return false
	}
	cells := split(nil, line, s.delimiter, doubled).cells
	return numberLike.MatchString(cleanCell(cellAt(cells, s.quantityColumn))) &&
		len(cells) > slices.Max(s.readColumns) && len(cells) <= s.rowWidth
}
