package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// rowCounts is the part of the report of `send --json` that accounts for the rows.
type rowCounts struct{ Events, Repeats, BadRows, Ignored, LeftOut, Sent, Accepted, Duplicates, Rejected int }

func TestSendRefusesRowsThatWouldMergeAndAccountsForTheRest(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	orders := writeFile(t, "orders.csv", "order,line,sku,qty\n1,1,MUG,1\n1,1,MUG,1\n2,1,CUP,3\n2,2,CUP,3\n")
	mapping := strings.Fields("--set sellerId=acme --set eventTime=2026-03-04 --field deltaQuantity=-qty")
	byOrder := slices.Concat([]string{"send", orders, "--field", "eventId=order"}, mapping)
	require.Contains(t, r.run(1, byOrder...).err, `orders.csv:5: this row and line 4 share the id "2"`)
	require.Equal(t, rowCounts{Events: 3, Repeats: 1, BadRows: 1}, asJSON[rowCounts](r, 1, byOrder...))
	require.Regexp(t, `deltaQuantity +from column "qty", as -qty`, r.run(1, append(byOrder, "--dry-run")...).out)

	skipping := append(byOrder, "--skip-bad-rows", "--wait")
	require.Equal(t, rowCounts{Events: 3, Repeats: 1, BadRows: 1, Sent: 3, Accepted: 2, Duplicates: 1},
		asJSON[rowCounts](r, 0, skipping...))
	require.Regexp(t, `Not used: 1 bad row.\n1 row is a duplicate`, r.ok(skipping...))
	require.Equal(t, map[string]int64{"acme:MUG": -1, "acme:CUP": -3}, r.changelogStock())
}

func TestAStockFilesSkippedRowIsNeitherAZeroNorAMatch(t *testing.T) {
	r := newRig(t)
	const text = "sellerId,sku,quantity\nacme,MUG,4\nacme,CUP,not stocked\nacme,JUG,1\nacme,JUG,2\n"
	file := writeFile(t, "stock.csv", text)
	refused := r.run(1, "init", "--opening", file, "--dry-run")
	require.Regexp(t, `(?s)stock.csv:3: .*stock.csv:5: .*2 rows are bad`, refused.err)
	require.Regexp(t, `acme +MUG +4`, refused.out)
	require.Contains(t, r.ok("init", "--opening", file, "--dry-run", "--skip-bad-rows"), "opening stock of 1 key")
	r.run(1, "init", "--opening", file)
	require.Contains(t, r.run(0, "init", "--opening", file, "--skip-bad-rows").err, "has no opening stock")
	r.process()
	r.ok("send", "--wait", writeFile(t, "cup.jsonl", mug("e1", 5).of("CUP").json()))
	require.Equal(t, map[string]int64{"acme:MUG": 4, "acme:CUP": 5}, r.viewStock())

	require.Contains(t, r.run(1, "stock", "--compare", file).err, "nothing was compared")
	require.Regexp(t, `(?s)0 differences from the file's 1 row.*2 bad rows.*was not compared`,
		r.run(0, "stock", "--compare", file, "--skip-bad-rows").err)

	others := writeFile(t, "others.csv", "sellerId,sku,quantity\nShop,MUG,4\n")
	require.Contains(t, r.run(1, "stock", "shop", "--compare", others).err, `another seller's, such as "Shop"`)
}

func TestFilesAreUnfoldedAndFiltered(t *testing.T) {
	r := newRig(t)
	stock := writeFile(t, "stock.json", `{"shop":"acme","items":[{"style":"MUG","size":"L","kg":0.004,"state":"new"},`+
		`{"style":"MUG","size":"L","kg":9,"state":"broken"}]}`)
	const mapping = "--each items --field sellerId=shop --field sku=style+size --field quantity=kg*1000 --where state="
	opening := "init --opening " + stock + " " + strings.ReplaceAll(mapping, "--", "--opening-")
	require.Contains(t, r.run(1, strings.Fields(opening+"New")...).err, "--opening-where")
	r.ok(strings.Fields(opening + "new")...)
	r.process()
	require.Equal(t, map[string]int64{"acme:MUG:L": 4}, r.viewStock())
	require.Contains(t, r.run(0, strings.Fields("stock --compare "+stock+" "+mapping+"new")...).err, "1 row ignored")

	sales := writeFile(t, "sales.jsonl", `{"type":"sale","lines":[{"qty":1},{"qty":1},{"qty":5},{"qty":5}]}`+"\n"+
		`{"type":"quote","lines":[{"qty":1}]}`)
	send := "send " + sales + " --wait --derive-ids --each lines --field deltaQuantity=-qty --set sellerId=acme " +
		"--set sku=MUG:L --set eventTime=2026-03-04 --set minQuantity=0 --where type="
	require.Contains(t, r.run(1, strings.Fields(send+"Sale")...).err, "--where")
	require.Equal(t, rowCounts{Events: 4, Ignored: 1, Sent: 4, Accepted: 2, Rejected: 2},
		asJSON[rowCounts](r, 5, strings.Fields(send+"sale")...))
}
