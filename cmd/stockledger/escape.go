package main

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/stockledger/stockledger/internal/sheet"
)

// safe quotes text that a terminal would not show as it is.
func safe(text string) string { return sheet.Safe(text) }

// safeLines is safe for a message that may have several lines.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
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
