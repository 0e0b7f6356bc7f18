package view

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/stockledger/stockledger/ledger"
)

// A rank says how well a key matches the text of a search. Cursors hold it.
type rank byte

// The ranks, from the best.
const (
	wholeMatch rank = iota
	partMatch
	noMatch
)

// A matcher ranks ledger keys, and allocates nothing for most. It serves one goroutine.
type matcher struct {
	// part, whole and sku have their case folded. The last is that of the latest key.
	part, whole, sku []byte
}

func newMatcher(part, whole string) *matcher {
	return &matcher{part: appendFolded(nil, []byte(part)), whole: appendFolded(nil, []byte(whole))}
}

func (m *matcher) rankOf(key []byte) rank {
	m.sku = appendFolded(m.sku[:0], key[bytes.IndexByte(key, ':')+1:])
	switch {
	case bytes.HasSuffix(m.whole, m.sku) && m.isWhole(key):
		return wholeMatch
	case bytes.Contains(m.sku, m.part):
		return partMatch
	}
	return noMatch
}

// isWhole reports whether the text, which ends with a key's SKU, has nothing but its seller before that.
func (m *matcher) isWhole(key []byte) bool {
	before := m.whole[:len(m.whole)-len(m.sku)]
	if len(before) == 0 {
		return true
	}
	sellerID, _ := ledger.SplitKey(string(key))
	return bytes.Equal(before, appendFolded(nil, []byte(sellerID+":")))
}

// appendFolded appends a text in a form that is the same for all its cases.
func appendFolded(folded, text []byte) []byte {
	for len(text) > 0 {
		if c := text[0]; c < utf8.RuneSelf {
			folded = append(folded, byte(commonFolds[c]))
			text = text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		if int(r) < len(commonFolds) {
			r = commonFolds[r]
		} else {
			r = foldCase(r)
		}
		folded = utf8.AppendRune(folded, r)
		text = text[size:]
	}
	return folded
}

// foldCase goes by way of upper case because some letters have two small forms, as σ and ς.
func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// commonFolds is foldCase for the Latin, Greek and Cyrillic letters, without a search of Unicode's tables.
var commonFolds = func() (folds [0x800]rune) {
	for r := range folds {
		folds[r] = foldCase(rune(r))
	}
	return folds
}()
