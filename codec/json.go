package codec

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"
)

var replacement = []byte("\ufffd")

// readValue reads the next JSON value, without copying unless it has escapes.
func readValue(j *jx.Decoder) (Value, error) {
	kind := j.Next()
	if kind != jx.String {
		token, err := j.Raw()
		return Value{Type: kind, Bytes: token}, err
	}
	before := *j
	text, err := j.StrBytes()
	if bytes.IndexByte(text, replacement[0]) >= 0 {
		text = unmask(text, before)
	}
	return Value{Type: kind, Bytes: text}, err
}

// unmask deals with half a surrogate pair, which the library turns into U+FFFD.
// That would merge different ids; an invalid byte makes the field fail instead.
func unmask(text []byte, j jx.Decoder) []byte {
	token, _ := j.Raw()
	meant := bytes.ToLower(bytes.ReplaceAll(token, []byte(`\\`), nil))
	if bytes.Count(text, replacement) > bytes.Count(token, replacement)+bytes.Count(meant, []byte(`\ufffd`)) {
		return bytes.ReplaceAll(text, replacement, []byte{0xff})
	}
	return text
}

// atEnd reports whether only white space is left.
func atEnd(j *jx.Decoder) bool { return errors.Is(j.Skip(), io.EOF) }

// object appends a JSON object, field by field.
type object []byte

// needsEscape marks the bytes that cannot stand as they are in a JSON string.
var needsEscape = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c < ' ' || c == '"' || c == '\\'
	}
	return marks
}()

func (o object) text(name, s string) object {
	o = append(o, name...)
	for i := range len(s) {
		if needsEscape[s[i]] {
			w := jx.Writer{Buf: o} // allocates, so it is kept for the text that needs it
			w.Str(s)
			return w.Buf
		}
	}
	return append(append(append(o, '"'), s...), '"')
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
	o = append(append(o, name...), '"')
	o = t.UTC().AppendFormat(o, time.RFC3339Nano)
	return append(o, '"')
}

// A stamp is a time with its JSON.
type stamp struct {
	at   time.Time
	json object
}

// stamps spare formatting the acceptance time that a whole batch shares.
var stamps [64]atomic.Pointer[stamp]

func (o object) sharedTime(name string, t time.Time) object {
	slot := &stamps[t.Nanosecond()/int(time.Millisecond)%len(stamps)]
	last := slot.Load()
	if last == nil || !last.at.Equal(t) {
		last = &stamp{at: t, json: object(nil).time("", t)}
		slot.Store(last)
	}
	return append(append(o, name...), last.json...)
}
