package files

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func read(t *testing.T, text string, s Spelling) (events []ledger.Event, err error) {
	reader, err := NewReader(codec.Mapping{DeriveIDs: true}, codec.LatestRules, s)
	require.NoError(t, err)
	for row, err := range reader.Events("f", strings.NewReader(text), true) {
		if err != nil {
			return nil, err
		} else if row.Bad != nil {
			return nil, row.Bad
		}
		events = append(events, row.Event)
	}
	return events, nil
}

const (
	head  = "sellerId,sku,deltaQuantity,eventTime\n"
	rows  = "acme,MUG é,-1200,2026-03-24T15:15:00Z\nacme,MUG é,-1200,2026-03-24T15:15:00Z\n"
	clean = head + rows
	line  = `{"sellerId":"acme","sku":"MUG é","deltaQuantity":-1200,"eventTime":"2026-03-24T15:15:00Z"}`
)

func with(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
func dated(date string) string            { return with("2026-03-24T15:15:00Z", `"`+date+`"`) }
func counted(number string) string        { return with("-1200", `"`+number+`"`) }

func TestFilesAsPeopleSaveThemGiveTheSameEventsAndIDs(t *testing.T) {
	want, err := read(t, clean, Spelling{})
	require.NoError(t, err)
	require.Len(t, want, 2)
	require.NotEqual(t, want[0].EventID, want[1].EventID, "two equal sales both count")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t"))
	require.NoError(t, err)
	for _, text := range []string{
		"\ufeff" + clean, utf16, with("\n", "\r\n"), with("\n", "\r"), with(",", ";"), with(",", "\t"), with(",", " , "), with("\n", ",,\n"), strings.TrimSpace(clean),
		with("\n", "\n\n,,,\n"), "Sales, March\n\n" + clean, "sep=;\n" + with(",", ";"), " Seller ID ,SKU,delta_quantity,EVENT TIME\n" + rows,
		head + strings.Replace(rows, "\n", "\n"+head, 1), with("acme", `"=""acme"""`),
		dated("24/03/2026 15:15"), dated("3/24/2026 3:15:00 PM"), dated("24.03.2026 15:15:00"), dated("2026/03/24 16:15 +01:00"),
		dated("24 Mar 2026 15:15"), dated("Tuesday, March 24th, 2026 3:15 pm"), dated("20260324T151500Z"), dated("1774365300"),
		counted("-1200.00"), counted("-1,200.00"), counted("-1.200,00"), counted("\u22121\u00a0200"), counted("(1200)"), counted("1200-"),
		line + "\n" + line, line + "\r" + line, "\ufeff" + line + "\r\n\r\n" + line + "\r\n", "[" + line + "," + line + "]", "[\n  " + line + ",\n  " + line + "\n]\n",
		strings.Repeat(strings.Replace(line, "{", "{\n", 1)+"\n", 2),
	} {
		got, err := read(t, text, Spelling{})
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
}

func TestAnAmbiguousValueNamesTheFlagThatSettlesIt(t *testing.T) {
	_, err := read(t, dated("03/04/2026"), Spelling{})
	require.ErrorContains(t, err, `f:2: eventTime "03/04/2026" could be 2026-04-03 or 2026-03-04: say which with --date-order`)
	events, err := read(t, dated("03/04/2026"), Spelling{DateOrder: "dmy"})
	require.NoError(t, err)
	require.Equal(t, time.April, events[0].EventTime.Month())

	for _, number := range []string{"1.234", "1.000", "1,000"} {
		_, err = read(t, counted(number), Spelling{})
		require.ErrorContains(t, err, "--decimal point or --decimal comma")
	}
	events, err = read(t, counted("1.234"), Spelling{Decimal: "comma"})
	require.NoError(t, err)
	require.EqualValues(t, 1234, events[0].DeltaQuantity)
	_, err = read(t, counted("1.234"), Spelling{Decimal: "point"})
	require.ErrorContains(t, err, "is not a whole number")
}

func TestABadFileIsNamedByLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		with("sku", "article"):                          `no column "sku"`,
		with("eventTime", "eventTime,sku"):              `more than one column "sku"`,
		with("MUG é", "MUG,é"):                          "f:2: the row has 5 cells",
		with("é", "\xe9"):                               "is not valid UTF-8",
		strings.Replace(clean, "MUG", `"MUG`, 1):        "f:2: a quote opens here",
		"Title\n\n" + clean + "acme,CUP,1\n":            "f:6: eventTime is missing",
		counted("1.23E+11"):                             "rounded by a spreadsheet",
		dated("46105.63"):                               "day number",
		"// export\n" + line:                            "the first line is not JSON",
		"PK\x03\x04":                                    "save it as CSV",
		line + "\n\n" + line[:20]:                       "f:3: the value is not valid JSON",
		"[\n" + line + ",\n{}\n]":                       "f:3: sellerId is missing",
		"[\n" + line + "\n":                             "never closed",
		head + `"` + strings.Repeat("x", 2*maxRowBytes): "a row is longer than",
	} {
		_, err := read(t, text, Spelling{})
		require.ErrorContains(t, err, want)
	}
}

func TestFilesStream(t *testing.T) {
	for _, form := range [][3]string{{head, rows, ""}, {"", line + "\n", ""}, {"[", line + ",", line + "]"}} {
		file, w := io.Pipe()
		go func() {
			fmt.Fprint(w, form[0])
			for range 100 {
				fmt.Fprint(w, strings.Repeat(form[1], 1000))
			}
			fmt.Fprint(w, form[2])
			_ = w.Close()
		}()
		reader, err := NewReader(codec.Mapping{DeriveIDs: true}, codec.LatestRules, Spelling{})
		require.NoError(t, err)
		var stats runtime.MemStats
		n := 0
		for row, err := range reader.Events("f", file, false) {
			if n++; err != nil || row.Bad != nil {
				t.Fatal(err, row.Bad)
			} else if n == 99_000 {
				runtime.GC()
				runtime.ReadMemStats(&stats)
			}
		}
		require.InDelta(t, 2<<20, stats.HeapAlloc, 2<<20-1, "memory in use near the end of 8 MB")
	}
}
