package e2e

import (
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"
)

func (b *tab) confirmRevert(reason string) {
	b.r.t.Helper()
	b.press("Revert these")
	b.fill("Reason", reason)
	b.fill("Your name", operator)
	b.press("Revert")
}

func TestConsoleIncidents(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	r.send(mug("in", 100), mug("bad-1", -10), mug("bad-2", -20), mug("in", 50).of("TEA"), mug("bad-3", 5).of("TEA"),
		mug("in", 8).of("CUP"), mug("typo-1", -1).of("CUP"), mug("typo-2", -2).of("CUP"))
	r.produce(r.kgo, operationVia(0, "POT", "bad-count", `"countedQuantity":4`))
	r.drained()
	f := r.view().front()
	b := f.browse()

	b.run("a filter that matches nothing, or is bad, is kept and cannot be confirmed", func(t *testing.T) {
		b.open("incidents")
		b.submit("Event id starts with", "BAD-")
		b.shows("No applied entry matches.", "case and spaces")
		b.submit("Accepted from", "soon")
		b.shows("There is no preview.")
		require.Equal(t, "BAD-", b.valueOf("Event id starts with"))
		require.False(t, b.hasControl("Revert these"))
	})

	b.run("a revert does what its preview showed, and no more", func(t *testing.T) {
		b.open("incidents")
		b.submit("Event id starts with", "bad-")
		b.announces("Nothing has changed yet.")
		b.showsTile("Entries to reverse", "3")
		b.showsTile("Units put back", "30")
		b.showsTile("Units taken out", "5")
		require.ElementsMatch(t, []tableRow{
			{"SKU": "MUG", "Seller": "acme", "Entries": "2", "On hand now": "70", "Change": "+30", "Afterwards": "100"},
			{"SKU": "TEA", "Seller": "acme", "Entries": "1", "On hand now": "55", "Change": "-5", "Afterwards": "50"},
		}, b.rows("What would change"))
		b.shows("A count is no movement")
		b.fits("incident-preview")
		b.press("Revert these")
		b.shows("Reverse 3 entries of 2 SKUs?")
		b.fits("incident-confirm")
		b.keys(input.Escape)
		require.Zero(t, b.timesAsked("POST /v1/reverts"))

		r.send(mug("bad-unseen", -7))
		r.drained()
		require.Equal(t, map[string]int64{"acme:MUG": 63, "acme:TEA": 55, "acme:CUP": 5, "acme:POT": 4}, r.viewStock())
		release := f.delay("POST /v1/reverts")
		b.confirmRevert("wrong file")
		b.keys(input.Enter)
		release()
		b.shows("Done.")
		require.Equal(t, map[string]int64{"acme:MUG": 93, "acme:TEA": 50, "acme:CUP": 5, "acme:POT": 4}, r.viewStock())
		require.Equal(t, 1, b.timesAsked("POST /v1/reverts"))
		b.shows("3 entries were reversed", "Since the preview, 1 more")
		b.announces("Done.")
		b.showsInCard("Record", "wrong file", operator)
		b.fits("revert")
		b.printsWhole("revert", "Its reversal makes", "bad-1", "bad-2", "bad-3", operator)
		b.requireDownloadOfRecord()

		b.press("Preview this filter again")
		b.press("Preview")
		b.showsColumn("Entries to reverse", "Event", "bad-unseen")
		b.showsColumn("Past reverts", "Reversed", "3")
		b.fits("incidents")
	})

	b.run("an entry that is unticked stays, and only what was previewed can be confirmed", func(t *testing.T) {
		b.open("incidents?sellerId=acme&sku=CUP")
		b.press("Preview")
		b.showsRows("Entries to reverse", 3)
		b.fill("Event id starts with", "typo")
		require.False(t, b.hasControl("Revert these"), "the filter has changed")
		b.keys(input.Enter)
		b.tabTo("Reverse typo-1")
		b.keys(input.Space)
		require.False(t, b.hasControl("Revert these"), "the choice has changed")
		b.press("Preview again")
		b.showsColumn("Entries to reverse", "Event", "typo-2")
		b.showsColumn("Left out by you", "Event", "typo-1")
		b.fits("incident-choice")
		b.confirmRevert("a typo")
		b.shows("Done.", "1 entry was reversed", "entry 2 of CUP")
		require.EqualValues(t, 7, r.viewStock()["acme:CUP"])
		b.press("typo-2")
		b.shows("Applied, and later reversed.")
	})

	b.run("of entries with one id, only the ticked go, and Back does not offer them again", func(t *testing.T) {
		r.send(mug("file-1", 3).of("BOWL"), mug("file-1", 3).of("JUG"))
		r.drained()
		b.open("incidents")
		b.submit("Event id starts with", "file-")
		b.tabTo("Reverse file-1 of JUG")
		b.keys(input.Space)
		b.press("Preview again")
		b.showsColumn("Entries to reverse", "SKU", "BOWL")
		b.confirmRevert("a wrong row")
		b.shows("Done.")
		stock := r.viewStock()
		require.Equal(t, []int64{0, 3}, []int64{stock["acme:BOWL"], stock["acme:JUG"]})
		b.back()
		b.shows("Past reverts")
		require.False(t, b.hasControl("Revert these"))
	})
}
