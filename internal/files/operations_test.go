package files

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var format1Rules = codec.Rules{Format: ledger.Format1}

// mugMapping leaves only the operation and the location to a file.
func mugMapping(fields map[string]string) codec.Mapping {
	set := map[string]string{"sellerId": "acme", "sku": "MUG", "eventTime": "2026-03-04"}
	return codec.Mapping{Fields: fields, Set: set, DeriveIDs: true}
}

func readRows(t *testing.T, mapping codec.Mapping, rules codec.Rules, text string) (rows []Row) {
	t.Helper()
	for row, err := range newReader(t, mapping, rules, Spelling{}).Events("f", strings.NewReader(text)) {
		require.NoError(t, err)
		row.TooNew = slices.Clone(row.TooNew)
		rows = append(rows, row)
	}
	return rows
}

func TestATableMixesOperationsWithBlankCells(t *testing.T) {
	const text = "Delta Quantity,Counted Quantity,Transfer Quantity,To Location ID,Confirms\n" +
		"-2,,,,\n,0,,,\n,,\"1,000.00\",B,\n,,,,h1\n1,1,,,\n"
	rows := readRows(t, mugMapping(nil), codec.LatestRules, text)
	for i, want := range []*ledger.Operation{ledger.Adjust, ledger.Count, ledger.Transfer, ledger.Confirm} {
		require.NoError(t, rows[i].Bad)
		require.Same(t, want, ledger.OperationOf(&rows[i].Event))
	}
	require.EqualValues(t, 1000, *rows[2].Event.TransferQuantity)
	require.ErrorContains(t, rows[4].Bad, "f:6: countedQuantity cannot be given together with deltaQuantity")
}

func TestAStocktakeCountsZeroButNotABlank(t *testing.T) {
	const text = "Shelf,Found\nA,0\nB,\nC,6\n"
	rows := readRows(t, mugMapping(map[string]string{"countedQuantity": "Found"}), codec.LatestRules, text)
	require.Equal(t, new(int64(0)), rows[0].Event.CountedQuantity)
	require.EqualError(t, rows[1].Bad, `f:3: countedQuantity (read from "Found") is missing`)
}

func TestAStocktakesTotalIsNoSKU(t *testing.T) {
	mapping := codec.Mapping{DeriveIDs: true, Set: map[string]string{"sellerId": "acme", "eventTime": "2026-03-04"}}
	const table = "sku,countedQuantity\nMUG,4\nSUM,2\nTotal:,6\n"
	rows := readRows(t, mapping, codec.LatestRules, table)
	require.True(t, rows[1].IsEvent())
	require.ErrorContains(t, rows[2].Bad, "a row of totals")

	const count = `{"sku":%q,"countedQuantity":%d}` + "\n"
	text := fmt.Sprintf(strings.Repeat(count, 3), "MUG", 4, "SUM", 2, "Total", 6)
	require.True(t, readRows(t, mapping, codec.LatestRules, text)[2].IsEvent(), "JSON has no rows of totals")

	mapping.Where = []string{"sku!=Total:"}
	require.True(t, readRows(t, mapping, codec.LatestRules, table)[2].Ignored)
}

func TestAConditionThatNoRowOfJSONHasIsRefused(t *testing.T) {
	const paid = `{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,` +
		`"eventTime":"2026-03-04","status":"paid"}`
	_, err := readAll(newReader(t, codec.Mapping{Where: []string{"status!=void"}}, codec.LatestRules, Spelling{}), paid)
	require.NoError(t, err)
	_, err = readAll(newReader(t, codec.Mapping{Where: []string{"stauts!=void"}}, codec.LatestRules, Spelling{}), paid)
	require.ErrorContains(t, err, `no row has "stauts"`)
}

func TestAConstantOperationNeedsNoColumn(t *testing.T) {
	mapping := mugMapping(nil)
	mapping.Set["countedQuantity"] = "0"
	require.Equal(t, new(int64(0)), readOne(t, mapping, codec.LatestRules, "locationId\nA\n").CountedQuantity)
}

func TestFormat1NamesTheUpgradeOrWhatItLeavesUnread(t *testing.T) {
	_, err := readAll(newReader(t, mugMapping(nil), format1Rules, Spelling{}), "Counted Quantity\n3\n")
	require.ErrorContains(t, err, "stockledger upgrade")

	rows := readRows(t, mugMapping(nil), format1Rules, "deltaQuantity,locationId,holdQuantity\n1,A,\n,,2\n")
	require.Empty(t, rows[0].Event.LocationID)
	require.Equal(t, []codec.Field{codec.FieldOf(ledger.FieldLocationID)}, rows[0].TooNew)
	require.ErrorContains(t, rows[1].Bad, "holdQuantity needs a flow of format 2")
}

func TestAJSONFileMayHoldOrders(t *testing.T) {
	const order = `{"orderId":"o1","eventTime":"2026-03-04","lines":[{"sellerId":"acme","sku":"MUG","quantity":2}]}`
	text := jsonSale + "\n" + order + "\n" + strings.Replace(order, ":2", ":0", 1)
	rows := readRows(t, codec.Mapping{}, codec.LatestRules, text)
	require.Nil(t, rows[0].Order)
	require.Equal(t, []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 2}}, rows[1].Order.Lines)
	require.ErrorContains(t, rows[2].Bad, "must be at least 1")

	require.ErrorContains(t, readRows(t, codec.Mapping{}, format1Rules, order)[0].Bad, "stockledger upgrade")
}
