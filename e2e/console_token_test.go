package e2e

import (
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestConsoleTokensAndEmptyStates(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	_, release := p.hold(before(kmsg.Fetch))
	r.env = []string{"STOCKLEDGER_READ_TOKEN=read", "STOCKLEDGER_WRITE_TOKEN=write"}
	f := r.start("serve", t.TempDir(), p.flag()).front()
	r.env = []string{"STOCKLEDGER_WRITE_TOKEN=rotated"}
	afterRotation := r.start("serve", t.TempDir())
	b := f.browse()
	const prompt = "This server needs a token"

	b.run("the prompt stays until it has a token that the server knows", func(t *testing.T) {
		b.open("stock", prompt)
		b.keys(input.Escape)
		b.submit("Token", "wrong")
		b.shows("does not know that token")
		b.fitsWidth("token", phoneWidth)
		b.submit("Token", "read")
		b.shows("catching up")
		require.NotContains(t, b.text(), "no stock yet")
		release(true)
		b.shows("There is no stock yet")
		b.fits("empty")
	})

	b.run("each page says when it has nothing", func(*testing.T) {
		b.open("", "Needs attention.", "No processor is running")
		b.showsTile("Last replay", "none")
		b.open("rejections", "No rejection is on record")
		b.open("incidents", "Nothing has been reverted")
		b.open("report?from=2026-03-01&to=2026-03-31", "No SKU had stock")
		b.open("replays", "No replay has run yet")
	})

	b.run("a change of token keeps what was typed", func(t *testing.T) {
		b.open("replays")
		b.fill("Your name", "QA")
		b.submit("Seller", "acme")
		b.shows("read token cannot write")
		b.press("Use another token")
		b.submit("Token", "write")
		b.shows("The token is changed.")
		require.True(t, b.hasFocusOn("Dry run"))
		b.keys(input.Enter)
		b.shows("Dry run: seller acme")
	})

	b.run("a token that lapses brings the prompt, and signing out forgets it", func(t *testing.T) {
		b.open("incidents", "Nothing has been reverted")
		b.fill("Seller", "acme")
		f.divert("", afterRotation.ready().forwarder())
		b.shows(prompt, "no longer")
		require.NotContains(t, b.text(), "Authorization")
		b.submit("Token", "rotated")
		b.stopsShowing(prompt)
		require.Equal(t, "acme", b.valueOf("Seller"))
		b.open("replays", "seller acme")
		b.fits("signed-in")

		b.tabTo("Sign out")
		loaded := b.page.MustWaitNavigation()
		b.keys(input.Enter)
		loaded()
		b.shows(prompt)
		require.NotContains(t, b.text(), "acme")
		require.Zero(t, b.page.MustEval(`() => sessionStorage.length`).Int())
		b.open("", "Health unknown. The server is waiting for a token")
	})
}
