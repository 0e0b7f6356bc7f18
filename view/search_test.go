package view

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// foundKeys returns the ledger keys on all pages of a search.
func foundKeys(t *testing.T, v *View, q SearchQuery) []string {
	t.Helper()
	search := func(paging Paging) ([]ledger.Stock, string, error) {
		q.Paging = paging
		return v.Search(t.Context(), q)
	}
	keyOf := func(s ledger.Stock) string { return ledger.Key(s.SellerID, s.SKU) }
	return slices.Concat(pages(t, q.Limit, search, keyOf)...)
}

func TestSearchIgnoresCaseAndLooksOnlyAtTheSKU(t *testing.T) {
	f := newFixture(t)
	for _, key := range []string{
		"a%3Ab:CUP", "acme:BIG MUG", "acme:BIGGER", mug, "acme:CAFÉ", "acme:ΟΔΟΣ-1",
		"acme2:A:B", "mug:ＡＢ", "zed:acme:mug",
	} {
		f.apply(key, 10, hour(1))
	}
	v := f.open(Config{})
	for text, want := range map[string][]string{
		"mUg":      {mug, "acme:BIG MUG", "zed:acme:mug"},
		" mug ":    {mug},
		"big ":     {"acme:BIG MUG"},
		"ACME:mug": {mug, "zed:acme:mug"},
		"cme:mug":  {"zed:acme:mug"},
		"a:b:cup":  {"a%3Ab:CUP"},
		"a:b":      {"acme2:A:B"},
		"fe\u0301": {"acme:CAFÉ"},
		"οδος":     {"acme:ΟΔΟΣ-1"},
		"ｂ":        {"mug:ＡＢ"},
		"zed":      nil,
	} {
		assert.Equal(t, want, foundKeys(t, v, SearchQuery{Text: text}), text)
	}
	assert.Equal(t, []string{mug, "acme:BIG MUG"}, foundKeys(t, v, SearchQuery{Text: "mug", SellerID: "acme"}))
	assert.Empty(t, foundKeys(t, v, SearchQuery{Text: "a:b", SellerID: "acme"}))
}

func TestSearchPagesThroughWholeMatchesAndThenTheRest(t *testing.T) {
	f := newFixture(t)
	var whole, rest []string
	for seller := range 9 {
		whole = append(whole, fmt.Sprint(seller, ":MUG"))
		rest = append(rest, fmt.Sprint(seller, ":A-MUG"), fmt.Sprint(seller, ":MUG-2"))
		f.apply(fmt.Sprint(seller, ":CUP"), 1, hour(1))
	}
	want := slices.Concat(whole, rest)
	for _, key := range want {
		f.apply(key, 10, hour(1))
	}
	v := f.open(Config{})
	for limit := 1; limit <= len(want); limit++ {
		require.Equal(t, want, foundKeys(t, v, SearchQuery{Text: "mug", Paging: Paging{Limit: limit}}), limit)
	}

	_, otherSellers, err := v.Search(f.ctx, SearchQuery{Text: "mug", Paging: Paging{Limit: 1}})
	require.NoError(t, err)
	for _, cursor := range []string{"not base64", cursorAt("8:MUG"), otherSellers} {
		_, _, err := v.Search(f.ctx, SearchQuery{Text: "mug", SellerID: "8", Paging: Paging{Cursor: cursor}})
		assert.ErrorIs(t, err, ErrCursor)
	}
}

func TestSearchHasTheNewestStock(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	v := f.open(Config{})
	f.apply(mug, -3, hour(2))
	f.apply("bolt:MUG-2", 1, hour(2))
	f.commit()
	require.NoError(t, v.CatchUp(f.ctx, AllStock))

	found, _, err := v.Search(f.ctx, SearchQuery{Text: "mug"})
	require.NoError(t, err)
	assert.Equal(t, []ledger.Stock{f.stock(mug), f.stock("bolt:MUG-2")}, found)
}
