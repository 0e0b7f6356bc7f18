package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestConsoleRejections(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	b := r.view().browse()

	b.run("the same filter again has fresh results, whose SKUs are links", func(*testing.T) {
		b.open("rejections")
		b.choose("Reason", "below_minimum")
		b.submit("Seller", "acme")
		b.shows("No rejection matches")
		r.produce(r.kgo, records(mug("in", 2), mug("greedy", -3).guarded())...)
		r.drained()
		b.press("Filter")
		b.showsColumn("", "Event or order", "greedy")
		b.press("MUG")
		b.showsTile("On hand", "2")
		b.back()
		b.press("greedy")
		b.showsInCard("Did an event count?", "Refused.")
	})

	b.run("a seller's filter points to unreadable records, which show their keys", func(t *testing.T) {
		r.produce(r.kgo, &kgo.Record{Key: []byte("acme:TEA"), Value: []byte(`{"sellerId":"acme","sku":`)})
		r.drained()
		b.open("rejections")
		b.showsRows("", 2)
		require.NotContains(t, b.text(), "may leave some out")
		b.submit("Seller", "acme")
		b.shows("may leave some out")
		b.showsColumn("", "Reason", "below_minimum")
		b.fits("rejections")
		b.press("See them")
		b.showsColumn("", "Reason", "malformed")
		b.shows("record key acme:TEA")
		b.press("Original bytes")
		b.shows(`{"sellerId":"acme","sku":`)
		b.fits("rejections-unreadable")
	})
}
