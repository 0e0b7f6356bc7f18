package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// sendSummary is the part of the report of `send --wait --json` that gives the outcomes.
type sendSummary struct {
	Accepted, Duplicates, Rejected int
	Rejections                     []rejectedLine
}

type rejectedLine struct {
	Line   int
	Reason ledger.Reason
}

func TestSendCountsTheOutcomesOfItsOwnRows(t *testing.T) {
	r := newFlow(t, 3)
	r.process()
	stopLoading := r.keepLoading(5)
	defer stopLoading()
	file := writeFile(t, "day.csv", "eventId,sku,locationId,deltaQuantity,holdQuantity,confirms\n"+
		"po,MUG,A,5,,\n"+
		"po,MUG,B,5,,\n"+
		"po,MUG ,A,5,,\n"+
		"earlier,MUG,A,6,,\n"+
		"h1,MUG,A,,2,\n"+
		"c1,MUG,A,,,h1\n"+
		"h2,CUP,,,1,\n")
	send := []string{"send", file, "--wait", "--set", "sellerId=shop", "--set", "eventTime=2026-03-04"}
	earlier := writeFile(t, "earlier.csv", "eventId,sku,locationId,deltaQuantity\nearlier,MUG,A,1\n")
	r.ok(append([]string{"send", earlier}, send[2:]...)...)
	conflict := rejectedLine{Line: 5, Reason: ledger.Conflict}
	require.Equal(t, sendSummary{
		Accepted: 4, Duplicates: 1, Rejected: 2, Rejections: []rejectedLine{conflict, {8, ledger.BelowMinimum}},
	}, asJSON[sendSummary](r, 5, send...))
	require.Equal(t, sendSummary{Duplicates: 6, Rejected: 1, Rejections: []rejectedLine{conflict}},
		asJSON[sendSummary](r, 5, send...))

	const order = `{"orderId":"ID","eventTime":"2026-03-05","lines":[{"sellerId":"shop","sku":"MUG","locationId":"B",` +
		`"quantity":UNITS}]}` + "\n"
	small := strings.NewReplacer("ID", "small", "UNITS", "1").Replace(order)
	large := strings.NewReplacer("ID", "large", "UNITS", "9").Replace(order)
	require.Equal(t, sendSummary{
		Accepted: 1, Duplicates: 1, Rejected: 1, Rejections: []rejectedLine{{3, ledger.BelowMinimum}},
	}, asJSON[sendSummary](r, 5, "send", "--wait", writeFile(t, "orders.jsonl", small+small+large)))
}

// An action that comes while its order is pending has no rejection, and one that comes later has.
func TestSendCountsAnActionOnARefusedOrderAsRejected(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	file := fileOf(t, orderOf(`short,"holdSeconds":600`, "TEA"), orderRequest(`short,"action":"confirm"`),
		restockOf("MUG", 1), orderOf(`paid,"holdSeconds":600`, "MUG"), orderRequest(`paid,"action":"confirm"`))
	require.Equal(t, sendSummary{
		Accepted: 3, Rejected: 2, Rejections: []rejectedLine{{1, ledger.BelowMinimum}, {2, ledger.AlreadyEnded}},
	}, asJSON[sendSummary](r, 5, "send", "--wait", file))

	later := fileOf(t, orderRequest(`short,"action":"release"`))
	require.Equal(t, sendSummary{Rejected: 1, Rejections: []rejectedLine{{1, ledger.AlreadyEnded}}},
		asJSON[sendSummary](r, 5, "send", "--wait", later))

	const sameConfirmation = `{"eventTime":"2026-03-04T09:15:00Z"}`
	const path = "/v1/orders/short/confirm?wait=1m"
	answer := r.view().answers(http.StatusConflict, http.MethodPost, path, sameConfirmation)
	require.Contains(t, answer.body, `"reason":"already_ended"`)
}

func TestOpeningStockAndAStocktakeByLocation(t *testing.T) {
	r := newRig(t)
	opening := writeFile(t, "opening.csv", "SKU,Location,On hand\nMUG,Shop,4\nCUP,,1\nMUG,Depot,6\n")
	init := []string{
		"--opening", opening, "--opening-set", "sellerId=acme", "--opening-field", "quantity=On hand",
		"--opening-field", "locationId=Location", "--opening-at",
	}
	r.init(2, append(init, "2026-03-01")...)
	r.init(2, append(init, "2026-03-01")...)
	require.Contains(t, r.run(1, append(append([]string{"init"}, init...), "2026-03-02")...).err, "dated 2026-03-01")
	r.process()

	stocktake := writeFile(t, "stocktake.csv", "SKU,Location,On hand\nMUG,Shop,0\n")
	mapping := []string{"--set", "sellerId=acme", "--field", "locationId=Location"}
	send := append([]string{
		"send", stocktake, "--derive-ids", "--field", "countedQuantity=On hand",
		"--set", "eventTime=2026-03-04", "--wait",
	}, mapping...)
	require.Contains(t, r.ok(send...), "1 accepted")
	require.Equal(t, map[string]int64{"acme:MUG": 6, "acme:CUP": 1}, r.viewStock())
	require.Regexp(t, `MUG +10 `, r.ok("stock", "acme", "MUG", "--as-of", "2026-03-02"))

	compare := append([]string{"stock", "--csv", "--compare", opening, "--field", "quantity=On hand"}, mapping...)
	require.Equal(t, "sellerId,sku,locationId,ledger,file\nacme,MUG,Shop,0,4\n", r.run(3, compare...).out)
	depot := writeFile(t, "depot.jsonl", `{"sellerId":"acme","sku":"MUG ","quantity":6}`)
	r.ok("stock", "--compare", depot, "--set", "locationId=Depot")
	r.clean()
}

func TestNewFieldsBeforeAndAfterAnUpgrade(t *testing.T) {
	r := releasedFlow(t, 2)
	r.process()
	unrelated := func() {
		r.produce(r.kgo,
			withField(mug("e1", 1), `"countedQuantity":40`), withField(mug("e2", 2), `"origin":{"country":"CN"}`),
			withField(mug("e3", 4), `"locationId":"LHR"`))
		r.drained()
	}
	unrelated()
	const text = `{"eventId":"c","sellerId":"acme","sku":"CUP","countedQuantity":3,"eventTime":"2026-03-04"}`
	stocktake := writeFile(t, "stocktake.jsonl", text)
	require.Contains(t, r.run(1, "send", stocktake).err, "stockledger upgrade")
	sender := r.sender()
	located := ledger.Event{
		EventID: "go", SellerID: "acme", SKU: "JUG", LocationID: "LHR", DeltaQuantity: 5, EventTime: someDay,
	}
	require.ErrorContains(t, sender.Send(t.Context(), located), "stockledger upgrade")

	shown := r.ok("upgrade", "--execute")
	for _, field := range []string{"countedQuantity", "origin", "locationId"} {
		require.Contains(t, shown, "--field "+field+"=")
	}
	unrelated()
	require.NoError(t, sender.Send(t.Context(), located))
	r.ok("send", stocktake, "--wait")
	require.Equal(t, map[string]int64{"acme:MUG": 7, "acme:CUP": 3, "acme:JUG": 5}, r.changelogStock())
	require.Empty(t, r.reasons())
}
