package files

import (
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

// These hold one sale, which cleanCSV has twice.
const (
	csvHeader = "sellerId,sku,deltaQuantity,eventTime\n"
	csvRow    = "acme,MUG é,-1200,2026-03-24T15:15:00Z\n"
	cleanCSV  = csvHeader + csvRow + csvRow
	jsonSale  = `{"sellerId":"acme","sku":"MUG é","deltaQuantity":-1200,"eventTime":"2026-03-24T15:15:00Z"}`
)

func with(old, replacement string) string { return strings.ReplaceAll(cleanCSV, old, replacement) }
func withDate(date string) string         { return with("2026-03-24T15:15:00Z", `"`+date+`"`) }
func withNumber(number string) string     { return with("-1200", `"`+number+`"`) }

func newReader(t *testing.T, mapping codec.Mapping, rules codec.Rules, spelling Spelling) *Reader {
	t.Helper()
	mapping.DeriveIDs = true
	reader, err := NewReader(mapping, rules, spelling)
	require.NoError(t, err)
	return reader
}

// readAll returns the events of a file named "f", or its first error or bad row.
func readAll(reader *Reader, text string) (events []ledger.Event, err error) {
	for row, err := range reader.Events("f", strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		if row.Bad != nil {
			return nil, row.Bad
		}
		if row.Event.EventID == "" {
			row.Event.EventID = row.DeriveID(1)
		}
		events = append(events, row.Event)
	}
	return events, nil
}

func read(t *testing.T, text string, spelling Spelling) ([]ledger.Event, error) {
	t.Helper()
	return readAll(newReader(t, codec.Mapping{}, codec.LatestRules, spelling), text)
}

func mustRead(t *testing.T, text string, spelling Spelling) []ledger.Event {
	t.Helper()
	events, err := read(t, text, spelling)
	require.NoError(t, err, text)
	return events
}

func requireSameAsCleanCSV(t *testing.T, text string) {
	t.Helper()
	require.Equal(t, mustRead(t, cleanCSV, Spelling{}), mustRead(t, text, Spelling{}), text)
}

func TestARowWithoutAnIDCanDeriveOne(t *testing.T) {
	events := mustRead(t, cleanCSV, Spelling{})
	require.Len(t, events, 2)
	for _, event := range events {
		want := ledger.Event{SellerID: "acme", SKU: "MUG é", DeltaQuantity: -1200}
		want.EventTime = time.Date(2026, 3, 24, 15, 15, 0, 0, time.UTC)
		want.EventID = codec.DeriveID(&want, 1)
		require.Equal(t, want, event)
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameEventsAndIDs(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t"))
	require.NoError(t, err)
	texts := map[string]string{
		"byte order mark":     "\ufeff" + cleanCSV,
		"UTF-16":              utf16,
		"Windows line ends":   with("\n", "\r\n"),
		"Mac line ends":       with("\n", "\r"),
		"no last line end":    strings.TrimSpace(cleanCSV),
		"semicolons":          with(",", ";"),
		"tabs":                with(",", "\t"),
		"padded cells":        with(",", " , "),
		"empty columns":       with("\n", ",,\n"),
		"empty rows":          with("\n", "\n\n,,,\n"),
		"a title":             "Sales, March\n\n" + cleanCSV,
		"a separator line":    "sep=;\n" + with(",", ";"),
		"respelled columns":   " Seller ID ,SKU,delta_quantity,EVENT TIME\n" + csvRow + csvRow,
		"two files joined":    csvHeader + csvRow + csvHeader + csvRow,
		"text as a formula":   with("acme", `"=""acme"""`),
		"JSON Lines":          jsonSale + "\n" + jsonSale,
		"Mac JSON Lines":      jsonSale + "\r" + jsonSale,
		"Windows JSON Lines":  "\ufeff" + jsonSale + "\r\n\r\n" + jsonSale + "\r\n",
		"a JSON array":        "[" + jsonSale + "," + jsonSale + "]",
		"an indented array":   "[\n  " + jsonSale + ",\n  " + jsonSale + "\n]\n",
		"multi-line objects":  strings.Repeat(strings.Replace(jsonSale, "{", "{\n", 1)+"\n", 2),
		"respelled JSON keys": strings.Repeat(strings.Replace(jsonSale, "sellerId", "seller_id", 1)+"\n", 2),
	}
	for name, text := range texts {
		t.Run(name, func(t *testing.T) { requireSameAsCleanCSV(t, text) })
	}
}

func TestDatesAreReadAsPeopleWriteThem(t *testing.T) {
	dates := []string{
		"24/03/2026 15:15",
		"3/24/2026 3:15:00 PM",
		"24.03.2026 15:15:00",
		"2026/03/24 16:15 +01:00",
		"24 Mar 2026 15:15",
		"Tuesday, March 24th, 2026 3:15 pm",
		"20260324T151500Z",
		"1774365300",
	}
	for _, date := range dates {
		requireSameAsCleanCSV(t, withDate(date))
	}
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	for _, number := range []string{"-1200.00", "-1,200.00", "-1.200,00", "\u22121\u00a0200", "(1200)", "1200-"} {
		requireSameAsCleanCSV(t, withNumber(number))
	}
}

func TestAnAmbiguousDateNamesTheFlagThatSettlesIt(t *testing.T) {
	text := withDate("03/04/2026")
	_, err := read(t, text, Spelling{})
	const want = `f:2: eventTime "03/04/2026" could be 2026-04-03 or 2026-03-04: say which with --date-order`
	require.ErrorContains(t, err, want)

	require.Equal(t, time.April, mustRead(t, text, Spelling{DateOrder: "dmy"})[0].EventTime.Month())
	require.Equal(t, time.March, mustRead(t, text, Spelling{DateOrder: "mdy"})[0].EventTime.Month())
}

func TestAnAmbiguousNumberNamesTheFlagThatSettlesIt(t *testing.T) {
	for _, number := range []string{"1.234", "1.000", "1,000"} {
		_, err := read(t, withNumber(number), Spelling{})
		require.ErrorContains(t, err, "--decimal point or --decimal comma")
	}

	text := withNumber("1.234")
	require.Equal(t, int64(1234), mustRead(t, text, Spelling{Decimal: "comma"})[0].DeltaQuantity)
	_, err := read(t, text, Spelling{Decimal: "point"})
	require.ErrorContains(t, err, "is not a whole number")
}

func TestABadFileIsNamedByLineAndCause(t *testing.T) {
	cases := []struct{ text, want string }{
		{text: with("sku", "article"), want: `no column "sku"`},
		{text: with("eventTime", "eventTime,sku"), want: `more than one column "sku"`},
		{text: with("MUG é", "MUG,é"), want: "f:2: the row has 5 cells"},
		{text: with("é", "\xe9"), want: "is not valid UTF-8"},
		{text: strings.Replace(cleanCSV, "MUG", `"MUG`, 1), want: "f:2: a quote opens here"},
		{text: "Title\n\n" + cleanCSV + "acme,CUP,1\n", want: "f:6: the row has 3 cells"},
		{text: withNumber("1.23E+11"), want: "rounded by a spreadsheet"},
		{text: withDate("46105.63"), want: "day number"},
		{text: "// export\n" + jsonSale, want: "the first line is not JSON"},
		{text: "PK\x03\x04", want: "save it as CSV"},
		{text: jsonSale + "\n\n" + jsonSale[:20], want: "f:3: the value is not valid JSON"},
		{text: "[\n" + jsonSale + ",\n{}\n]", want: "f:3: sellerId is missing"},
		{text: "[\n" + jsonSale + "\n", want: "never closed"},
		{text: csvHeader + `"` + strings.Repeat("x", 2*maxRowBytes), want: "a row is longer than"},
	}
	for _, c := range cases {
		_, err := read(t, c.text, Spelling{})
		require.ErrorContains(t, err, c.want)
	}
}

// Both hold the sale once, with a guard that is spelled and written in a person's way.
var (
	guardedCSV  = "min_quantity," + csvHeader + "(5)," + csvRow
	guardedJSON = strings.Replace(jsonSale, "{", `{"min_quantity":"(5)",`, 1)
)

func readOne(t *testing.T, mapping codec.Mapping, rules codec.Rules, text string) ledger.Event {
	t.Helper()
	events, err := readAll(newReader(t, mapping, rules, Spelling{}), text)
	require.NoError(t, err)
	require.Len(t, events, 1)
	return events[0]
}

func TestOtherSpellingsAreReadInColumnsAlwaysAndInJSONFromFormat2(t *testing.T) {
	format1 := codec.Rules{Format: ledger.Format1}
	format2 := codec.Rules{Format: ledger.Format2}
	guard := new(int64(-5))
	require.Equal(t, guard, readOne(t, codec.Mapping{}, format1, guardedCSV).MinQuantity)
	require.Equal(t, guard, readOne(t, codec.Mapping{}, format2, guardedCSV).MinQuantity)
	require.Nil(t, readOne(t, codec.Mapping{}, format1, guardedJSON).MinQuantity)
	require.Equal(t, guard, readOne(t, codec.Mapping{}, format2, guardedJSON).MinQuantity)
}

func TestAFileSentAgainAfterAnUpgradeKeepsItsDerivedIDs(t *testing.T) {
	format1 := newReader(t, codec.Mapping{}, codec.Rules{Format: ledger.Format1}, Spelling{})
	upgraded := newReader(t, codec.Mapping{}, codec.Rules{Format: ledger.Format2, Upgraded: true}, Spelling{})
	// To format 1 the two rows of each are identical, so the second is occurrence 2.
	for _, text := range []string{guardedCSV + "(5)," + csvRow, guardedJSON + "\n" + jsonSale} {
		before, err := readAll(format1, text)
		require.NoError(t, err)
		after, err := readAll(upgraded, text)
		require.NoError(t, err)
		require.Equal(t, before[0].EventID, after[0].EventID)
		require.Equal(t, before[1].EventID, after[1].EventID)
	}
}

func TestAnEmptySourceLeavesAColumnOrAMemberUnread(t *testing.T) {
	unread := codec.Mapping{Fields: map[string]string{"minQuantity": ""}}
	unguarded := mustRead(t, jsonSale, Spelling{})[0]
	unnamedColumn := "," + csvHeader + "5," + csvRow
	for _, text := range []string{guardedCSV, guardedJSON, unnamedColumn} {
		require.Equal(t, unguarded, readOne(t, unread, codec.LatestRules, text), text)
	}
}

func liveHeapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALargeFileIsNotHeldInMemory(t *testing.T) {
	const chunks, rowsPerChunk = 80, 100
	padding := strings.Repeat(" ", 400)
	forms := map[string]struct{ start, row, end string }{
		"CSV":        {start: csvHeader, row: padding + csvRow},
		"JSON Lines": {row: jsonSale + padding + "\n"},
		"JSON array": {start: "[", row: jsonSale + padding + ",", end: jsonSale + "]"},
	}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			chunk := strings.Repeat(form.row, rowsPerChunk)
			parts := []io.Reader{strings.NewReader(form.start)}
			for range chunks {
				parts = append(parts, strings.NewReader(chunk))
			}
			parts = append(parts, strings.NewReader(form.end))
			reader := newReader(t, codec.Mapping{}, codec.LatestRules, Spelling{})

			before := liveHeapBytes()
			rows := 0
			for row, err := range reader.Events("f", io.MultiReader(parts...)) {
				require.NoError(t, err)
				require.NoError(t, row.Bad)
				rows++
				if rows == chunks*rowsPerChunk {
					require.Less(t, liveHeapBytes()-before, int64(chunks*len(chunk)/4))
				}
			}
			require.GreaterOrEqual(t, rows, chunks*rowsPerChunk)
		})
	}
}
