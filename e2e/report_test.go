package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// marchFlow returns a flow that opened on 1 March, and has since had a count, a transfer and a hold.
func marchFlow(t *testing.T) *rig {
	r := newRig(t)
	opening := writeFile(t, "opening.csv", "sellerId,sku,locationId,quantity\nacme,MUG,LHR,100\nzed,TEA,=A1,3\n")
	r.init(2, "--opening", opening, "--opening-at", "2026-03-01")
	r.process()
	r.ok("send", "--wait", "--set", "sellerId=acme", "--set", "sku=MUG", "--set", "locationId=LHR",
		writeFile(t, "march.jsonl", `{"eventId":"count","countedQuantity":87,"eventTime":"2026-03-06T09:00:00Z"}
{"eventId":"sale","deltaQuantity":-10,"eventTime":"2026-03-05T09:00:00Z"}
{"eventId":"move","transferQuantity":7,"toLocationId":"MAN","eventTime":"2026-03-31T23:30:00Z"}
{"eventId":"cart","holdQuantity":2,"eventTime":"2026-04-02T09:00:00Z"}
`))
	r.view()
	return r
}

func TestCommandsShowLocationsHoldsAndReports(t *testing.T) {
	r := marchFlow(t)
	require.Regexp(t, `acme +MUG +87 +5 +\S+ +2 +85`, r.ok("stock", "acme"))
	require.Equal(t, r.ok("stock", "acme"), r.ok("stock", "--contains", "ug"))
	require.Contains(t, r.run(2, "stock", "--contains", "ug", "--as-of", "2h").err, "the present stock")
	require.Regexp(t, `acme +MUG +7 +5 +\S+ +0 +7`, r.ok("stock", "acme", "MUG", "--location", "MAN"))
	require.Regexp(t, `acme +MUG +0 +5 `, r.ok("stock", "acme", "MUG", "--location", ""))
	require.Regexp(t, `LHR +80 +2 +78 +2026-03-06\S+\n.* MAN +7 +0 +7`, r.ok("stock", "acme", "MUG", "--locations"))
	require.Regexp(t, `cart +LHR +2 `, r.ok("stock", "acme", "MUG", "--holds"))
	require.Regexp(t, `acme +MUG +90 `, r.ok("stock", "acme", "--as-of", "2026-03-05"))
	require.Contains(t, r.run(2, "stock", "acme", "--as-of", "2026-02-28").err, "2026-03-01T00:00:00Z")

	history := r.ok("history", "acme", "MUG", "--location", "MAN")
	require.Regexp(t, `move +transfer +LHR +0 +transferQuantity=7 toLocationId=MAN\n$`, history)
	require.Equal(t, 2, strings.Count(history, "\n"))
	require.Contains(t, r.ok("history", "acme", "MUG", "--event", "sale", "--location", "LHR"), "requestedQuantity=-10")
	require.Contains(t, r.run(1, "history", "acme", "MUG", "--event", "sale", "--location", "MAN").err, "has not seen")

	march := []string{"report", "--from", "2026-03-01", "--to", "2026-03-31", "--csv"}
	const heading = "sellerId,sku,locationId,opening,in,out,variance,closing\n"
	require.Equal(t, heading+"acme,MUG,LHR,100,0,17,-3,80\nacme,MUG,MAN,0,7,0,0,7\nzed,TEA,'=A1,3,0,0,0,3\n",
		r.ok(march...))
	require.Equal(t, heading+"acme,MUG,LHR,100,0,10,-3,87\n",
		r.ok(append(march, "--seller", "acme", "--timezone", "Europe/London")...))
	require.Equal(t, heading+"zed,TEA,'=A1,3,0,0,0,3\n", r.ok(append(march, "--prefix", "zed:T")...))
	require.Contains(t, r.run(2, "report", "--from", "2026-02-28").err, "2026-03-01T00:00:00Z")
}

func TestAFlowOfFormat1HasReportsButNoLocations(t *testing.T) {
	r := releasedFlow(t, 1)
	r.process()
	r.send(mug("e1", 4))
	r.drained()
	r.view()
	require.Regexp(t, `acme +MUG +0 +4 +0 +0 +4`, r.ok("report"))
	for _, flag := range []string{"--locations", "--holds", "--location=LHR"} {
		require.Contains(t, r.run(2, "stock", "acme", "MUG", flag).err, "stockledger upgrade")
	}
}
