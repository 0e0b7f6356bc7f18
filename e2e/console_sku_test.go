package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata" // for a machine that has no zones

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// lateEvents returns a mug's events, four to an hour from someDay on, in no order of time.
func (r *rig) lateEvents(count int) (events []event) {
	for i, quarter := range r.random.Perm(count) {
		at := someDay.Add(time.Duration(quarter) * 15 * time.Minute)
		events = append(events, mug(fmt.Sprint("e", i), r.random.Int64N(41)-19).at(at))
	}
	return events
}

func stockBefore(end time.Time, events []event) (quantity int64) {
	for _, e := range events {
		if e.Time.Before(end) {
			quantity += e.Delta
		}
	}
	return quantity
}

func TestConsoleOnASKUWithALongHistory(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	events := r.lateEvents(5000)
	r.produce(r.kgo, records(mug("greedy", -1).guarded())...)
	r.produce(r.kgo, operationVia(0, "MUG", "garbled", `"deltaQuantity":"two"`), operationVia(0, "MUG", "undone",
		`"deltaQuantity":7`), operationVia(0, "MUG", "undo", `"reverses":"undone"`))
	r.send(events...)
	r.drained()
	f := r.view().front()
	b := f.browse()
	page := skuPage("acme", "MUG")

	b.run("one look-up says whether an event counted", func(t *testing.T) {
		b.open(page)
		for id, verdict := range map[string]string{
			"greedy": "Refused.", "garbled": "Rejected.", "undone": "Applied, and later reversed.", "e17": "Applied.",
		} {
			b.submit("Event id", id)
			b.showsInCard("Did an event count?", verdict)
			b.announces(verdict)
		}
		b.submit("Event id", "e17")
		b.showsInCard("Did an event count?", events[17].Time.Format(time.DateTime), "as entry 21")
		b.fits("event")
		// A server that is starved of time says that it cannot know yet.
		b.await("an unknown id was never seen", func() bool {
			b.submit("Event id", "E17")
			b.shows("no record of E17")
			return strings.Contains(b.text(), "Never seen.")
		})
		require.Zero(t, b.timesAsked("GET /v1/stock/acme/MUG/history"))
	})

	b.run("the stock at the end of a past day has its late events", func(t *testing.T) {
		tokyo, err := time.LoadLocation("Asia/Tokyo")
		require.NoError(t, err)
		b.open(page, "not the stock at the event's time", "by event time")
		for _, zone := range []*time.Location{time.UTC, tokyo} {
			day := time.Date(2026, 3, 20, 0, 0, 0, 0, zone)
			want := stockBefore(day.AddDate(0, 0, 1), events)
			fromAPI := get[ledger.Stock](r.server, "/v1/stock/acme/MUG?asOf=2026-03-20&timezone="+zone.String())
			require.Equal(t, want, fromAPI.Quantity)
			b.fillDate("Day", day)
			b.choose("Time zone", zone.String())
			b.press("Show")
			b.shows(fmt.Sprintf("%s on hand at the end of 2026-03-20, %s", withCommas(want), zone))
			b.announces(withCommas(want) + " on hand")
		}
		b.fits("past-day")
	})

	b.run("the chart says that it is thinned, and keys and taps read it", func(t *testing.T) {
		b.open(page, "also moved between them")
		readsNewPoint := func(act func()) {
			earlier := b.texts(".readout")[0]
			b.await("the chart reads another point", func() bool {
				act()
				return b.texts(".readout")[0] != earlier
			})
			figure, moment, _ := strings.Cut(b.texts(".readout")[0], " on hand as of ")
			at, err := time.Parse(time.DateTime+" UTC", moment)
			require.NoError(t, err)
			require.Equal(t, withCommas(stockBefore(at.Add(time.Second), events)), figure)
		}
		b.tabTo("Stock over event time")
		readsNewPoint(func() { b.keys(input.ArrowLeft) })
		readsNewPoint(func() { b.tap(".chart") })
	})

	b.run("a failed chart leaves the rest of the page, and comes back", func(*testing.T) {
		undo := f.divert("GET /v1/stock/acme/MUG/timeline", badGateway)
		b.open("stock")
		b.press("MUG")
		b.showsInCard("On hand, by event time", "502")
		b.showsTile("On hand", withCommas(r.stock["acme:MUG"]))
		b.showsRows("Entries", 50)
		undo()
		b.shows("on hand as of")
	})

	b.run("the tile and the newest entry agree under traffic", func(t *testing.T) {
		// An event takes effect before each request, so no two requests see the same stock.
		var sent atomic.Int64
		forward := r.server.forwarder()
		f.divert("GET /v1/stock/", func(w http.ResponseWriter, req *http.Request) {
			r.server.call(http.MethodPost, "/v1/events?wait=1m", mug(fmt.Sprint("busy", sent.Add(1)), 1).json())
			forward(w, req)
		})
		lastTile := ""
		requireNewAndConsistent := func(rows int) {
			var shown []string
			b.await("the stock has changed", func() bool {
				// One call reads both, since the page may change between two.
				shown = b.texts(`.tile:first-child .figure, tr:first-child [data-name="Running total"]`)
				return len(shown) == 2 && shown[0] != lastTile
			})
			require.Equal(t, shown[0], shown[1])
			lastTile = shown[0]
			entries := b.showsRows("Entries", rows)
			newest, err := strconv.ParseInt(strings.ReplaceAll(entries[0]["Seq"], ",", ""), 10, 64)
			require.NoError(t, err)
			for i, row := range entries {
				require.Equal(t, withCommas(newest-int64(i)), row["Seq"], "no entry is missing or repeated")
			}
		}
		b.open("stock")
		b.press("MUG")
		requireNewAndConsistent(50)
		b.press("Refresh")
		requireNewAndConsistent(50)
		b.press("Show more")
		b.showsRows("Entries", 100)
		b.press("Refresh")
		requireNewAndConsistent(100)
	})

	b.run("counts, locations and holds read as what happened", func(t *testing.T) {
		r.ok("send", "--wait", "--set", "sellerId=acme", "--set", "sku=TEA", "--set", "locationId=LHR",
			writeFile(t, "tea.jsonl", `{"eventId":"in","deltaQuantity":98,"eventTime":"2026-03-01T09:00:00Z"}
{"eventId":"count","countedQuantity":95,"eventTime":"2026-03-06T09:00:00Z"}
{"eventId":"late","deltaQuantity":-10,"eventTime":"2026-02-27T09:00:00Z"}
{"eventId":"move","transferQuantity":7,"toLocationId":"MAN","eventTime":"2026-03-20T09:00:00Z"}
{"eventId":"cart","holdQuantity":2,"holdSeconds":7200,"eventTime":"2026-04-02T09:00:00Z"}
`))
		b.open(skuPage("acme", "TEA"), "Counted 95 at LHR, 3 short", "Moved 7 from LHR to MAN", "Held 2 at LHR",
			"Removed 10 at LHR", "already seen this")
		b.showsTile("On hand", "95")
		b.showsTile("Held", "2")
		b.showsTile("Available", "93")
		require.Equal(t, []tableRow{
			{"Location": "LHR", "On hand": "88", "Held": "2", "Available": "86"},
			{"Location": "MAN", "On hand": "7", "Held": "0", "Available": "7"},
		}, b.rows("Locations"))
		hold := b.showsRows("Open holds", 1)[0]
		require.Equal(t, "cart", hold["Hold"])
		require.Regexp(t, `^(1 h 5\d|2 h 0) min left$`, hold["Time left"])
		b.await("the count is marked", func() bool { return len(b.texts(".chart .count")) == 1 })
		b.tap(".chart .count")
		b.shows("95 on hand as of 2026-03-06 09:00:00 UTC · counted 95 at LHR")
		b.fits("sku")
	})
}
