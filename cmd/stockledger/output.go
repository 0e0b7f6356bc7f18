package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

// format is how a command reports. The zero format is text for people.
type format struct{ json, csv bool }

func (f *format) addJSON(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "report as JSON")
}

func (f *format) addJSONAndCSV(cmd *cobra.Command) {
	f.addJSON(cmd)
	cmd.Flags().BoolVar(&f.csv, "csv", false, "report as CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
}

func printJSON[T any](w io.Writer, value T) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, safeJSON(encoded))
	return err
}

// A table aligns the cells of its rows. It keeps a write error for Flush.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table {
	const padding = 2
	return table{Writer: tabwriter.NewWriter(w, 0, 0, padding, ' ', 0)}
}

// row adds one row, and makes each cell safe to show.
func (t table) row(cells ...string) {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = safe(cell)
	}
	fmt.Fprintln(t, strings.Join(escaped, "\t"))
}

// note tells a person something beside the result, on standard error.
func note(text string) { fmt.Fprintln(os.Stderr, safeLines(text)) }

// count writes "1 row" or "1,200 rows".
func count[N int | int64](n N, noun string) string { return countAs(n, noun, noun+"s") }

// countAs is count for words whose plural is not made with an s.
func countAs[N int | int64](n N, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return humanize.Comma(int64(n)) + " " + plural
}
