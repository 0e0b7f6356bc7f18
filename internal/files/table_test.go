package files

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
)

// tableCase is a file, and what each of its rows must come to: see requireRows.
type tableCase struct {
	text string
	want []string
}

// movements reads the columns sku and qty, and takes the rest as it finds it.
func movements(t *testing.T, fields map[string]string) *Reader {
	t.Helper()
	mapping := codec.Mapping{
		Fields: map[string]string{"deltaQuantity": "qty"},
		Set:    map[string]string{"sellerId": "acme", "eventTime": "2026-03-04"},
	}
	for name, source := range fields {
		mapping.Fields[name] = source
		delete(mapping.Set, name)
	}
	return newReader(t, mapping, codec.LatestRules, Spelling{})
}

// requireRows wants an event as "SKU QUANTITY", and the start of "LINE left out: WHAT" or of a bad row's "LINE: CAUSE".
func requireRows(t *testing.T, reader *Reader, c tableCase) {
	t.Helper()
	var got []string
	for row, err := range reader.Events("f", strings.NewReader(c.text)) {
		var text string
		switch {
		case err != nil:
			text = err.Error()
		case row.Bad != nil:
			text = strings.TrimPrefix(row.Bad.Error(), "f:")
		case row.LeftOut != "":
			text = fmt.Sprintf("%d left out: %s", row.Line, row.LeftOut)
		default:
			text = fmt.Sprintf("%s %d", row.Event.SKU, row.Event.DeltaQuantity)
		}
		if i := len(got); !row.IsEvent() || err != nil {
			if i < len(c.want) && strings.HasPrefix(text, c.want[i]) {
				text = c.want[i]
			}
		}
		got = append(got, text)
	}
	require.Equal(t, c.want, got, c.text)
}

func runTableCases(t *testing.T, fields map[string]string, cases map[string]tableCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { requireRows(t, movements(t, fields), c) })
	}
}

func TestARowOfAnotherShapeIsBad(t *testing.T) {
	runTableCases(t, nil, map[string]tableCase{
		"cut at the end": {"sku,qty,bin,note\nA,40,x,y\nB,12", []string{"A 40", "3: the row has 2 cells"}},
		"cut in the middle": {
			"sku,qty,note\nA,1,x\nB,2\nC,3,x\n", []string{"A 1", "3: the row has 2 cells", "C 3"},
		},
		"cut inside quotes": {"sku,qty,note\nA,1,x\nB,2,\"so", []string{"A 1", "3: a quote opens here"}},
		"cut in a ragged file": {
			"sku,qty,note\nA,10\nB,20\nC,3", []string{"A 10", "B 20", "4: the row has 2 cells"},
		},
		"shifted into an empty cell": {
			"sku,size,qty,note\nA,1,5,\nB,1,2,6,\n", []string{"A 5", "3: the row has 5 cells"},
		},
		"the only row is shifted": {"sku,size,qty,note\nB,1,2,6,\n", []string{"2: the row has 5 cells"}},
		"shifted into a column with no name": {
			"sku,size,qty,\nA,1,5,\nB,1,2,6\n", []string{"A 5", `3: "6" is in column 4, which has no name`},
		},
		"shifted in a ragged file": {
			"sku,qty,note\nA,2\nB,1,200\nC,4\nD,5\nE,6,x\n",
			[]string{"A 2", `3: "200" comes after the quantity`, "C 4", "D 5", "E 6"},
		},
		"a note holds what may be a row": {
			"sku\tqty\tnote\nA\t2\t\"was:\nB\t30\tcancelled\"\nC\t1\tx\n",
			[]string{"2: a quoted cell runs from here to line 3", "C 1"},
		},
		"a heading": {
			"sku,qty\nKitchen\nA,1\n", []string{`2: the row has one cell and the header 2: if "Kitchen"`, "A 1"},
		},
		"a header in another order": {
			"sku,qty\n1,2\nqty,sku\n3,4\n", []string{"1 2", "f: line 3 is a header with other columns"},
		},
	})
}

