package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/stockledger/stockledger/internal/sheet"
)

// alignedRows is how many rows of a table are aligned together, which bounds its memory.
const alignedRows = 10_000

// A column is one field of a list.
type column[T any] = sheet.Column[T]

func textColumn[T any](name string, text func(T) string) column[T] {
	return sheet.TextColumn(name, text)
}

func numberColumn[T any](name string, number func(T) int64) column[T] {
	return sheet.NumberColumn(name, number)
}

func timeColumn[T any](name string, at func(T) time.Time) column[T] {
	return textColumn(name, func(item T) string { return formatTime(at(item)) })
}

// optionalTimeColumn leaves the cell of a zero time empty.
func optionalTimeColumn[T any](name string, at func(T) time.Time) column[T] {
	return textColumn(name, func(item T) string {
		if at(item).IsZero() {
			return ""
		}
		return formatTime(at(item))
	})
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// printList streams items as a table, CSV or a JSON array, and returns how many
// it printed. After an error, what came before it is still printed.
func printList[T any](w io.Writer, f format, columns []column[T], items iter.Seq2[T, error]) (printed int, err error) {
	// The buffer keeps a write error for Flush, so the writes below need no checks.
	buffer := bufio.NewWriter(w)
	switch {
	case f.json:
		printed, err = writeJSONArray(buffer, items)
	case f.csv:
		printed, err = sheet.WriteCSV(buffer, columns, items)
	default:
		printed, err = writeTable(buffer, columns, items)
	}
	return printed, cmp.Or(err, buffer.Flush())
}

// printTable prints items that are already in memory, for people.
func printTable[T any](w io.Writer, columns []column[T], items []T) error {
	_, err := printList(w, format{}, columns, itemsOf(items))
	return err
}

// writeJSONArray leaves the array open after an error, so that no program takes it for the whole list.
func writeJSONArray[T any](w io.Writer, items iter.Seq2[T, error]) (int, error) {
	written := 0
	separator := "[\n"
	for item, err := range items {
		if err != nil {
			return written, err
		}
		encoded, err := json.Marshal(item)
		if err != nil {
			return written, err
		}
		fmt.Fprint(w, separator, safeJSON(encoded))
		separator = ",\n"
		written++
	}
	if written == 0 {
		fmt.Fprintln(w, "[]")
	} else {
		fmt.Fprintln(w, "\n]")
	}
	return written, nil
}

// writeTable writes nothing for an empty list.
func writeTable[T any](w io.Writer, columns []column[T], items iter.Seq2[T, error]) (int, error) {
	t := newTable(w)
	defer t.Flush()
	written := 0
	for item, err := range items {
		if err != nil {
			return written, err
		}
		if written == 0 {
			t.row(sheet.Heading(columns)...)
		}
		t.row(sheet.Cells(columns, item)...)
		written++
		if written%alignedRows == 0 {
			_ = t.Flush()
		}
	}
	return written, nil
}

// itemsOf yields a slice as a list that cannot fail.
func itemsOf[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
