package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestConsoleReports(t *testing.T) {
	r := marchFlow(t)
	f := r.server.front()
	b := f.browse()
	march := []string{"report", "--csv", "--from", "2026-03-01", "--to", "2026-03-31"}

	b.run("a seller's month has the figures and the file of the command", func(t *testing.T) {
		b.open("report")
		b.fill("Seller", "acme")
		b.fillDate("First day", time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
		b.fillDate("Last day", time.Date(2026, 3, 31, 0, 0, 0, 0, time.UTC))
		b.press("Show report")
		b.showsColumn("", "SKU", "MUG", "MUG", "Total")
		for heading, cells := range map[string][]string{
			"Location": {"LHR", "MAN", ""},
			"Opening":  {"100", "0", "100"},
			"In":       {"0", "7", "7"},
			"Out":      {"17", "0", "17"},
			"Variance": {"-3", "0", "-3"},
			"Closing":  {"80", "7", "87"},
		} {
			b.showsColumn("", heading, cells...)
		}
		b.fits("report")
		b.printsWhole("report", "Variance", "Closing")
		name, file := b.download("Download CSV")
		require.Equal(t, "stock_acme_2026-03-01_2026-03-31.csv", name)
		require.Equal(t, r.ok(append(march, "--seller", "acme")...), file)

		// In London, the transfer was made on 1 April.
		b.choose("Time zone", "Europe/London")
		b.press("Show report")
		b.showsColumn("", "Closing", "87", "87")
		_, file = b.download("Download CSV")
		require.Equal(t, r.ok(append(march, "--seller", "acme", "--timezone", "Europe/London")...), file)
	})

	b.run("the file has the rows that the page has not shown yet", func(t *testing.T) {
		var events []event
		for i := range 60 {
			events = append(events, mug("in", 1).of(fmt.Sprint("BOWL-", i)))
		}
		r.send(events...)
		r.drained()
		b.open("report?from=2026-03-01&to=2026-03-31")
		b.showsRows("", 50)
		require.NotContains(t, b.text(), "Total", "a part of the rows has no total")
		_, file := b.download("Download CSV")
		require.Equal(t, r.ok(march...), file)
		require.Equal(t, 1+63, strings.Count(file, "\n"))
	})

	b.run("a download that breaks off is not saved", func(*testing.T) {
		f.divert("GET /v1/report.csv", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, "sellerId,sku")
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		})
		b.open("report?from=2026-03-02&to=2026-03-31")
		b.press("Download CSV")
		b.shows("Nothing was saved.")
	})

	b.run("a period before the opening stock is refused, with the cause", func(*testing.T) {
		b.open("report?from=2026-02-01&to=2026-03-31", "That did not work.", "2026-03-01")
	})
}
