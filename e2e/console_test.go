package e2e

import (
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A tab is the console in headless Chromium. A script error, or a request to
// any other server, fails its test.
type tab struct {
	*rod.Page
	t   *testing.T
	url string
}

func (d *daemon) browse() tab {
	t := d.r.t
	path, found := launcher.LookPath()
	if !found {
		t.Skip("Chromium is not installed")
	}
	chromium := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	browser := rod.New().ControlURL(chromium.MustLaunch()).WithPanic(func(v any) { t.Fatal(v) }).MustConnect()
	page := browser.MustPage().MustSetViewport(1200, 800, 1, false)
	var mu sync.Mutex
	var faults []string
	fault := func(found bool, text string) {
		mu.Lock()
		defer mu.Unlock()
		if found {
			faults = append(faults, text)
		}
	}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { fault(true, e.ExceptionDetails.Exception.Description) },
		func(e *proto.NetworkRequestWillBeSent) {
			fault(!strings.HasPrefix(e.Request.URL, d.url), e.Request.URL)
		},
	)()
	t.Cleanup(func() {
		_ = browser.Close()
		chromium.Cleanup()
		mu.Lock()
		defer mu.Unlock()
		require.Empty(t, faults)
	})
	return tab{page.Timeout(3 * patience), t, d.url}
}

func (b tab) open(fragment string, texts ...string) {
	b.t.Helper()
	b.MustNavigate(b.url + "/#/" + fragment)
	b.shows(texts...)
}

func (b tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		eventually(b.t, "the page shows "+text, func() bool {
			shown, err := b.Eval(`() => document.body.innerText`)
			return err == nil && strings.Contains(shown.Value.Str(), text)
		})
	}
}

// focusedLabel returns the label of the control that has the focus, or "" if none has.
func (b tab) focusedLabel() string {
	return b.MustEval(`() => {
		const focused = document.activeElement;
		if (focused.matches("main, body")) {
			return "";
		}
		return focused.ariaLabel ?? (focused.labels?.[0] ?? focused).innerText;
	}`).Str()
}

func (b tab) tableRows() int {
	return b.MustEval(`() => document.querySelectorAll("tbody tr").length`).Int()
}

// tabTo moves the focus by keyboard to the control whose label starts with text.
func (b tab) tabTo(text string) {
	b.t.Helper()
	for range 60 {
		if strings.HasPrefix(b.focusedLabel(), text) {
			return
		}
		b.Keyboard.MustType(input.Tab)
	}
	b.t.Fatalf("the keyboard does not reach %q", text)
}

func (b tab) press(text string) {
	b.t.Helper()
	b.tabTo(text)
	b.Keyboard.MustType(input.Enter)
}

func (b tab) enter(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	b.MustInsertText(text).Keyboard.MustType(input.Enter)
}

// fits requires that the page fits a phone. It also saves screenshots in
// STOCKLEDGER_TEST_SCREENSHOTS, if that names a folder.
func (b tab) fits(name string) {
	for _, width := range []int{375, 1200} {
		b.MustSetViewport(width, 800, 1, false)
		// A chart is drawn again in a later frame than the one that resizes it.
		b.MustEval(`async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame) }`)
		eventually(b.t, name+" fits", func() bool {
			return b.MustEval(`() => document.documentElement.scrollWidth`).Int() <= width
		})
		if dir := os.Getenv("STOCKLEDGER_TEST_SCREENSHOTS"); dir != "" {
			b.MustScreenshot(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)))
		}
	}
}

func TestConsoleOnTheDemoByKeyboard(t *testing.T) {
	r := devRig(t)
	b := r.dev(t.TempDir(), "--demo").browse()
	b.open("", "Healthy", "Accepted per second", "Lag by partition", "None has run yet", "sent again by producers")
	b.press("Stock")
	b.shows("TROWEL")
	b.enter("Seller", "demo-kitchen")
	eventually(t, "only that seller is listed", func() bool { return b.tableRows() == 5 })
	b.fits("stock")
	b.press("MUG-350")
	b.shows("Prove this stock", "Stock over time", " as of ", "applied")
	b.fits("sku")
	readout := func() string { return b.MustElement("[aria-live]").MustText() }
	latest := readout()
	b.tabTo("Stock over event time")
	b.Keyboard.MustType(input.ArrowLeft)
	require.NotEqual(t, latest, readout())
	b.press("Show more")
	eventually(t, "there are more entries", func() bool { return b.tableRows() > 50 })

	b.open("rejections?reason=invalid", "is not a whole number")
	b.press("Original bytes")
	b.shows(`"deltaQuantity":"two"`)
	b.fits("rejections")

	record := r.stockRecord("GHOST", 1, 5)
	r.produce(r.manual(), record)
	b.open("replays", "No replay has run yet")
	b.press("Dry run")
	b.shows("1 row differs", "GHOST", "phantom")
	b.fits("drift")
	b.press("Publish the repair")
	b.shows("Downstream systems")
	b.fits("confirm")
	b.Keyboard.MustType(input.Enter) // cancels
	require.EqualValues(t, 1, r.server.metric("replay_evidence_total"))
	b.press("Publish the repair")
	b.press("Publish")
	b.shows("1 row was repaired and read back")
	b.open("replays", "repaired")
	b.fits("replays")
	b.open("", "Healthy", "repaired")
	if os.Getenv("STOCKLEDGER_TEST_SCREENSHOTS") != "" {
		eventually(t, "the rates have a history", func() bool {
			trace := b.MustElement(".spark .trace").MustAttribute("d")
			return strings.Count(*trace, "L") > 15
		})
	}
	b.fits("overview")
}

func TestConsoleStatesTokensAndHostileText(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	_, release := p.hold(before(kmsg.Fetch))
	r.env = []string{"STOCKLEDGER_READ_TOKEN=read"}
	r.server = r.start("serve", t.TempDir(), p.flag())
	r.server.token = "read"
	b := r.server.browse()
	b.open("stock", "needs a token")
	b.enter("Token", "wrong")
	b.shows("does not know that token")
	b.fits("token")
	b.enter("Token", "read")
	b.shows("Waiting for the server", "catching up")
	release(true)
	b.shows("There is no stock yet")
	b.fits("empty")
	b.open("", "no processor is running")
	b.open("rejections", "No rejection is on record")
	b.open("sku?sellerId=acme&sku=none", "no record of that")
	b.open("replays", "No replay")
	b.press("Dry run")
	b.shows("a read token cannot write")

	const markup = "<img src=x onerror=alert(1)>&?#/\u202e"
	const shown = `<img src=x onerror=alert(1)>&?#/\u{202e}`
	r.process()
	r.send(event{ID: markup, Seller: markup, SKU: markup, Delta: math.MaxInt64, Time: someDay})
	r.produce(r.kgo, &kgo.Record{Value: []byte(markup)})
	r.exact()
	b.open("stock", shown, "9,223,372,036,854,775,807")
	b.open("sku?"+url.Values{"sellerId": {markup}, "sku": {markup}}.Encode(), shown, "Stock over time")
	b.fits("hostile")
	require.False(t, b.MustHas("main img"))
	b.open("rejections", "malformed")
	b.press("Original bytes")
	b.shows(shown)
	require.False(t, b.MustHas("main img"))

	b.open("", "Healthy")
	r.server.kill()
	b.shows("The server cannot be reached")
}
