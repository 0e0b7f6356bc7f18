package crosscheck

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// smallSorterBytes makes even a few rows go through several runs of a temporary file.
const smallSorterBytes = 2000

// mugs leaves the id, the quantity and the optional fields to the files. Each pair is a field and its source.
func mugs(pairs ...string) codec.Mapping {
	m := codec.Mapping{
		Fields: map[string]string{},
		Set:    map[string]string{"sellerId": "acme", "sku": "MUG", "eventTime": "2026-03-04"},
	}
	for _, pair := range pairs {
		name, source, _ := strings.Cut(pair, "=")
		m.Fields[name] = source
	}
	return m
}

func derived(m codec.Mapping) codec.Mapping {
	m.DeriveIDs = true
	return m
}

// check reads the texts as the files a, b and so on. It returns the events that would be sent.
func check(t *testing.T, m codec.Mapping, texts ...string) (found Findings, sent []ledger.Event) {
	t.Helper()
	reader, err := files.NewReader(m, codec.LatestRules, files.Spelling{})
	require.NoError(t, err)
	names := strings.Split("abcdef"[:len(texts)], "")
	read := func(visit Visitor) error {
		for file, text := range texts {
			for row, err := range reader.Events(names[file], strings.NewReader(text)) {
				require.NoError(t, err)
				require.NoError(t, row.Bad)
				require.NoError(t, visit(file, &row))
			}
		}
		return nil
	}
	c := newChecker(reader, names, smallSorterBytes)
	defer c.Close()
	_ = read(func(_ int, row *files.Row) error { return c.Add(row) })
	found, err = c.Finish(t.Context(), read)
	require.NoError(t, err)
	_ = read(func(_ int, row *files.Row) error {
		isRefused, err := c.Resolve(row)
		if row.IsEvent() && !isRefused {
			sent = append(sent, row.Event)
		}
		return err
	})
	return found, sent
}

func onlyRefusal(t *testing.T, m codec.Mapping, texts ...string) Refusal {
	t.Helper()
	found, _ := check(t, m, texts...)
	require.EqualValues(t, 1, found.Refused)
	return found.Refusals[0]
}

// A model decides events as the ledger does.
type model struct{ ids ledger.MemoryIDs }

// decide gives a conflict as rejected, and any new id as accepted.
func (m model) decide(t *testing.T, e ledger.Event) ledger.Outcome {
	delivery := ledger.Delivery{Event: e, ID: e.ID(e.Key()), Format: ledger.LatestFormat, BeforeStart: true}
	decision, err := ledger.Decide(&ledger.State{IDs: m.ids}, &delivery)
	require.NoError(t, err)
	if decision.Outcome == ledger.Duplicate || decision.Fault.Reason == ledger.Conflict {
		return decision.Outcome
	}
	var entry ledger.Entry
	decision.Record(&entry, &delivery, ledger.Level{}, time.Time{})
	require.NoError(t, entry.Remember(m.ids, e.Key(), delivery.ID))
	return ledger.Accepted
}

func outcomesOf(t *testing.T, events []ledger.Event) map[ledger.Outcome]int64 {
	m, counts := model{ids: ledger.MemoryIDs{}}, map[ledger.Outcome]int64{}
	for _, e := range events {
		counts[m.decide(t, e)]++
	}
	return counts
}

// requireCounted requires that no row is refused, and that the ledger would count so many of them.
func requireCounted(t *testing.T, want int64, m codec.Mapping, texts ...string) {
	t.Helper()
	found, sent := check(t, m, texts...)
	require.Empty(t, found.Refusals)
	require.Equal(t, want, outcomesOf(t, sent)[ledger.Accepted])
	require.Equal(t, int64(len(sent))-want, found.Repeats)
}

