package e2e

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

func TestUsage(t *testing.T) {
	r := unconnectedRig(t, "inventory")
	r.brokers = "127.0.0.1:1"
	require.Contains(t, r.ok("--version"), "stockledger version")
	require.Contains(t, r.ok("completion", "bash"), "__complete")
	require.Contains(t, r.ok("__complete", "rejections", "--reason", ""), "below_minimum")
	const commands = "dev init process serve send stock history rejections evidence status replay rewind " +
		"set-aside upgrade"
	for _, command := range strings.Fields(commands) {
		require.Contains(t, r.ok(command, "--help"), "Examples:")
	}
	for _, args := range []string{
		"nonsense",
		"stock --nonsense",
		"history acme",
		"rewind",
		"process --flow=a.b",
		"send f --field nonsense=x",
		"send f --timezone Mars",
		"replay --reset",
		"set-aside",
		"set-aside 12",
		"set-aside 0:9-3",
		"set-aside 0:9 --execute",
		"upgrade --field sku=code",
		"upgrade --field nonsense=",
	} {
		require.Contains(t, r.run(2, strings.Fields(args)...).err, "--help")
	}
}

func TestHostileTextStaysText(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	const escape, formula = "\x1b[2J\u202e\nx", "=cmd|' /C calc'!A0"
	for _, text := range []string{escape, formula} {
		e := event{ID: text, Seller: text, SKU: text, Delta: -1, Time: someDay}
		r.send(e, e)
		r.produce(r.kgo, &kgo.Record{Key: []byte(text), Value: []byte(text)})
	}
	r.exact()
	eventually(t, "status names the sellers", func() bool { return len(r.status().Traffic.Storm.Sellers) == 2 })
	shown := d.log() + r.server.log()
	shown += r.run(1, "stock", escape, "none").err
	shown += r.ok("status")
	shown += r.ok("replay", "--seller", escape)
	listings := [][]string{
		{"stock"},
		{"history", escape, escape},
		{"history", formula, formula},
		{"rejections", "--original"},
		{"evidence"},
	}
	for _, format := range []string{"--limit=0", "--json", "--csv"} {
		for _, args := range listings {
			out := r.ok(append(args, format)...)
			shown += out
			if format != "--csv" {
				continue
			}
			rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
			require.NoError(t, err)
			for _, row := range rows {
				require.NotContains(t, row, formula)
			}
		}
	}
	require.NotRegexp(t, "[\x1b\u202e]", shown)
	require.Equal(t, escape, asJSON[[]ledger.Stock](r, 0, "stock", escape)[0].SKU, "JSON keeps the text itself")
}

func TestAFileWithABadRowSendsNothing(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	good := writeFile(t, "good.jsonl", mug("e0", 1).json()+"\n")
	file := writeFile(t, "day.csv", "eventId,sellerId,sku,deltaQuantity,eventTime\n"+
		"e1,acme,MUG,4,2026-03-04\n"+
		"e2,acme,MUG,two,2026-03-04\n")
	require.Contains(t, r.run(1, "send", good, file).err, `day.csv:3: deltaQuantity "two" is not a whole number`)
	r.read(r.input, func(*kgo.Record) { t.Error("something was sent") })

	r.ok("send", file, "--skip-bad-rows", "--wait")
	_, wait := r.launch(mug("e3", 2).json(), "send", "-", "--wait")
	require.Zero(t, wait().status)
	r.expect(mug("e1", 4), mug("e3", 2))
	require.Equal(t, r.stock, r.changelogStock(), "--wait returns only when the events have counted")
	r.view()
	require.Regexp(t, `acme +MUG +6 +2`, r.ok("stock", "acme", "MUG"))
	require.Regexp(t, `2 +applied +2 +6 .* e3`, r.ok("history", "acme", "MUG", "--event", "e3"))
}

var retailFlags = strings.Fields(`--timezone Europe/London --set sellerId=shop
	--field sku=StockCode --field deltaQuantity=-Quantity --field eventTime=InvoiceDate --field reference=InvoiceNo`)

// The files are the UCI Online Retail data set (Chen, 2015; CC BY 4.0).
func TestOnlineRetailMonth(t *testing.T) {
	long(t)
	month, _ := filepath.Glob("../../shared/data/online-retail/*.csv")
	if len(month) == 0 {
		t.Skip("the Online Retail files are not in ../shared/data/online-retail")
	}
	r := newFlow(t, 8)
	d := r.process()
	send := append(append([]string{"send"}, month...), retailFlags...)
	for _, round := range []string{"first", "again", "on an empty disk"} {
		if round == "on an empty disk" {
			d.kill()
			r.server.kill()
			d = r.process()
			r.server = nil
		}
		r.ok(append(send, "--derive-ids", "--wait")...)
		stock := r.viewStock()
		var sum int64
		for _, quantity := range stock {
			sum += quantity
		}
		figures := fmt.Sprint(len(stock), sum, stock["shop:85123A"], stock["shop:85123a"], stock["shop:BANK CHARGES"])
		require.Equal(t, "2822 -342228 -3225 -118 1", figures, round)
		require.Equal(t, stock, r.changelogStock())
	}
	e := r.clean()
	require.Equal(t, [2]int64{42_481, 2 * 42_481}, [2]int64{e.Accepted, e.Duplicates})

	report := asJSON[struct {
		Collisions struct{ Repeats, Conflicts int }
	}](r, 1, append(send, "--dry-run", "--field", "eventId=InvoiceNo")...)
	require.Greater(t, min(report.Collisions.Repeats, report.Collisions.Conflicts), 200)
}
