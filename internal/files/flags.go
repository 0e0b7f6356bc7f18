package files

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/stockledger/stockledger/ledger"
)

// FieldFlag writes the flag that reads a field from a source, so that a shell can take it.
func FieldFlag(f *ledger.Field, source string) string {
	return "--field " + shellWord(f.Name+"="+asPrintable(source))
}

// asPrintable has a space for what a terminal would obey. That still finds a column, since fold drops both.
func asPrintable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, name)
}

var needsNoQuotes = regexp.MustCompile(`^[\w=+.,:/-]+$`)

func shellWord(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
