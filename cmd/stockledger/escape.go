package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// safe quotes text that a terminal would not show as it is.
func safe(text string) string {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	return strconv.Quote(text)
}

// safeLines is safe for a message that may have several lines.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// safeCell is safe for CSV. It also keeps a spreadsheet from taking the text for a formula.
func safeCell(text string) string {
	const formulaStarts = "=+-@\t\r\n'" // a text's own apostrophe would be taken for the mark
	trimmed := strings.TrimLeft(text, " ")
	if trimmed != "" && strings.IndexByte(formulaStarts, trimmed[0]) >= 0 {
		return "'" + safe(text)
	}
	return safe(text)
}

// safeJSON escapes the characters that JSON allows but a terminal obeys.
func safeJSON(encoded []byte) string {
	var escaped strings.Builder
	for _, r := range string(encoded) {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