func TestAProgramsHabitsAreNoFault(t *testing.T) {
	both := []string{"A 1", "B 2"}
	runTableCases(t, nil, map[string]tableCase{
		"rows end in a delimiter":     {"sku,qty\nA,1,\nB,2,\n", both},
		"the header ends in one":      {"sku,qty,\nA,1\nB,2\n", both},
		"empty cells are left off":    {"sku,qty,note\nA,1\nB,2\n", both},
		"a filled column has no name": {"sku,qty,\nA,1,x\nB,2,y\n", both},
		"a name is wrapped":           {"\"Unit\nprice\",sku,qty\n9,A,1\n9,B,2\n", both},
		"a title has lines":           {"\"Sales\n2026\nMarch\"\nsku,qty\nA,1\nB,2\n", both},
		"a note has lines":            {"sku,qty,note\nA,1,\"one, two\n\nthree\"\nB,2,\n", both},
		"a note's line is as wide":    {"sku,qty,note\nA,1,\"Gift\nfor Ann, Bob, and Sue\"\nB,2,\n", both},
		"two notes have lines": {
			"a,sku,b,qty\n\"x\ny\",A,\"\"\"x\"\"\ny, z, and, so, on, too\",1\n,B,,2\n", both,
		},
		"an inch mark":                  {"sku,name,qty\nA,Pan 12\",1\nB,\"Pan 12\" wide\",2\n", both},
		"an inch mark is not doubled":   {"sku,name,qty\n\"A\",\"Pan 12\"\",\"1\"\n\"B\",\"Mug\",\"2\"\n", both},
		"such a mark ends the line":     {"sku,qty,name\n\"A\",\"1\",\"Pan 12\"\"\n\"B\",\"2\",\"Mug\"\n", both},
		"a TSV has an unpaired quote":   {"sku\tname\tqty\nA\t\"Sign\t1\nB\tPan 12\"\t2\n", both},
		"a TSV's cell starts in quotes": {"sku\tname\tqty\nA\t\"Big\" mug\t1\nB\tCup\t2\n", both},
	})
}

func TestAnUnpairedQuoteSpoilsOnlyItsOwnRow(t *testing.T) {
	want := []string{"2: a quote opens here", "B 2", "C 3"}
	runTableCases(t, nil, map[string]tableCase{
		"never closed":           {"sku,name,qty\nA,\"Sign,1\nB,Mug,2\nC,Cup,3\n", want},
		"closed on the next row": {"sku,name,qty\nA,\"Sign,1\nB,Pan 12\",2\nC,Cup,3\n", want},
		"closed later":           {"sku,name,qty\nA,\"Si\nB,Mug,2\nC,Pan 12\",3\n", want},
		"before a quoted cell":   {"sku,name,qty\nA,\"Si\nB,\"Mug\",2\nC,Cup,3\n", want},
		"in a TSV's SKU":         {"sku\tqty\n\"A\t1\nB\t2\nC\t3\n", want},
	})
}

func TestWhatAReportPrintsAroundItsRowsIsNoData(t *testing.T) {
	const count, page = " left out: a count of the rows", " left out: a page's"
	runTableCases(t, nil, map[string]tableCase{
		"psql": {" sku | qty\n-----+-----\n A   |   1\n(1 row)\n", []string{"A 1", "4" + count}},
		"mysql": {
			"+---+---+\n| sku | qty |\n+---+---+\n| A | 1 |\n+---+---+\n1 row in set (0.00 sec)\n",
			[]string{"A 1", "6" + count},
		},
		"sqlcmd": {"sku,qty\n---,---\nA,1\n\n(1 rows affected)\n", []string{"A 1", "5" + count}},
		"pages": {
			"04.03.2026  List  1\n-----\n|sku|qty|\n|-------|\n|A  | 3-|\nPage 1 of 2\n" +
				"\f04.03.2026  List  2\n|sku|qty|\n|B  | 4 |\n|*  | 1 |\n",
			[]string{"A -3", "6" + page, "7 left out: the title again", "B 4", "10 left out: a row of totals"},
		},
		"a sorted header": {"A,1\nsku,qty\nZ,2\n", []string{"1 left out: a row above the header", "Z 2"}},
		"spaces":          {"sku   qty\n----- ---\nA       1\n", []string{"f: line 1 has no comma"}},
	})
}

