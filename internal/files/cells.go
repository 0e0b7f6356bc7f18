package files

import "strings"

// A splitLine is one line of a table, cut into cells.
//
// encoding/csv cannot do this job. It either refuses every inch mark or lets one take in the rows that follow,
// and it cannot read a line again in another way.
type splitLine struct {
	cells []string
	// isOpen says that the last cell's quote is not closed on this line.
	isOpen bool
	// hasStray says that a quoted cell holds a quote that is not doubled.
	hasStray bool
}

// A quoting is a way in which a program writes a quote inside a quoted cell.
type quoting int

const (
	// doubled is the way of RFC 4180: "Pan 12""".
	doubled quoting = iota
	// undoubled is that of a program which puts quotes around a cell and does no more: "Pan 12"".
	undoubled
)

// split appends a line's cells to cells. A quote in a cell that does not start with one is text.
func split(cells []string, line string, delimiter byte, q quoting) splitLine {
	s := splitLine{cells: cells}
	if strings.IndexByte(line, '"') < 0 {
		s.cells = splitAtEveryDelimiter(cells, line, delimiter)
		return s
	}
	for more := true; more; {
		var cell string
		if quoted, isQuoted := strings.CutPrefix(skipPadding(line, delimiter), `"`); isQuoted {
			cell, line, more = s.cutQuoted(quoted, delimiter, q)
		} else {
			cell, line, more = cutAt(line, delimiter)
		}
		s.cells = append(s.cells, cell)
	}
	return s
}

// splitAtEveryDelimiter takes every quote for text.
func splitAtEveryDelimiter(cells []string, line string, delimiter byte) []string {
	for more := true; more; {
		var cell string
		cell, line, more = cutAt(line, delimiter)
		cells = append(cells, cell)
	}
	return cells
}

func cutAt(line string, delimiter byte) (cell, rest string, more bool) {
	end := strings.IndexByte(line, delimiter)
	if end < 0 {
		return line, "", false
	}
	return line[:end], line[end+1:], true
}

func skipPadding(text string, delimiter byte) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t' && delimiter != '\t') {
		text = text[1:]
	}
	return text
}

// cutQuoted cuts off a cell whose opening quote came just before text.
func (s *splitLine) cutQuoted(text string, delimiter byte, q quoting) (cell, rest string, more bool) {
	var earlier []byte // the cell up to its latest inner quote
	for {
		part, after, hasQuote := cutAt(text, '"')
		next := skipPadding(after, delimiter)
		switch {
		case !hasQuote:
			s.isOpen = true
			return string(earlier) + part, "", false
		case next == "":
			return string(earlier) + part, "", false
		case next[0] == delimiter:
			return string(earlier) + part, next[1:], true
		case q == doubled && after[0] == '"':
			after = after[1:]
		default:
			s.hasStray = true
		}
		earlier = append(append(earlier, part...), '"')
		text = after
	}
}

// cleanCell drops padding, and the ="…" that keeps a spreadsheet's text as text.
func cleanCell(cell string) string {
	cell = strings.TrimSpace(cell)
	if isTextFormula(cell) {
		return cell[2 : len(cell)-1]
	}
	return cell
}

func isTextFormula(cell string) bool {
	return len(cell) >= 3 && cell[:2] == `="` && cell[len(cell)-1] == '"'
}

// cleanCells appends the cleaned cells to dst, but for the empty ones at the end.
func cleanCells(dst, cells []string) []string {
	for _, cell := range cells {
		dst = append(dst, cleanCell(cell))
	}
	for len(dst) > 0 && dst[len(dst)-1] == "" {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// cellAt returns "" for a column that is -1 or beyond the cells.
func cellAt(cells []string, column int) string {
	if column < 0 || column >= len(cells) {
		return ""
	}
	return cells[column]
}
