package codec

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

var replacement = []byte("\ufffd")

// readValue reads the next JSON value, without copying unless it has escapes.
func readValue(j *jx.Decoder) (Value, error) {
	kind := j.Next()
	token, err := j.Raw()
	if err != nil || kind != jx.String {
		return Value{kind, bytes.TrimLeft(token, " \t\r\n")}, err
	}
	token = token[bytes.IndexByte(token, '"'):]
	if bytes.IndexByte(token, '\\') < 0 {
		return Value{kind, token[1 : len(token)-1]}, nil
	}
	text, err := jx.DecodeBytes(token).StrAppend(nil)
	// The library turns half a surrogate pair into U+FFFD, which would merge
	// different ids. An invalid byte in its place makes the field fail instead.
	if n := bytes.Count(text, replacement); n > 0 {
		meant := bytes.ToLower(bytes.ReplaceAll(token, []byte(`\\`), nil))
		if n > bytes.Count(token, replacement)+bytes.Count(meant, []byte(`\ufffd`)) {
			text = bytes.ReplaceAll(text, replacement, []byte{0xff})
		}
	}
	return Value{kind, text}, err
}

// atEnd reports whether only white space is left.
func atEnd(j *jx.Decoder) bool { return errors.Is(j.Skip(), io.EOF) }

// object appends a JSON object, field by field.
type object []byte

func (o object) text(name, s string) object {
	w := jx.Writer{Buf: append(o, name...)}
	w.Str(s)
	return w.Buf
}

func (o object) optional(name, s string) object {
	if s == "" {
		return o
	}
	return o.text(name, s)
}

func (o object) number(name string, n int64) object {
	return strconv.AppendInt(append(o, name...), n, 10)
}

func (o object) time(name string, t time.Time) object {
	return append(t.UTC().AppendFormat(append(append(o, name...), '"'), time.RFC3339Nano), '"')
}