func TestTotalsAreToldFromData(t *testing.T) {
	const rows, totals = "sku,bin,qty\nA,x,10\nB,x,5\n", " left out: a row of totals"
	after := func(more ...string) []string { return append([]string{"A 10", "B 5"}, more...) }
	runTableCases(t, nil, map[string]tableCase{
		"a label for a SKU":   {rows + "Total:,,15\n", after("4" + totals)},
		"a label elsewhere":   {rows + ",Summe,15\n", after("4" + totals)},
		"no label":            {rows + ",,15\n", after("4" + totals)},
		"no label and no sum": {rows + ",,14\n", after("4: sku is missing")},
		"a label and no sum":  {rows + "TOTAL,,14\n", after(`4: "TOTAL" looks like the label of a row of totals`)},
		"subtotals": {
			rows + "Total for x,,15\nC,y,2\nC Total,,2\nGrand Total,,17\n",
			after("4"+totals, "C 2", "6"+totals, "7"+totals),
		},
		"an unknown label":  {rows + "Razem,,15\n", after(`4: "Razem" looks like`)},
		"a sum by chance":   {rows + "JUG,,15\n", after("JUG 15")},
		"totals come first": {"sku,bin,qty\nTotal,,1\nA,x,1\n", []string{`2: "Total" looks like`, "A 1"}},
		"a brand": {
			rows + "Total 5W30,x,3\nTOTAL,x,4\nC,Total,22\nTOTAL-1,,44\n",
			after("Total 5W30 3", "TOTAL 4", "C 22", "TOTAL-1 44"),
		},
		"a whole row that is a sum": {rows + "Total,x,15\n", after(`4: "Total" looks like`)},
		"a subtotal in a column that is not read": {
			"sku,size,qty\nA,S,2\nA,M,3\nA,Total,5\n", []string{"A 2", "A 3", `4: "Total" looks like`},
		},
		"a brand sold twice": {"sku,brand,qty\nA,Total,1\nA,Total,1\n", []string{"A 1", "A 1"}},
		"marked as text":     {rows + "=\"Total\",,15\n", after("Total 15")},
	})
	runTableCases(t, map[string]string{"locationId": "bin"}, map[string]tableCase{
		"a label for a location": {
			"sku,bin,qty\nA,x,1\nA,y,2\nA,Total,3\n", []string{"A 1", "A 2", `4: "Total" looks like`},
		},
	})
	runTableCases(t, map[string]string{"eventTime": "day"}, map[string]tableCase{
		"a sale at its own moment": {
			"day,sku,qty\n2026-03-04 09:00,A,1\n2026-03-04 09:10,Total,1\n", []string{"A 1", "Total 1"},
		},
		"of movements": {"day,sku,qty\n2026-03-04,A,-1\nTotal,,-1\n", []string{"A -1", "3" + totals}},
	})
}

func TestACellThatASpreadsheetDamagedIsRefused(t *testing.T) {
	causes := map[string][]string{
		"has rounded":           {"8.50003E+11", "8,50003E+11", "1E+15", "8.5E11"},
		"a spreadsheet's error": {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "########", "Err:502"},
		"into a date":           {"4-Mar", "Mar-26", "04-Mar-26", "04. Mrz", "3/4/2026", "01.02.2003"},
		"formatted as a number": {"850001112223.0", "850,001,112,223"},
		"a missing value":       {"NULL", `\N`, "nan", "N/A", "None", "undefined"},
	}
	for cause, cells := range causes {
		for _, cell := range cells {
			_, err := readAll(movements(t, nil), "sku;qty\n"+cell+";1\n")
			require.ErrorContains(t, err, cause, cell)
			requireRows(t, movements(t, nil), tableCase{"sku;qty\n=\"" + cell + "\";1\n", []string{cell + " 1"}})
		}
	}
	sound := []string{"1E5", "85123E", "12E34", "MAR-04", "#1001", "#A1", "NAN", "4711.00", "01-02-03", "'90s"}
	for _, sku := range sound {
		requireRows(t, movements(t, nil), tableCase{"sku;qty\n" + sku + ";1\n", []string{sku + " 1"}})
	}
	runTableCases(t, map[string]string{"eventId": "order+line", "locationId": "bin"}, map[string]tableCase{
		"in a part of an id": {
			"order,line,bin,sku,qty\n5.5E+12,1,x,A,1\n", []string{`2: eventId "5.5E+12" is a number`},
		},
		"in a quantity": {
			"order,line,bin,sku,qty\n5,1,x,A,###\n", []string{`2: deltaQuantity "###" is a spreadsheet's`},
		},
		"in a location": {"order,line,bin,sku,qty\n5,1,2-Jan,A,1\n", []string{`2: locationId "2-Jan" looks like`}},
	})
}

