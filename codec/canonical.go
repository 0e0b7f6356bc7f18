package codec

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/stockledger/stockledger/ledger"
)

// Canonical returns a seller, a SKU, a location or an id as a flow with these rules
// spells it: without outer white space, and in Unicode NFC. A flow that began in
// format 1 keeps every text as it is, so that no key changes its spelling.
//
// A Decoder does this to what it reads. Queries have to do it too.
func (r Rules) Canonical(text string) string {
	if !r.respellsNames() || isPlainName(text) {
		return text
	}
	return string(canonical([]byte(text)))
}

func (r Rules) respellsNames() bool { return r.Format > ledger.Format1 && !r.Upgraded }

func canonical(text []byte) []byte {
	if isPlainName(text) {
		return text
	}
	return norm.NFC.Bytes(bytes.TrimSpace(text))
}

// isPlainName spares the usual name, which is ASCII and has no padding, the Unicode tables.
func isPlainName[T string | []byte](text T) bool {
	var allBits byte
	for i := range len(text) {
		allBits |= text[i]
	}
	return len(text) == 0 || allBits < utf8.RuneSelf && text[0] > ' ' && text[len(text)-1] > ' '
}
