package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// sharedInputs has small files in the shape of real exports, and a README with the right result of each.
const sharedInputs = "../../shared/inputs"

// An inputCase is one command on those files.
type inputCase struct {
	// command has its arguments apart by spaces, and "~" for a space within one. Files go by their bare
	// names, and SELLER is one that only this case has.
	command string
	status  int
	// says are patterns for what the command prints.
	says []string
	// stock is the seller's afterwards, by SKU.
	stock map[string]int64
	// seller is set if the files name it, or if the case goes on from an earlier one.
	seller string
}

const (
	sendAsSeller  = "send --wait --set sellerId=SELLER "
	previewStock  = "init --flow unmade --dry-run --opening-set sellerId=SELLER --opening "
	compareSeller = "stock SELLER --set sellerId=SELLER --compare "
	tills         = "till-front.csv till-back.csv --derive-ids --field deltaQuantity=-qty --field eventTime=date"
	changes       = "cdc-update-delete.jsonl --field sku=after.sku --field eventTime=after.at "
	orderLines    = "order-with-lines.json --field eventId=id --field deltaQuantity=-quantity " +
		"--field eventTime=created_at"
)

var inputCases = []inputCase{
	{
		command: sendAsSeller + "order-same-sku-twice.csv --field eventId=order --field deltaQuantity=-qty " +
			"--field eventTime=placed",
		status: 1,
		says:   []string{`csv:5: this row and line 4 .* "qty" .*order\+line.*--derive-ids`, `1 row is a duplicate`},
	},
	{
		command: sendAsSeller + "order-same-sku-twice.csv --derive-ids --field deltaQuantity=-qty " +
			"--field eventTime=placed",
		stock: map[string]int64{"MAT-M": -2, "PAD-XL": -3},
	},
	{command: sendAsSeller + tills, status: 1, says: []string{`differ in "till".*--field origin=till`}},
	{command: sendAsSeller + tills + " --field origin=till", stock: map[string]int64{"MUG": -2, "CUP": -2, "JUG": -1}},
	{command: sendAsSeller + "rownum-monday.csv", seller: "rownum", stock: map[string]int64{"MUG": 10, "CUP": 6}},
	{
		command: sendAsSeller + "rownum-tuesday.csv", seller: "rownum",
		status: 5, says: []string{"2 rejected"}, stock: map[string]int64{"MUG": 10, "CUP": 6},
	},
	{
		command: sendAsSeller + "below-minimum.csv",
		status:  5, says: []string{"1 rejected"}, stock: map[string]int64{"MUG": 0},
	},
	{command: "send --wait cloudevents-two-sources.jsonl", seller: "d4", stock: map[string]int64{"MUG": -3}},
	{
		command: sendAsSeller + changes + "--field eventId=after.id --field deltaQuantity=after.qty",
		status:  1, says: []string{`jsonl:3: .*update`, `jsonl:4: .*delete`},
	},
	{
		command: sendAsSeller + changes + "--field eventId=after.id --field countedQuantity=after.qty",
		says:    []string{"4 accepted"}, stock: map[string]int64{"MUG": 0},
	},
	{
		command: previewStock + "stock-inch-mark-shifts-columns.tsv --opening-field sku=MSKU " +
			"--opening-field quantity=Ending~Warehouse~Balance",
		says: []string{`PAN +42`},
	},
	{command: sendAsSeller + "cut-short.csv", status: 1, says: []string{`cut-short.csv:3: `}},
	{command: sendAsSeller + "rounded-id-and-sku.csv", status: 1, says: []string{`csv:2: .*E\+1`}},
	{
		command: compareSeller + "stock-total-row.csv --field sku=Item --field quantity=Balance~Qty",
		status:  3, says: []string{`csv:4: left out: .*total`, `2 differences from the file's 2 rows`},
	},
	{command: sendAsSeller + "reorder-level-column.csv", status: 1, says: []string{`--field minQuantity=`}},
	{command: sendAsSeller + "reorder-level-column.csv --field minQuantity=", stock: map[string]int64{"MUG": 7}},
	{
		command: "send --wait padded.jsonl padded.csv", seller: "c3",
		says: []string{"1 accepted, 1 duplicate"}, stock: map[string]int64{"MUG": -2},
	},
	{
		command: compareSeller + "stock-apostrophe-sku.csv --field sku=Variant~SKU " +
			"--field quantity=Variant~Inventory~Qty",
		status: 3, says: []string{` 850001112223 `},
	},
	{command: "stock acme --compare stock-other-seller.csv", status: 1, says: []string{`another seller's.*"Acme"`}},
	{
		command: previewStock + "stock-not-stocked.csv --opening-field quantity=On~hand~(current)",
		status:  1, says: []string{`csv:3: .*not stocked`, `MUG +14`, `--skip-bad-rows`},
	},
	{
		command: previewStock + "stock-not-stocked.csv --opening-field quantity=On~hand~(current) --skip-bad-rows",
		says:    []string{`MUG +14`, `opening stock of 1 key`},
	},
	{
		command: previewStock + "stock-two-locations.csv --opening-field quantity=On~hand",
		status:  1, says: []string{`lines 2 and 3.*--opening-field locationId=Location`},
	},
	{
		command: previewStock + "stock-two-locations.csv --opening-field quantity=On~hand " +
			"--opening-field locationId=Location",
		says: []string{`MUG +Shop +4`, `MUG +Depot +6`, `opening stock of 1 key`},
	},
	{
		command: sendAsSeller + "tsv-unpaired-quote.tsv --field eventId=order-id --field eventTime=purchase-date " +
			"--field deltaQuantity=-quantity",
		stock: map[string]int64{"SIGN": -1, "MUG": -2, "PAN": -5, "CUP": -1},
	},
	{
		command: sendAsSeller + "sap-list.txt --field eventId=Mat.~Doc.+Item --field sku=Material " +
			"--field eventTime=Pstng~Date+Time --field deltaQuantity=Quantity",
		says: []string{"Sent 2 events"}, stock: map[string]int64{"500100": 37},
	},
	{
		command: "send --dry-run --set sellerId=SELLER zone-abbreviations.csv",
		says:    []string{`06-04T22:04:05`, `06-24T08:30:00`, `06-04T00:15:00`},
	},
	{command: sendAsSeller + orderLines, status: 1, says: []string{`--each line_items`}},
	{
		command: sendAsSeller + orderLines + " --each line_items",
		says:    []string{"2 accepted"}, stock: map[string]int64{"MUG": -2, "CUP": -1},
	},
	{
		command: "send --dry-run --set sellerId=SELLER pos-date-and-time-columns.csv --derive-ids " +
			"--field eventTime=Date+Time --field deltaQuantity=-Qty --timezone America/New_York",
		says: []string{`-2 +2026-03-05T00:01:12`, `1 +2026-03-05T15:00:00`},
	},
	{
		command: sendAsSeller + "cdc-date-column.jsonl --field eventId=after.id --field sku=after.sku " +
			"--field deltaQuantity=after.qty --field eventTime=after.day",
		status: 1, says: []string{`count of days`},
	},
}

