package erasure

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"regexp"
)

var (
	// A run of escapes is read as one, since a character may take two.
	jsonEscapes   = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)
	percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
)

// AreNamedIn reports whether some text or junk has the name of any of the sellers, other than as
// part of a longer word. The name may be escaped, as in JSON, a ledger key or a URL.
func (all Sellers) AreNamedIn(text []byte) bool {
	switch {
	case len(all) == 0:
		return false
	case all.areSpelledOutIn(text):
		return true
	case bytes.IndexByte(text, '\\') >= 0 && all.areSpelledOutIn(jsonEscapes.ReplaceAllFunc(text, unescapeJSON)):
		return true
	}
	return bytes.IndexByte(text, '%') >= 0 && all.areSpelledOutIn(percentEscape.ReplaceAllFunc(text, unescapePercent))
}

// MayBeInKey reports whether a record's key, or the start of one, may have any of the sellers' names. A key is often
// joined from fields or is binary, so a name counts even inside a longer word. One that was cut may end in half a name.
func (all Sellers) MayBeInKey(key []byte, isCut bool) bool {
	for _, seller := range all {
		for start := 0; start+seller.Bytes <= len(key); start++ {
			if all.hasName(key[start : start+seller.Bytes]) {
				return true
			}
		}
	}
	return isCut && len(all) > 0 || all.AreNamedIn(key)
}

func unescapeJSON(escapes []byte) []byte {
	var text string
	_ = json.Unmarshal([]byte(`"`+string(escapes)+`"`), &text) // the pattern takes only valid ones
	return []byte(text)
}

func unescapePercent(escape []byte) []byte {
	decoded, _ := hex.AppendDecode(nil, escape[1:]) // the pattern takes only valid ones
	return decoded
}

func (all Sellers) areSpelledOutIn(text []byte) bool {
	for _, seller := range all {
		for start := 0; start+seller.Bytes <= len(text); start++ {
			end := start + seller.Bytes
			if isWordEdge(text, start) && isWordEdge(text, end) && all.hasName(text[start:end]) {
				return true
			}
		}
	}
	return false
}

func isWordEdge(text []byte, at int) bool {
	return at == 0 || at == len(text) || !isWordByte(text[at-1]) || !isWordByte(text[at])
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
