package e2e

import (
	"fmt"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"
)

func TestConsoleSearchAndNavigation(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	for i := range 60 {
		r.send(mug("in", int64(i)).of(fmt.Sprintf("BOWL-%02d", i)))
	}
	r.send(mug("sale-7", 3).of("BIG-MUG"), mug("in", 5), mug("in", 1).of("MUG-350"))
	r.produce(r.kgo, orderOf(`o-81,"holdSeconds":900`, "MUG"))
	r.awaitOrder("o-81", "held")
	r.drained()
	b := r.view().browse()

	b.run("one box finds a part of a SKU, an order and an event", func(*testing.T) {
		b.open("stock", "BIG-MUG")
		b.search("mug")
		b.showsColumn("SKUs", "SKU", "MUG", "BIG-MUG", "MUG-350")
		b.announces("3 SKUs found")
		b.fits("search")

		b.press("BIG-MUG")
		b.showsTile("On hand", "3")
		b.search("sale-7")
		b.shows("Applied.", "Added 3")

		b.search(" o-81 ")
		b.showsInCard("Order", "held")
		b.press("o-81")
		b.shows("Order o-81", "Held.")
	})

	b.run("the same search again has fresh results", func(*testing.T) {
		b.open("stock")
		b.submit("SKU contains", "350")
		b.showsColumn("", "On hand", "1")
		r.send(mug("more", 10).of("MUG-350"))
		r.drained()
		b.press("Search")
		b.showsColumn("", "On hand", "11")

		b.search("spoon")
		b.shows("No SKU has that")
		r.send(mug("in", 4).of("SPOON"))
		r.drained()
		b.press("Search for a")
		b.showsColumn("SKUs", "On hand", "4")
	})

	b.run("Show more and Back keep the place and the focus", func(t *testing.T) {
		b.open("stock?contains=bowl")
		b.showsRows("", 50)
		b.fits("stock")
		b.tabTo("Show more")
		button := b.place()
		b.keys(input.Enter)
		b.showsRows("", 60)
		b.announces("10 more rows")
		require.Contains(t, b.place().Label, "BOWL-50")
		require.InDelta(t, button.Top, b.place().Top, 40, "the new rows start where the button was")

		b.tabTo("BOWL-55")
		link := b.place()
		b.keys(input.Enter)
		b.showsTile("On hand", "55")
		r.send(mug("more", 100).of("BOWL-55"))
		r.drained()
		b.back()
		b.await("the list is read again", func() bool {
			rows := b.rows("")
			return len(rows) == 60 && rows[55]["On hand"] == "155"
		})
		b.await("the link has the focus, where it was", func() bool { return b.place() == link })
	})

	b.run("an unknown name and a bad link lead on", func(*testing.T) {
		b.open(skuPage("acme", "big-mug"), "Unknown SKU.")
		b.fits("unknown-sku")
		b.press("Search for SKUs like it")
		b.showsColumn("SKUs", "SKU", "BIG-MUG")

		b.open("nowhere", "no such page")
		b.open("sku?sellerId=acme", "Bad link.", "no sku")
		b.fits("bad-link")
		b.press("the stock")
		b.showsRows("", 50)

		b.open("order?id=O-81", "Unknown order.")
		b.open("revert?id=none", "Unknown revert.")
		b.open("replay?id=none", "Unknown replay.")
		b.press("See all replays")
		b.shows("No replay has run yet")
	})
}