func TestRowsWithOneIDAreDuplicatesOnlyIfNoCellDiffers(t *testing.T) {
	const text = "order,Line No,qty,note\n7,1,1,\n7,1,1,\n8,1,2,\n8,1,1,\n9,1,1,\n9,2,1,\n6,1,1,\n6,1,1,gift\n"
	found, sent := check(t, mugs("eventId=order", "deltaQuantity=-qty"), text)
	require.Len(t, sent, 5)
	require.Equal(t, []string{"a:3 repeats line 2"}, found.RepeatExamples)
	require.Len(t, found.Refusals, 3)
	const problem = `a:5: this row and line 4 share the id "8" of "acme:MUG", and differ in "qty" ("1" here, "2" there)`
	require.Equal(t, problem, found.Refusals[0].Problem)
	require.Contains(t, found.Refusals[0].Advice, "--derive-ids in place of --field eventId=order")
	require.Contains(t, found.Refusals[1].Advice, "--field 'eventId=order+Line No'")
	require.Contains(t, found.Refusals[2].Problem, `"note" ("gift" here, "" there)`)
}

func TestFilesAreComparedByTheNamesOfTheColumnsThatBothHave(t *testing.T) {
	const first = "eventId,deltaQuantity,Unit Price\ne1,2,4.50\n"
	requireCounted(t, 1, mugs(), first, "unit_price,extra,deltaQuantity,eventId\n4.50,x,2.0,e1\n")
	requireCounted(t, 1, mugs(), first, `{"event_id":"e1 ","deltaQuantity":2,"unitPrice":"4.50"}`)

	refusal := onlyRefusal(t, mugs(), first, "unit_price,deltaQuantity,eventId\n3.00,2,e1\n")
	require.Contains(t, refusal.Problem, `b:2: this row and a:2 share the id "e1"`)
	require.Contains(t, refusal.Problem, `"unit_price" ("3.00" here, "4.50" there)`)

	refusal = onlyRefusal(t, mugs(), first, `{"eventId":"e1","deltaQuantity":3}`)
	require.Contains(t, refusal.Problem, `"deltaQuantity" ("3" here, "2" there)`)
}

func TestJSONRowsDifferByAMemberThatIsNotRead(t *testing.T) {
	const line = `{"eventId":"e1","deltaQuantity":2,"item":{"line":1,"tags":["a", "b"]}}` + "\n"
	const respelled = `{"item":{"tags":["a","b"],"line":"1"},"delta_quantity":"2.0","eventId":"e1"}`
	requireCounted(t, 1, mugs(), line+respelled)
	refusal := onlyRefusal(t, mugs(), line+strings.Replace(line, ":1", ":2", 1))
	require.Contains(t, refusal.Advice, "--field eventId=eventId+item.line")
}

func TestTheWayOutForTheFilesOfTwoTillsCountsEveryRow(t *testing.T) {
	const front, back = "deltaQuantity,receipt,till\n1,1,front\n2,2,front\n", "till,deltaQuantity,receipt\nback,1,5\n"
	refusal := onlyRefusal(t, derived(mugs()), front, back)
	require.Contains(t, refusal.Problem, `differ in "till" ("back" here, "front" there), "receipt"`)
	require.Contains(t, refusal.Advice, "--field origin=till;")
	requireCounted(t, 3, derived(mugs("origin=till")), front, back)
}

func TestTheWayOutForExportsThatOverlapCountsEachRowOnce(t *testing.T) {
	const monday, overlap = "deltaQuantity,invoice\n1,A\n1,B\n", "deltaQuantity,invoice\n1,B\n2,C\n"
	require.Contains(t, onlyRefusal(t, derived(mugs()), monday, overlap).Advice, "--field reference=invoice ")
	requireCounted(t, 3, derived(mugs("reference=invoice")), monday, overlap)
	requireCounted(t, 2, derived(mugs()), monday, monday)
}

