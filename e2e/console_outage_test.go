package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

const noAnswer = "No answer from the server."

func TestConsoleWhenTheServerFails(t *testing.T) {
	r := smallLedger(t)
	r.process()
	f := r.view().front()
	b := f.browse()

	for name, failure := range map[string]http.HandlerFunc{"a 502": badGateway, "a hang": neverAnswer} {
		b.run("health is unknown during "+name, func(t *testing.T) {
			b.open("", "Healthy.")
			toldEarlier := b.timesAnnounced("Health unknown.")
			undo := f.divert("GET /v1/", failure)
			b.shows("Health unknown.", noAnswer)
			require.NotContains(t, b.text(), "Healthy")
			require.Empty(t, b.texts(".figure"))
			require.Greater(t, b.timesAnnounced("Health unknown."), toldEarlier)
			b.announces(noAnswer)
			b.fits("overview-cut-off")
			undo()
			b.shows("Healthy.")
			b.stopsShowing(noAnswer)
		})
	}

	b.run("every screen says so, and none takes a 502 for an empty ledger", func(t *testing.T) {
		f.divert("GET /v1/", badGateway)
		for _, page := range []string{
			"stock", skuPage("acme", "MUG"), "search?q=MUG", "order?id=o", "report?from=2026-03-01", "rejections",
			"replays", "replay?id=r", "incidents", "revert?id=r",
		} {
			b.open(page, noAnswer, "could not be read", "502")
			require.NotRegexp(t, `Unknown|No (SKU|order|replay|rejection)|no stock|Bad Gateway`, b.text(), page)
		}
	})

	b.run("a page that was open has what it missed, once the server is back", func(*testing.T) {
		b.open(skuPage("acme", "MUG"))
		b.showsTile("On hand", "3")
		b.stopsShowing(noAnswer)
		undo := f.divert("GET /v1/", badGateway)
		b.shows(noAnswer)
		r.send(mug("missed", 10))
		r.drained()
		undo()
		b.showsTile("On hand", "13")
	})

	b.run("a server that has died cannot be reached", func(*testing.T) {
		direct := r.server.browse()
		direct.open("", "Healthy.")
		r.server.kill()
		direct.shows("Health unknown.", "cannot be reached")
	})
}

func TestConsoleWhenKafkaIsDown(t *testing.T) {
	r := smallLedger(t)
	processor := r.process()
	p := r.proxy()
	b := r.start("serve", t.TempDir(), p.flag()).ready().browse()
	b.open("", "Healthy.")
	b.showsTile("Records waiting", "0")

	p.setDown(true)
	b.shows("Out of date.", "Needs attention.")
	for _, label := range []string{"Records waiting", "Accepted per second", "Open holds", "Open orders"} {
		b.showsTile(label, "unknown")
	}
	b.showsInCard("Lag by partition", "Unknown")
	require.NotContains(t, b.text(), "Healthy")
	b.fits("overview-no-kafka")
	b.opensManual("What to do")

	b.open(skuPage("acme", "MUG"), "Out of date.", "out of date")
	b.showsTile("On hand", "3")
	r.send(mug("missed", 10))
	r.drained()
	b.submit("Event id", "missed")
	b.shows("Not known yet.")
	b.fits("sku-no-kafka")

	p.setDown(false)
	b.showsTile("On hand", "13")
	b.shows("Applied.")
	b.stopsShowing("Out of date.")

	processor.stop()
	r.send(mug("waiting", 1))
	b.shows("Behind.")
	b.submit("Event id", "waiting")
	b.shows("Not known yet.")
}
