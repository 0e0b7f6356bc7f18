package codec

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/text/unicode/norm"

	"github.com/stockledger/stockledger/ledger"
)

// Canonical returns a seller, a SKU, a location or an id as a flow with these rules
// spells it: without outer white space, and in Unicode NFC. A flow that began in
// format 1 keeps every text as it is, so that no key changes its spelling.
//
// A Decoder does this to what it reads. Queries have to do it too.
func (r Rules) Canonical(text string) string {
	if !r.respellsNames() {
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
func isPlainName(text []byte) bool {
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		return false
	}
	var allBits uint64
	for ; len(text) >= 8; text = text[8:] {
		allBits |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		allBits |= uint64(c)
	}
	const bitsBeyondASCII = 0x8080808080808080
	return allBits&bitsBeyondASCII == 0
}