func TestSharedInputsGiveTheirRightResults(t *testing.T) {
	entries, err := os.ReadDir(sharedInputs)
	if err != nil {
		t.Skip("the sample exports are not in ../shared/inputs")
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	r := newRig(t)
	r.init(2, strings.Fields("--field eventId=id --field deltaQuantity=qty --field eventTime=at --set sellerId=cdc")...)
	r.process()
	r.view()
	for i, c := range inputCases {
		if c.seller == "" {
			c.seller = "seller" + strconv.Itoa(i)
		}
		r.checkInput(c, names)
	}

	decimals, err := os.ReadFile(filepath.Join(sharedInputs, "connect-decimal.jsonl"))
	require.NoError(t, err)
	for value := range bytes.Lines(decimals) {
		r.produce(r.kgo, &kgo.Record{Value: value})
	}
	r.drained()
	require.Equal(t, map[string]int64{"BOLT": -533, "NUT": 4}, r.stockOfSeller("cdc"))
}

// checkInput runs a case, and goes on after a failure. The names are those of the files.
func (r *rig) checkInput(c inputCase, names []string) {
	args := strings.Fields(strings.ReplaceAll(c.command, "SELLER", c.seller))
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "~", " ")
		if slices.Contains(names, arg) {
			args[i] = filepath.Join(sharedInputs, arg)
		}
	}
	_, wait := r.launch("", args...)
	got := wait()
	said := got.out + got.err
	assert.Equal(r.t, c.status, got.status, "%s\n%s", c.command, said)
	for _, pattern := range c.says {
		assert.Regexp(r.t, pattern, said, c.command)
	}
	assert.Equal(r.t, c.stock, r.stockOfSeller(c.seller), c.command)
}

// stockOfSeller is by SKU, and nil if the seller has none.
func (r *rig) stockOfSeller(seller string) (stock map[string]int64) {
	for key, quantity := range r.viewStock() {
		sku, isSellers := strings.CutPrefix(key, seller+":")
		if isSellers && stock == nil {
			stock = map[string]int64{}
		}
		if isSellers {
			stock[sku] = quantity
		}
	}
	return stock
}
