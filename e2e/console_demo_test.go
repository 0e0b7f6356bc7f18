package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestConsoleOnTheDemo(t *testing.T) {
	b := devRig(t).dev(t.TempDir(), "--demo").browse()
	b.open("stock", "TROWEL")
	b.submit("Seller", "demo-kitchen")
	b.showsRows("", 5)
	b.press("MUG-350")
	b.shows("on hand as of", "Removed")
	b.fits("demo-sku")
	b.press("Overview")
	b.shows("Healthy.", "sent again by producers")
	if os.Getenv("STOCKLEDGER_TEST_SCREENSHOTS") != "" {
		b.await("the rates have a history", func() bool {
			trace := b.page.MustEval(`() => document.querySelector(".spark .trace")?.getAttribute("d") ?? ""`)
			return strings.Count(trace.Str(), "L") > 15
		})
	}
	b.fits("overview")
}
