package e2e

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	phoneWidth   = 375
	desktopWidth = 1200
	// paperWidth is A4 less its margins.
	paperWidth   = 718
	screenHeight = 800
)

//go:embed testdata/console_probe.js
var probeScript string

// chromium is shared, since starting it costs more than most tests do. Each tab has its own storage.
var chromium struct {
	sync.Mutex
	process *launcher.Launcher
	browser *rod.Browser
}

func sharedChromium(t *testing.T) *rod.Browser {
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.browser != nil {
		return chromium.browser
	}
	// The language sets the order of a date field's parts.
	process := launcher.New().Bin(chromiumPath(t)).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Env(append(os.Environ(), "LANGUAGE=en_US")...).Set("lang", "en-US").Set("hide-scrollbars").
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("disable-smooth-scrolling")
	// These would load pages of Chromium's own for each window, at more cost than the console's.
	process.Append("disable-features", "InitialWebUI", "PreloadTopChromeWebUI", "WebUIOmniboxPopup",
		"WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIReloadButton")
	address, err := process.Launch()
	require.NoError(t, err)
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	require.NoError(t, browser.Connect())
	chromium.process, chromium.browser = process, browser
	return browser
}

// chromiumPath prefers the build that has no windows, since that takes much less CPU.
func chromiumPath(t *testing.T) string {
	if path, err := exec.LookPath("chromium-headless-shell"); err == nil {
		return path
	}
	path, found := launcher.LookPath()
	if !found {
		t.Skip("Chromium is not installed")
	}
	return path
}

func stopChromium() {
	if chromium.browser != nil {
		_ = chromium.browser.Close()
		chromium.process.Cleanup()
	}
}

// A tab is the console in headless Chromium, at a phone's width. A script
// error, or a request to any other server, fails its test.
type tab struct {
	r       *rig
	url     string
	browser *rod.Browser
	page    *rod.Page

	mu     sync.Mutex
	faults []string
	// requests has the method and the path of each, as in "POST /v1/replays".
	requests []string
}

func (d *daemon) browse() *tab { return d.r.browse(d.url) }

func (r *rig) browse(address string) *tab {
	heavy(r.t)
	browser, err := sharedChromium(r.t).Incognito()
	require.NoError(r.t, err)
	b := &tab{r: r, url: address, browser: browser}
	page, err := browser.Page(proto.TargetCreateTarget{})
	require.NoError(r.t, err)
	b.page = page.Timeout(5 * patience).WithPanic(func(cause any) { r.t.Fatal(cause) })
	b.page.MustEvalOnNewDocument(probeScript)
	b.resize(phoneWidth)
	go b.page.EachEvent(b.noteException, b.noteRequest, b.noteLogEntry)()
	r.t.Cleanup(func() {
		b.reportFaults()
		_ = browser.Close()
	})
	return b
}

func (b *tab) noteException(e *proto.RuntimeExceptionThrown) {
	b.noteFault(e.ExceptionDetails.Exception.Description)
}

func (b *tab) noteRequest(e *proto.NetworkRequestWillBeSent) {
	path, isOwn := strings.CutPrefix(e.Request.URL, b.url)
	// Chromium draws the icons of date fields from data URLs.
	if !isOwn && !strings.HasPrefix(path, "data:") {
		b.noteFault("a request for " + e.Request.URL)
	}
	path, _, _ = strings.Cut(path, "?")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests = append(b.requests, e.Request.Method+" "+path)
}

// What the content security policy blocks makes no request and throws nothing.
func (b *tab) noteLogEntry(e *proto.LogEntryAdded) {
	if e.Entry.Source == proto.LogLogEntrySourceSecurity {
		b.noteFault(e.Entry.Text)
	}
}

func (b *tab) noteFault(fault string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, fault)
}

func (b *tab) reportFaults() {
	b.mu.Lock()
	defer b.mu.Unlock()
	assert.Empty(b.r.t, b.faults)
	b.faults = nil
}