func TestANullIsAbsentButAReferenceIsKeptAsWritten(t *testing.T) {
	events, err := readAll(movements(t, nil), "sku,qty,locationId,reference\nA,1,NULL,NULL\n")
	require.NoError(t, err)
	require.Empty(t, events[0].LocationID)
	require.Equal(t, "NULL", events[0].Reference)

	_, err = readAll(movements(t, nil), "sku,qty,reference\nA,1,5.5E+12\n")
	require.ErrorContains(t, err, "has rounded", "rounding would merge derived ids")
}

func TestASpreadsheetsApostropheIsDropped(t *testing.T) {
	runTableCases(t, nil, map[string]tableCase{
		"where it is needed": {
			"sku,qty\n'0085,'-2\n'=A1,1\n''7,1\n'TIS,1\nA,1\n", []string{"0085 -2", "=A1 1", "'7 1", "'TIS 1", "A 1"},
		},
		"in a whole column": {"sku,qty\n'MUG,1\n'CUP,2\n", []string{"MUG 1", "CUP 2"}},
	})
	inFormat1 := newReader(t, movements(t, nil).mapping, format1Rules, Spelling{})
	requireRows(t, inFormat1, tableCase{"sku,qty\n'0085,1\n", []string{"'0085 1"}})
}

func TestAColumnThatOnlyLooksLikeAFieldIsRefusedUntilItIsMapped(t *testing.T) {
	columns := map[string]string{
		"minQuantity": "Min Quantity", "origin": "Origin", "holdQuantity": "hold_quantity",
		"countedQuantity": "Counted Quantity",
	}
	for field, column := range columns {
		text := "sku,qty," + column + "\nA,1,\n"
		_, err := readAll(movements(t, nil), text)
		require.ErrorContains(t, err, "leave it unread with --field "+field+"=")
		for _, source := range []string{"", column} {
			requireRows(t, movements(t, map[string]string{field: source}), tableCase{text, []string{"A 1"}})
		}
	}
	_, err := read(t, "Min Quantity,"+csvHeader+"10,"+csvRow, Spelling{})
	require.ErrorContains(t, err, "--field 'minQuantity=Min Quantity'")
}

// FuzzCellsAgreeWithTheStandardLibrary holds the splitting of a well-formed line to encoding/csv.
func FuzzCellsAgreeWithTheStandardLibrary(f *testing.F) {
	f.Add("plain", `a "b", c`, `"`)
	f.Add("", " padded ", `"",`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if strings.ContainsAny(a+b+c, "\r\n") {
			t.Skip()
		}
		var line bytes.Buffer
		require.NoError(t, csv.NewWriter(&line).WriteAll([][]string{{a, b, c}}))
		got := split(nil, strings.TrimSuffix(line.String(), "\n"), ',', doubled)
		require.Equal(t, splitLine{cells: []string{a, b, c}}, got)
	})
}

func FuzzAnyFileIsReadWithItsLinesInOrder(f *testing.F) {
	f.Add("sku,name,qty\nA,\"Si\nB,Mug,2\nTotal,,2\n(2 rows)\n")
	f.Add("Date;Time;Time Zone;Item;Qty\n03/04/2026;10:00 CST;London;'1;1.000\n")
	f.Add(`{"id":1,"at":"03/04/2026","lines":[{"sku":"A","quantity":"1,000"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		plain := newReader(t, codec.Mapping{}, codec.LatestRules, Spelling{})
		joining := movements(t, map[string]string{"eventTime": "Date+Time"})
		for _, reader := range []*Reader{plain, movements(t, nil), joining} {
			line := 0
			for row, err := range reader.Events("f", strings.NewReader(text)) {
				if err == nil {
					require.GreaterOrEqual(t, row.Line, line)
					line = row.Line
				}
			}
		}
	})
}

func BenchmarkPlainCSV(b *testing.B) {
	var text strings.Builder
	text.WriteString("eventId,sellerId,sku,name,deltaQuantity,eventTime\n")
	for i := range 50_000 {
		fmt.Fprintf(&text, "%d-1,acme,SKU-%d,White mug,-%d,2026-03-04T09:15:00Z\n", 536365+i, i%997, i%7)
	}
	reader, err := NewReader(codec.Mapping{}, codec.LatestRules, Spelling{})
	require.NoError(b, err)
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		for row, err := range reader.Events("f", strings.NewReader(text.String())) {
			if err != nil || row.Bad != nil {
				b.Fatal(err, row.Bad)
			}
		}
	}
}
