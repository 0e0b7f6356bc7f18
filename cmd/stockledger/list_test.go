package main

import (
	"errors"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type line struct {
	SKU   string `json:"sku"`
	Delta int64  `json:"delta"`
}

var (
	lineColumns = []column[line]{
		textColumn("sku", func(l line) string { return l.SKU }),
		numberColumn("delta", func(l line) int64 { return l.Delta }),
	}

	asTable = format{}
	asCSV   = format{csv: true}
	asJSON  = format{json: true}

	errBroken = errors.New("broken")
)

// thenBroken yields items and then errBroken.
func thenBroken[T any](items ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		var none T
		yield(none, errBroken)
	}
}

func TestAListInEachFormat(t *testing.T) {
	lines := []line{{SKU: "=A1,B", Delta: -4}, {SKU: "a\tb", Delta: 12}}
	for f, want := range map[format]string{
		asTable: "sku     delta\n" + "=A1,B   -4\n" + `"a\tb"  12` + "\n",
		asCSV:   "sku,delta\n" + `"'=A1,B",-4` + "\n" + `"""a\tb""",12` + "\n",
		asJSON:  "[\n" + `{"sku":"=A1,B","delta":-4},` + "\n" + `{"sku":"a\tb","delta":12}` + "\n]\n",
	} {
		var out strings.Builder
		printed, err := printList(&out, f, lineColumns, itemsOf(lines))
		require.NoError(t, err)
		assert.Equal(t, 2, printed)
		assert.Equal(t, want, out.String())
	}
}

func TestAnEmptyListIsStillCSVOrJSON(t *testing.T) {
	for f, want := range map[format]string{asTable: "", asCSV: "sku,delta\n", asJSON: "[]\n"} {
		var out strings.Builder
		_, err := printList(&out, f, lineColumns, itemsOf([]line{}))
		require.NoError(t, err)
		assert.Equal(t, want, out.String())
	}
}

func TestAListThatFailsPrintsOnlyWhatCameBefore(t *testing.T) {
	for f, want := range map[format]string{
		asTable: "sku  delta\nMUG  1\n",
		asCSV:   "sku,delta\nMUG,1\n",
		asJSON:  "[\n" + `{"sku":"MUG","delta":1}`,
	} {
		var out strings.Builder
		_, err := printList(&out, f, lineColumns, thenBroken[line]())
		assert.ErrorIs(t, err, errBroken)
		assert.Empty(t, out.String())

		_, err = printList(&out, f, lineColumns, thenBroken(line{SKU: "MUG", Delta: 1}))
		assert.ErrorIs(t, err, errBroken)
		assert.Equal(t, want, out.String())
	}
}

func TestAListReportsAFailedWrite(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	for _, f := range []format{asTable, asCSV, asJSON} {
		_, err := printList(writer, f, lineColumns, itemsOf([]line{{SKU: "MUG"}}))
		assert.ErrorIs(t, err, io.ErrClosedPipe)
	}
}
