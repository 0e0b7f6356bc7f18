package ledger

import (
	"encoding/binary"
	"time"
)

// AppendFields appends, in a compact form, those of the given fields that an
// event has. Each is its tag and then a varint, or a length and a text. The form
// is for memory and local stores; no topic holds it.
func AppendFields(dst []byte, e *Event, fields []*Field) []byte {
	for _, f := range fields {
		dst = appendField(dst, e, f)
	}
	return dst
}

func appendField(dst []byte, e *Event, f *Field) []byte {
	switch {
	case f.Text != nil:
		text := *f.Text(e)
		if text == "" {
			return dst
		}
		dst = binary.AppendVarint(append(dst, f.Tag), int64(len(text)))
		return append(dst, text...)
	case f.Time != nil:
		return binary.AppendVarint(append(dst, f.Tag), f.Time(e).UnixNano())
	case f.IsSet(e):
		return binary.AppendVarint(append(dst, f.Tag), f.GetNumber(e))
	}
	return dst
}

// ReadFields sets the fields that AppendFields wrote. Texts share encoded's memory.
func ReadFields(encoded string, e *Event) {
	for len(encoded) > 0 {
		f := fieldByTag[encoded[0]]
		number, size := binary.Varint([]byte(encoded[1:]))
		encoded = encoded[1+size:]
		switch {
		case f.Text != nil:
			*f.Text(e) = encoded[:number]
			encoded = encoded[number:]
		case f.Time != nil:
			*f.Time(e) = time.Unix(0, number).UTC()
		default:
			f.SetNumber(e, number)
		}
	}
}

var fieldByTag = func() (byTag [256]*Field) {
	for _, f := range Fields {
		byTag[f.Tag] = f
	}
	return byTag
}()
