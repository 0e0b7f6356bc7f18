package e2e

import (
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"
)

// maxTabPresses is more than any page of these tests has controls.
const maxTabPresses = 300

func (b *tab) keys(keys ...input.Key) { b.page.Keyboard.MustType(keys...) }

func (b *tab) keyWith(modifier, key input.Key) {
	b.page.KeyActions().Press(modifier).Type(key).MustDo()
}

// typeText presses a key for each character, which must be in ASCII.
func (b *tab) typeText(text string) {
	for _, character := range text {
		b.keys(input.Key(character))
	}
}

// tabTo moves the focus, by Tab or Shift+Tab, to the control that has a label or whose label starts with it.
func (b *tab) tabTo(label string) {
	b.r.t.Helper()
	for range maxTabPresses {
		switch readPage[string](b, "wayTo", label) {
		case "here":
			return
		case "ahead":
			b.keys(input.Tab)
		case "behind":
			b.keyWith(input.ShiftLeft, input.Tab)
		default:
			b.await("the page has "+label, func() bool { return b.hasControl(label) })
		}
	}
	b.r.t.Fatalf("the keyboard does not reach %q", label)
}

func (b *tab) hasFocusOn(label string) bool { return readPage[string](b, "wayTo", label) == "here" }

func (b *tab) press(label string) {
	b.r.t.Helper()
	b.tabTo(label)
	b.keys(input.Enter)
}

// fill replaces the text of a field.
func (b *tab) fill(label, text string) {
	b.r.t.Helper()
	b.tabTo(label)
	if b.valueOf(label) != "" {
		b.keyWith(input.ControlLeft, input.KeyA)
	}
	b.typeText(text)
}

// submit fills a field, and presses Enter in it.
func (b *tab) submit(label, text string) {
	b.r.t.Helper()
	b.fill(label, text)
	b.keys(input.Enter)
}

func (b *tab) fillDate(label string, day time.Time) {
	b.r.t.Helper()
	// Each part of the date is a stop for Tab, and only coming from before the field leads to the first.
	b.tabTo(label)
	for b.hasFocusOn(label) {
		b.keyWith(input.ShiftLeft, input.Tab)
	}
	b.keys(input.Tab)
	b.typeText(day.Format("01022006"))
	require.Equal(b.r.t, day.Format(time.DateOnly), b.valueOf(label))
}

// choose picks an option of a list by typing it.
func (b *tab) choose(label, option string) {
	b.r.t.Helper()
	b.tabTo(label)
	// A list forgets what was typed after a pause of a second, which a busy machine can cause.
	b.await(label+" is "+option, func() bool {
		b.typeText(option)
		if b.valueOf(label) == option {
			return true
		}
		b.keys(input.Tab)
		b.tabTo(label)
		return false
	})
}

// search uses the header's box, by its shortcut. The focus must not be in a field.
func (b *tab) search(text string) {
	b.r.t.Helper()
	b.keys(input.Slash)
	require.True(b.r.t, b.hasFocusOn("Search for a"))
	b.typeText(text)
	b.keys(input.Enter)
}

// A place is what has the focus, and how far that is from the top of the screen.
type place struct {
	Label string `json:"label"`
	Top   int    `json:"top"`
}

func (b *tab) place() place { return readPage[place](b, "place") }

func (b *tab) middleOf(selector string) proto.Point {
	return readPage[proto.Point](b, "middleOf", selector)
}

func (b *tab) tap(selector string) {
	at := b.middleOf(selector)
	b.page.Touch.MustTap(at.X, at.Y)
}

// click is the first click of the mouse on an element or, with a count of 2, the second of a double click.
func (b *tab) click(selector string, count int) {
	require.NoError(b.r.t, b.page.Mouse.MoveTo(b.middleOf(selector)))
	require.NoError(b.r.t, b.page.Mouse.Click(proto.InputMouseButtonLeft, count))
}
