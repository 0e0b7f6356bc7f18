package logical

import (
	"encoding/base64"
	"encoding/hex"
)

// needsEscape marks the bytes that cannot stand as they are in a JSON string.
var needsEscape = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c < ' ' || c == '"' || c == '\\'
	}
	return marks
}()

// AppendString appends a JSON string. Bytes that are not UTF-8 are kept, for the
// codec to refuse: replacing them would merge ids that differ.
func AppendString[Text string | []byte](dst []byte, text Text) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
		if needsEscape[text[i]] {
			dst = append(dst, text[start:i]...)
			dst = appendEscape(dst, text[i])
			start = i + 1
		}
	}
	dst = append(dst, text[start:]...)
	return append(dst, '"')
}

func appendEscape(dst []byte, c byte) []byte {
	if c >= ' ' {
		return append(dst, '\\', c)
	}
	return hex.AppendEncode(append(dst, `\u00`...), []byte{c})
}

// AppendBytes appends bytes that have no logical type. They are wrapped in an
// object, because base64 such as "9934" would pass for a number.
func AppendBytes(dst, value []byte) []byte {
	dst = append(dst, `{"bytes":"`...)
	dst = base64.StdEncoding.AppendEncode(dst, value)
	return append(dst, `"}`...)
}

// AppendUUID appends a UUID as lower-case text.
func AppendUUID(dst []byte, id [16]byte) []byte {
	dst = hex.AppendEncode(append(dst, '"'), id[:4])
	dst = hex.AppendEncode(append(dst, '-'), id[4:6])
	dst = hex.AppendEncode(append(dst, '-'), id[6:8])
	dst = hex.AppendEncode(append(dst, '-'), id[8:10])
	dst = hex.AppendEncode(append(dst, '-'), id[10:])
	return append(dst, '"')
}

// appendUnreadable stands in for a value that its type allows, but that has no exact JSON here.
// It is an object, since a string would pass for an id. It is no error, since a column that
// nothing reads may well hold PostgreSQL's "infinity".
func appendUnreadable(dst []byte, what string) []byte {
	dst = append(dst, `{"unreadable":`...)
	dst = AppendString(dst, what)
	return append(dst, '}')
}
