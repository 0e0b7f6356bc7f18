package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// safe quotes text that a terminal would not show as it is.
func safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}

func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// spreadsheetText keeps a cell from being taken for a formula.
func spreadsheetText(text string) string {
	if trimmed := strings.TrimLeft(text, " "); trimmed != "" && strings.ContainsRune("=+-@\t\r\n", rune(trimmed[0])) {
		return "'" + safe(text)
	}
	return safe(text)
}

// toJSON also escapes the characters that JSON allows but a terminal obeys.
func toJSON[T any](value T, indent string) (string, error) {
	encoded, err := json.Marshal(value)
	if indent != "" {
		encoded, err = json.MarshalIndent(value, "", indent)
	}
	var b strings.Builder
	for _, r := range string(encoded) {
		if r == '\n' || unicode.IsPrint(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String(), err
}

func printJSON[T any](value T) error {
	text, err := toJSON(value, "  ")
	if err == nil {
		_, err = fmt.Println(text)
	}
	return err
}

// format is how a command reports.
type format struct{ json, csv bool }

func (f *format) addJSON(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "report as JSON")
}

func (f *format) addJSONAndCSV(cmd *cobra.Command) {
	f.addJSON(cmd)
	cmd.Flags().BoolVar(&f.csv, "csv", false, "report as CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
}

// A column is one field of a list. A number is ours, and needs no escaping.
type column[T any] struct {
	name   string
	text   func(T) string
	number bool
}

func textColumn[T any](name string, text func(T) string) column[T] {
	return column[T]{name, text, false}
}

func numberColumn[T any](name string, number func(T) int64) column[T] {
	return column[T]{name, func(item T) string { return strconv.FormatInt(number(item), 10) }, true}
}

func timeColumn[T any](name string, at func(T) time.Time) column[T] {
	return textColumn(name, func(item T) string { return at(item).UTC().Format("2006-01-02T15:04:05.000Z") })
}

// printList streams items as a table, CSV or a JSON array, and counts them.
func printList[T any](f format, columns []column[T], items iter.Seq2[T, error]) (count int, err error) {
	out := bufio.NewWriter(os.Stdout)
	table, sheet := newTable(out), csv.NewWriter(out)
	row := func(cell func(column[T]) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = cell(c)
		}
		if f.csv {
			_ = sheet.Write(cells) // out keeps the error for its Flush
		} else {
			fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
	}
	heading := func(c column[T]) string { return c.name }
	escape, opening := safe, "[\n"
	if f.csv {
		escape = spreadsheetText
	}
	for item, itemErr := range items {
		if err = itemErr; err != nil {
			break
		}
		if count++; f.json {
			text, _ := toJSON(item, "")
			fmt.Fprint(out, opening, text)
			opening = ",\n"
			continue
		} else if count == 1 {
			row(heading)
		}
		row(func(c column[T]) string {
			if c.number {
				return c.text(item)
			}
			return escape(c.text(item))
		})
		if count%10_000 == 0 { // columns are aligned in stretches, to bound the memory
			_ = table.Flush()
		}
	}
	switch {
	case err != nil:
	case f.json && count == 0:
		fmt.Fprintln(out, "[]")
	case f.json:
		fmt.Fprintln(out, "\n]")
	case f.csv && count == 0:
		row(heading)
	}
	sheet.Flush()
	_ = table.Flush()
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	return count, err
}

func all[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// note tells a person something beside the result.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, safeLines(fmt.Sprintf(format, args...)))
}

// count writes "1 row" or "1,200 rows".
func count[N int | int64](n N, singular string, plural ...string) string {
	if n == 1 {
		return "1 " + singular
	}
	return humanize.Comma(int64(n)) + " " + append(plural, singular+"s")[0]
}

// newBar returns a progress bar, which shows only on a terminal.
func newBar(total int64, step string, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1), append(options,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(step), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(24),
		progressbar.OptionSetPredictTime(true), progressbar.OptionClearOnFinish(),
	)...)
}