func TestOccurrencesCountWithinAFileAndALocation(t *testing.T) {
	const text = "locationId,deltaQuantity\nA,1\nB,1\nA,1\n,1\nB,1\n,2\n"
	_, sent := check(t, derived(mugs()), text, text)
	require.Len(t, sent, 12)
	// The row with no location shares its id with no other, which would be a conflict.
	occurrences := []int64{1, 1, 2, 3, 4, 1}
	for i, e := range sent {
		require.Equal(t, codec.DeriveID(&e, occurrences[i%len(occurrences)]), e.EventID, "row %d", i)
	}
}

func TestCountsOfOnePlaceAndTimeMustBeAlike(t *testing.T) {
	const header = "Shelf,countedQuantity\n"
	for _, texts := range [][]string{
		{header + "A,0\nB,6\n"},
		{header + "A,6\nB,6\n"},
		{header + "A,0\n", header + "B,6\n"},
	} {
		refusal := onlyRefusal(t, derived(mugs()), texts...)
		require.Contains(t, refusal.Problem, `count "acme:MUG" at the same time`)
		require.Contains(t, refusal.Advice, "--field locationId=Shelf")
		requireCounted(t, 2, derived(mugs("locationId=Shelf")), texts...)
	}
}

func TestIDsAreToldApartAsTheLedgerDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	// Each row is a file's only one with its id, so that only the fields are compared.
	texts := make([]string, 6)
	m := model{ids: ledger.MemoryIDs{}}
	var want []string
	for file := range texts {
		for id := range 500 {
			e := ledger.Event{
				EventID: fmt.Sprint(id), SellerID: "acme", SKU: "MUG", DeltaQuantity: int64(random.IntN(2)),
				LocationID: pick("", "A", "A", "B", "C"), Origin: pick("", "x", "y", "z"),
			}
			const row = `{"eventId":%q,"deltaQuantity":%d,"locationId":%q,"origin":%q}` + "\n"
			texts[file] += fmt.Sprintf(row, e.EventID, e.DeltaQuantity, e.LocationID, e.Origin)
			if m.decide(t, e) != ledger.Rejected {
				want = append(want, fmt.Sprint(e.EventID, e.Scope()))
			}
		}
	}
	found, sent := check(t, mugs(), texts...)
	var got []string
	for _, e := range sent {
		got = append(got, fmt.Sprint(e.EventID, e.Scope()))
	}
	require.Equal(t, want, got)
	require.Equal(t, outcomesOf(t, sent)[ledger.Duplicate], found.Repeats)
	require.Len(t, found.Refusals, maxExamples)
	require.Equal(t, 1, found.Refusals[maxExamples-1].File, "the first are explained")
}

func TestEnvelopesDoNotTellRowsApartAndWhatIsInThemDoes(t *testing.T) {
	const event = `{"eventId":"e1","deltaQuantity":2,"line":1}`
	for _, envelope := range []string{
		`{"specversion":"1.0","id":"TRY","data":EVENT}`,
		`{"op":"c","ts_ms":TRY,"source":{"lsn":TRY},"after":EVENT}`,
	} {
		first := strings.NewReplacer("TRY", "1", "EVENT", event).Replace(envelope) + "\n"
		again := strings.NewReplacer("TRY", "2", "EVENT", event).Replace(envelope)
		requireCounted(t, 1, mugs(), first+event+"\n"+again)
		otherLine := strings.Replace(again, `"line":1`, `"line":2`, 1)
		require.Contains(t, onlyRefusal(t, mugs(), first+otherLine).Problem, `differ in "line" ("2" here, "1" there)`)
	}
}

func TestAnElementIsComparedWithItsRecordButNotItsSiblings(t *testing.T) {
	m := mugs("eventId=id", "deltaQuantity=qty")
	m.Each = "lines"
	const order = `{"id":70,"lines":[{"id":1,"qty":2}]}` + "\n"
	requireCounted(t, 2, m, order+`{"id":70,"lines":[{"id":1,"qty":2},{"id":2,"qty":2}]}`)
	refusal := onlyRefusal(t, m, order+strings.Replace(order, "70", "71", 1))
	require.Contains(t, refusal.Problem, `differ in "$.id" ("71" here, "70" there)`)
}
