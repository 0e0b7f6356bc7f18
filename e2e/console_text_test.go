package e2e

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestConsoleShowsTextAsText(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	server := r.view()
	b := server.browse()

	b.run("markup and overrides stay text on every page", func(t *testing.T) {
		const markup = "<img src=x>&?#/\u202e"
		const shown = `<img src=x>&?#/\u{202e}`
		quoted, err := json.Marshal(markup)
		require.NoError(t, err)
		withMarkup := strings.NewReplacer("MARKUP", string(quoted)).Replace
		r.send(event{ID: markup, Seller: markup, SKU: markup, Delta: 77, Time: someDay})
		r.produce(r.kgo, &kgo.Record{Key: []byte(markup), Value: []byte(markup)})
		r.drained()
		server.answers(http.StatusOK, http.MethodPut, "/v1/orders/"+url.PathEscape(markup)+"?wait=1m",
			withMarkup(`{"holdSeconds":900,"lines":[{"sellerId":MARKUP,"sku":MARKUP,"quantity":1}]}`))
		replay := server.awaitReplay(server.startReplay(withMarkup(`{"sellerId":MARKUP,"runBy":"<img src=x>"}`)))
		requireText := func(name string, texts ...string) {
			b.shows(texts...)
			b.fits("hostile-" + name)
			require.Empty(t, b.texts("main img"), name)
			require.NotContains(t, b.text(), "\u202e", name)
		}

		b.open("stock")
		requireText("stock", shown, "77")
		b.press(shown)
		requireText("sku", "Seller "+shown, "order "+shown, "on hand as of")
		b.press("Undo bad events")
		b.press("Preview")
		requireText("preview", "Nothing has changed yet.", shown)
		b.open("order?id=" + url.QueryEscape(markup))
		requireText("order", "Order "+shown, "1 × "+shown)
		b.open("search?q=" + url.QueryEscape(markup))
		requireText("search", "Search for "+shown, "1 line", "77")
		b.open("report?from=2026-03-01&to=2026-03-31")
		requireText("report", shown, "77")
		b.printsWhole("hostile-report", shown)
		b.open("replay?id=" + replay.ID)
		requireText("replay", "seller "+shown, "<img src=x>")
		b.open("rejections", "malformed")
		b.press("Original bytes")
		requireText("rejections", "record key "+shown)
		require.Equal(t, []string{shown}, b.texts("pre"))
	})

	b.run("the largest quantity is exact and whole", func(*testing.T) {
		r.send(mug("in", math.MaxInt64))
		r.drained()
		b.open(skuPage("acme", "MUG"))
		b.showsTile("On hand", "9,223,372,036,854,775,807")
		b.fits("largest")
	})

	b.run("spaces in a SKU can be seen", func(t *testing.T) {
		r.send(mug("in", 1).of("TEA POT"), mug("in", 2).of("TEA  POT"), mug("in", 3).of("TEA\u00a0POT"))
		r.drained()
		b.open("stock?contains=pot")
		b.showsColumn("", "On hand", "2", "1", "3")
		require.Equal(t, []string{"TEA  POT", "TEA POT", `TEA\u{a0}POT`}, b.texts(`[data-name="SKU"]`))
		require.Equal(t, 3, readPage[int](b, "markedSpaces"))
		b.fits("spaces")
	})

	b.run("a stray byte, line breaks and joiners leave the rest readable", func(t *testing.T) {
		const family, persian = "👩\u200d👧", "می\u200cخواهم"
		r.produce(r.kgo, &kgo.Record{Value: []byte("caf\xe9 crème\n" + family + persian + " a\u200db")},
			operationVia(0, "CUP", "note", `"deltaQuantity":1,"reference":"one\ntwo `+family+`"`))
		r.drained()
		b.open("rejections?reason=malformed")
		b.press("Original bytes")
		b.shows(`caf\xe9 crème ` + family + persian + ` a\u{200d}b`)
		require.Contains(t, b.texts("pre")[0], "crème\n")
		b.open(skuPage("acme", "CUP"), "one two "+family)
		require.Contains(t, b.texts(`[data-name="What happened"]`)[0], "one\ntwo")
	})
}
