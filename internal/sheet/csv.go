package sheet

import (
	"encoding/csv"
	"io"
	"iter"
)

// WriteCSV returns how many items it has written. It gives an empty list its heading, but writes nothing
// for one that fails at once. It stops at the first error, of the list or of w.
func WriteCSV[T any](w io.Writer, columns []Column[T], items iter.Seq2[T, error]) (int, error) {
	writer := csv.NewWriter(w)
	defer writer.Flush()
	written := 0
	for item, err := range items {
		if err != nil {
			return written, err
		}
		if written == 0 {
			_ = writer.Write(Heading(columns))
		}
		cells := Cells(columns, item)
		for i, c := range columns {
			if !c.IsNumber {
				cells[i] = safeCell(cells[i])
			}
		}
		if err := writer.Write(cells); err != nil {
			return written, err
		}
		written++
	}
	if written == 0 {
		_ = writer.Write(Heading(columns))
	}
	writer.Flush()
	return written, writer.Error()
}
