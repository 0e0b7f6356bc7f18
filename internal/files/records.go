package files

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
)

// A record is a table's row before anything is made of it. The next record overwrites its cells.
type record struct {
	line int
	// text is its first line.
	text  string
	cells []string
	// endsFile says that no line end follows it.
	endsFile bool
	// hasUnpairedQuote says that its cells cannot be told apart. Such a record is one line.
	hasUnpairedQuote bool
	// holdsRowsUpTo is the last line of a record that may as well be several rows, or else zero.
	holdsRowsUpTo int
}

// A recordReader cuts a table into records. A quote that is not closed spoils its own line and no other.
type recordReader struct {
	// text is nil if ahead has all the lines.
	text *bufio.Reader
	// ahead has the lines, with their ends, that are read and not yet used.
	ahead []string
	// line is the number of the last line that was used.
	line  int
	shape *shape
	cells []string
}

// peek returns a line that is not yet used, or "" after the last one.
func (r *recordReader) peek(i int) (line string, err error) {
	if i < len(r.ahead) {
		return r.ahead[i], nil
	}
	line, err = r.readLine()
	if line != "" {
		r.ahead = append(r.ahead, line)
	}
	return line, err
}

// take uses up the next line.
func (r *recordReader) take() (string, error) {
	r.line++
	if len(r.ahead) == 0 {
		return r.readLine()
	}
	line := r.ahead[0]
	r.ahead = r.ahead[1:]
	return line, nil
}

func (r *recordReader) readLine() (string, error) {
	if r.text == nil {
		return "", nil
	}
	for line := ""; len(line) <= maxRowBytes; {
		part, err := r.text.ReadSlice('\n')
		line += string(part)
		if err == nil || errors.Is(err, io.EOF) {
			return line, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
	}
	return "", errRowTooLong
}

// withoutEnds drops a line's end, and the marks that begin and end each of several files that were joined.
func withoutEnds(line string) string {
	for line != "" && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r' || line[len(line)-1] == '\x1a') {
		line = line[:len(line)-1]
	}
	return strings.TrimPrefix(line, "\ufeff")
}

// next returns io.EOF after the last record.
func (r *recordReader) next() (record, error) {
	line, err := r.take()
	if err != nil {
		return record{}, err
	}
	if line == "" {
		return record{}, io.EOF
	}
	rec := record{line: r.line, text: withoutEnds(line), endsFile: line[len(line)-1] != '\n'}
	first := split(r.cells[:0], rec.text, r.shape.delimiter, doubled)
	r.cells, rec.cells = first.cells, first.cells
	if !first.isOpen && r.shape.fits(first.cells) {
		return rec, nil
	}
	var cells []string
	if first.isOpen && !first.hasStray {
		cells, err = r.continueCell(&rec, first.cells)
	}
	if cells == nil {
		cells = r.shape.splitLoosely(rec.text)
	}
	if cells != nil {
		rec.cells = cells
	}
	rec.hasUnpairedQuote = cells == nil && (first.isOpen || first.hasStray)
	return rec, err
}

// continueCell reads a record whose first line ends inside quotes. It returns nil, and uses no line,
// if the quote is never closed, or takes in other rows up to an inch mark.
func (r *recordReader) continueCell(rec *record, firstCells []string) ([]string, error) {
	s := r.shape
	cells := slices.Clone(firstCells[:len(firstCells)-1])
	openCell := []string{firstCells[len(firstCells)-1]}
	startsAsRow := s.hasWidthAlone(rec.text)
	holdsRows := false
	for i, size := 0, 0; size <= maxRowBytes && (s.width == 0 || len(cells) < 2*s.width); i++ {
		line, err := r.peek(i)
		if line == "" {
			return nil, err
		}
		size += len(line)
		line = withoutEnds(line)
		more := split(nil, `"`+line, s.delimiter, doubled)
		isInsideCell := more.isOpen && len(more.cells) == 1
		hasWidth := s.hasWidthAlone(line)
		if more.hasStray {
			return nil, nil
		}
		mayBeRow := startsAsRow && hasWidth && s.quantityColumn < 0
		holdsRows = holdsRows || mayBeRow || (startsAsRow && hasWidth || isInsideCell) && s.looksLikeData(line)
		openCell = append(openCell, more.cells[0])
		if isInsideCell {
			continue
		}
		if holdsRows && endsInDigit(more.cells[0]) {
			return nil, nil
		}
		cells = append(append(cells, strings.Join(openCell, "\n")), more.cells[1:]...)
		if more.isOpen {
			cells, openCell = cells[:len(cells)-1], []string{cells[len(cells)-1]}
			continue
		}
		if (hasWidth || holdsRows) && !s.fits(cells) {
			return nil, nil
		}
		r.ahead, r.line = r.ahead[i+1:], r.line+i+1
		if holdsRows {
			rec.holdsRowsUpTo = r.line
		}
		return cells, nil
	}
	return nil, nil
}

func endsInDigit(text string) bool { return text != strings.TrimRight(text, "0123456789") }
