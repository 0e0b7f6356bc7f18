package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
)

func TestConsoleOnOrdersAndHolds(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	r.produce(r.kgo, restockOf("MUG", 9), restockOf("TEA", 2))
	r.drained()
	server := r.view()
	const lines = `"lines":[{"sellerId":"acme","sku":"MUG","quantity":3},{"sellerId":"acme","sku":"TEA","quantity":2}]`
	server.answers(http.StatusOK, http.MethodPut, "/v1/orders/first?wait=1m", `{"holdSeconds":7200,`+lines+`}`)
	server.answers(http.StatusConflict, http.MethodPut, "/v1/orders/second?wait=1m", `{`+lines+`}`)
	r.awaitLevel("MUG", 9, 3)
	b := server.browse()

	b.run("the overview has holds, orders and the last checkpoint", func(t *testing.T) {
		b.open("", "Healthy.")
		b.announces("Healthy.")
		b.showsTile("Open holds", "2")
		b.showsTile("Open orders", "1")
		b.showsInCard("Orders by state", "1 held", "0 taken", "1 refused")
		b.showsTile("Last checkpoint", "none")

		r.ok("checkpoint", "--key", newAuditor(t).privateKey)
		checkpoint := get[client.Status](server, "/v1/status?fresh=true").LastCheckpoint
		b.shows("ago signs " + withCommas(checkpoint.Entries) + " entries")
		require.Regexp(t, `^(\d min )?\d+ s ago$`, b.tile("Last checkpoint"))
		b.fits("overview-orders")
	})

	b.run("a refused order names the line at fault", func(t *testing.T) {
		b.open("order?id=second", "Refused.")
		b.showsInCard("2 × TEA", "at fault: 0 were available")
		require.NotContains(t, b.cardText("3 × MUG"), "at fault")
		b.fits("order-refused")
	})

	b.run("a held order is followed to its end, with each line's story", func(t *testing.T) {
		b.open(skuPage("acme", "TEA"))
		b.press("first")
		b.shows("Held.", "min left", "Placed with 2 lines")
		b.showsInCard("3 × MUG", "Held 3")
		b.showsInCard("2 × TEA", "Held 2")

		server.answers(http.StatusOK, http.MethodPost, "/v1/orders/first/confirm?wait=1m", "")
		b.shows("Taken.", "Confirmation accepted")
		b.showsInCard("3 × MUG", "Held 3", "Took 3")
		b.showsInCard("2 × TEA", "Held 2", "Took 2")
		require.Equal(t, 1, b.timesAnnounced("Held."), "a poll repeats no verdict")
		require.Equal(t, 1, b.timesAnnounced("Taken."))
		b.fits("order")
		b.press("MUG")
		b.showsTile("On hand", "6")
	})
}