// timesAsked counts the requests so far with a method and a path, as in "POST /v1/replays".
func (b *tab) timesAsked(request string) (times int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, made := range b.requests {
		if made == request {
			times++
		}
	}
	return times
}

// run runs a subtest on the same flow and tab. Meanwhile the rig's failures are the subtest's.
func (b *tab) run(name string, steps func(t *testing.T)) {
	parent := b.r.t
	parent.Run(name, func(t *testing.T) {
		b.r.t = t
		t.Cleanup(func() { b.r.t = parent })
		defer b.reportFaults()
		steps(t)
	})
}

// readPage calls a function of console_probe.js.
func readPage[T any](b *tab, function string, args ...string) (value T) {
	b.r.t.Helper()
	result, err := b.page.Eval(`(name, args) => probe[name](...(args ?? []))`, function, args)
	require.NoError(b.r.t, err)
	require.NoError(b.r.t, json.Unmarshal([]byte(result.Value.JSON("", "")), &value))
	return value
}

// await is eventually that says what the page had, if it gives up.
func (b *tab) await(what string, done func() bool) {
	b.r.t.Helper()
	gaveUp := true
	defer func() {
		if gaveUp {
			b.r.t.Logf("the page has: %.2000s", b.text())
		}
	}()
	eventually(b.r.t, what, done)
	gaveUp = false
}

// open goes to a page, such as "sku?sellerId=acme&sku=MUG", and waits until it shows the texts.
func (b *tab) open(page string, texts ...string) {
	b.r.t.Helper()
	b.page.MustNavigate(b.url + "/#/" + page).MustWaitLoad()
	b.shows(texts...)
}

func skuPage(sellerID, sku string) string {
	return "sku?" + url.Values{"sellerId": {sellerID}, "sku": {sku}}.Encode()
}

// idInAddress returns the id of the replay or the revert that is on show.
func (b *tab) idInAddress() string {
	_, id, _ := strings.Cut(b.page.MustInfo().URL, "?id=")
	return id
}

func (b *tab) back() { b.page.MustNavigateBack() }

// text returns all that the page shows below its header, with each run of white space as one space.
func (b *tab) text() string { return readPage[string](b, "text") }

func (b *tab) shows(texts ...string) {
	b.r.t.Helper()
	for _, text := range texts {
		b.await("the page shows "+text, func() bool { return strings.Contains(b.text(), text) })
	}
}

func (b *tab) stopsShowing(text string) {
	b.r.t.Helper()
	b.await("the page does not show "+text, func() bool { return !strings.Contains(b.text(), text) })
}

func (b *tab) cardText(title string) string { return readPage[string](b, "cardText", title) }

func (b *tab) showsInCard(title string, texts ...string) {
	b.r.t.Helper()
	for _, text := range texts {
		b.await(title+" shows "+text, func() bool { return strings.Contains(b.cardText(title), text) })
	}
}

func (b *tab) tile(label string) string { return readPage[string](b, "tile", label) }

func (b *tab) showsTile(label, figure string) {
	b.r.t.Helper()
	b.await(label+" is "+figure, func() bool { return b.tile(label) == figure })
}

// A tableRow has the text of each cell, by its column's heading.
type tableRow map[string]string

// rows returns the rows of the card that has a title or, with none, of the page.
func (b *tab) rows(title string) []tableRow { return readPage[[]tableRow](b, "rows", title) }

func (b *tab) showsRows(title string, count int) (rows []tableRow) {
	b.r.t.Helper()
	b.await(fmt.Sprintf("%q has %d rows", title, count), func() bool {
		rows = b.rows(title)
		return len(rows) == count
	})
	return rows
}

func (b *tab) showsColumn(title, heading string, want ...string) {
	b.r.t.Helper()
	hasCell := func(row tableRow, cell string) bool { return row[heading] == cell }
	b.await(fmt.Sprintf("the column %s has %q", heading, want), func() bool {
		return slices.EqualFunc(b.rows(title), want, hasCell)
	})
}

