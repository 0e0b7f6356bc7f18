package sheet

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe quotes text that a terminal would not show as it is.
func Safe(text string) string {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	return strconv.Quote(text)
}

// safeCell is Safe for CSV. It also keeps a spreadsheet from taking the text for a formula.
func safeCell(text string) string {
	const formulaStarts = "=+-@\t\r\n'" // a text's own apostrophe would be taken for the mark
	trimmed := strings.TrimLeft(text, " ")
	if trimmed != "" && strings.IndexByte(formulaStarts, trimmed[0]) >= 0 {
		return "'" + Safe(text)
	}
	return Safe(text)
}
