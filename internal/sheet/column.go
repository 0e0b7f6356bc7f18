// Package sheet lays out a list as columns, and writes it as CSV that is safe in a spreadsheet and a terminal.
package sheet

import "strconv"

// A Column is one field of a list.
type Column[T any] struct {
	Name string
	Text func(T) string
	// IsNumber says that a leading minus is a sign, and not the start of a formula.
	IsNumber bool
}

// TextColumn returns a column of text, which may be a user's.
func TextColumn[T any](name string, text func(T) string) Column[T] {
	return Column[T]{Name: name, Text: text}
}

// NumberColumn returns a column of whole numbers.
func NumberColumn[T any](name string, number func(T) int64) Column[T] {
	text := func(item T) string { return strconv.FormatInt(number(item), 10) }
	return Column[T]{Name: name, Text: text, IsNumber: true}
}

// Heading returns the names of the columns.
func Heading[T any](columns []Column[T]) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Cells returns an item's row, with no escapes.
func Cells[T any](columns []Column[T], item T) []string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.Text(item)
	}
	return cells
}