// texts returns the text of each element that matches a CSS selector.
func (b *tab) texts(selector string) []string { return readPage[[]string](b, "texts", selector) }

func (b *tab) valueOf(label string) string { return readPage[string](b, "value", label) }

func (b *tab) hasControl(label string) bool { return readPage[bool](b, "hasControl", label) }

// timesAnnounced counts what live regions have given a screen reader so far, and starts with the text.
func (b *tab) timesAnnounced(text string) int {
	isOther := func(said string) bool { return !strings.HasPrefix(said, text) }
	return len(slices.DeleteFunc(readPage[[]string](b, "announcements"), isOther))
}

func (b *tab) announces(text string) {
	b.r.t.Helper()
	b.await("a screen reader is told "+text, func() bool { return b.timesAnnounced(text) > 0 })
}

// withCommas writes a number as the console does.
func withCommas(number int64) string { return message.NewPrinter(language.English).Sprint(number) }

// download presses a button, and returns the name and the content of the file that it saves.
func (b *tab) download(label string) (name, content string) {
	b.r.t.Helper()
	dir := b.r.t.TempDir()
	require.NoError(b.r.t, proto.BrowserSetDownloadBehavior{
		Behavior:         proto.BrowserSetDownloadBehaviorBehaviorAllow,
		BrowserContextID: b.browser.BrowserContextID,
		DownloadPath:     dir,
	}.Call(b.browser))
	b.press(label)
	b.await("a file is saved", func() bool {
		files, err := os.ReadDir(dir)
		if err != nil || len(files) != 1 {
			return false
		}
		name = files[0].Name()
		// Until a file is whole, it has a hidden or a temporary name.
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".crdownload") {
			return false
		}
		content = readFile(b.r.t, filepath.Join(dir, name))
		return content != ""
	})
	return name, content
}

// opensManual presses a link, and requires that a new tab has the heading of the manual that it names.
func (b *tab) opensManual(label string) {
	b.r.t.Helper()
	opened := b.page.MustWaitOpen()
	b.press(label)
	manual := opened()
	defer manual.MustClose()
	require.NotEmpty(b.r.t, manual.MustElement("main.manual :target").MustText())
	require.True(b.r.t, strings.HasPrefix(manual.MustInfo().URL, b.url+"/docs/runbook.md#"))
}

func (b *tab) resize(width int) { b.page.MustSetViewport(width, screenHeight, 1, false) }

// fits requires that nothing is clipped on a desktop or on a phone.
func (b *tab) fits(name string) {
	b.r.t.Helper()
	b.stopsShowing("Loading…")
	b.fitsWidth(name, desktopWidth)
	b.fitsWidth(name, phoneWidth)
}

// printsWhole requires that paper has the texts, and nothing clipped.
func (b *tab) printsWhole(name string, texts ...string) {
	b.r.t.Helper()
	require.NoError(b.r.t, proto.EmulationSetEmulatedMedia{Media: "print"}.Call(b.page))
	defer func() {
		require.NoError(b.r.t, proto.EmulationSetEmulatedMedia{}.Call(b.page))
		b.resize(phoneWidth)
	}()
	b.fitsWidth(name+"-print", paperWidth)
	b.shows(texts...)
}

// fitsWidth also saves a screenshot in STOCKLEDGER_TEST_SCREENSHOTS, if that names a folder.
func (b *tab) fitsWidth(name string, width int) {
	b.r.t.Helper()
	b.resize(width)
	assert.Empty(b.r.t, readPage[[]string](b, "clipped"), "%s at %d px", name, width)
	if dir := os.Getenv("STOCKLEDGER_TEST_SCREENSHOTS"); dir != "" {
		b.page.MustScreenshotFullPage(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)))
	}
}
