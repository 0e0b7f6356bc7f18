package erasure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASetKnowsItsSellersByTheirHashes(t *testing.T) {
	// printf %s acme | sha256sum
	const acme = "822b33ad87c148a0a20a5ba7cd5ebcaa68d36a18e7aad165554903f52ca82757"
	one := Sellers{}.With("acme", "acme")
	require.Equal(t, Sellers{{SHA256: acme, Bytes: 4}}, one)
	two := one.With("bolt")
	require.True(t, two.Has("acme") && two.Has("bolt"))
	require.False(t, one.Has("bolt") || one.Has("Acme") || one.Has("") || Sellers{}.Has("acme"))
	require.Equal(t, []string{Tag("bolt")}, two.Without(one).Tags())
	require.True(t, Sellers{{SHA256: acme, Bytes: 9}}.Has("acme"), "a false length")

	require.True(t, two.AreWellFormed())
	for _, seller := range []Seller{{acme, 0}, {acme, -1}, {acme[1:], 4}, {strings.ToUpper(acme), 4}} {
		require.False(t, Sellers{seller}.AreWellFormed(), seller)
	}
}

func TestANameIsFoundInAnySpellingButNotInALongerWord(t *testing.T) {
	erased := Sellers{}.With("acme", "café:1", "a/🦓", "50%25")
	for text, isNamed := range map[string]bool{
		"acme":                       true,
		"\x00\xffacme:MUG":           true,
		`{"sellerId":"acme","sk`:     true,
		`{"note":"from\nacme"`:       true,
		`{"sellerId":"caf\u00E9:1",`: true,
		`"a\/\ud83e\udd93"`:          true,
		"café%3A1:MUG":               true,
		"seller=caf%C3%A9%3a1":       true,
		"50%25":                      true,
		"50%2525:MUG":                true,
		"":                           false,
		"acm":                        false,
		"acmeline macme acme2":       false,
		`café:10 \u00 %4 \ %`:        false,
	} {
		require.Equal(t, isNamed, erased.AreNamedIn([]byte(text)), text)
	}
}
