package codec

import (
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

const (
	// excerptFieldBytes is over the limit of every field, so one that is cut is still invalid.
	excerptFieldBytes = ledger.MaxTextBytes + 44
	// excerptBytes is enough to recognise a value in which no field can be found.
	excerptBytes = 1 << 10
)

// Excerpt returns as much of a value that is no valid event as shows what is wrong
// with it, and whether any of that was cut short.
//
// Of a JSON object that is the fields which the decoder reads, as they were written
// and under the names that it reads them by. Of JSON that is too large or is an array
// it is nothing, because the fault says it all. Of anything else it is the beginning.
func (d *Decoder) Excerpt(value []byte, h Headers) (excerpt []byte, truncated bool) {
	if h.Plain {
		d = d.plain
	}
	raw := raws.Get().(*Raw)
	defer raws.Put(raw)
	var fault *Fault
	d.unfold(raw, value, &h, func(each *Fault) bool {
		fault = each
		return true
	})
	switch {
	case fault == nil || fault == Ignored || fault.Reason == ledger.Invalid:
		return d.writtenFields(raw)
	case fault.Reason == ledger.TooLarge && beginsAsJSON(value), isWholeJSON(value):
		return nil, true
	}
	return value[:min(len(value), excerptBytes)], len(value) > excerptBytes
}

func beginsAsJSON(value []byte) bool {
	kind := jx.DecodeBytes(unframed(value)).Next()
	return kind == jx.Object || kind == jx.Array || kind == jx.String
}

// isWholeJSON reports whether a value begins with a complete object or array.
func isWholeJSON(value []byte) bool {
	j := jx.DecodeBytes(unframed(value))
	kind := j.Next()
	return (kind == jx.Object || kind == jx.Array) && j.Skip() == nil
}

func unframed(value []byte) []byte {
	value, _ = cutRegistryHeader(value)
	return bytes.TrimPrefix(value, byteOrderMark)
}

func (d *Decoder) writtenFields(raw *Raw) (excerpt []byte, truncated bool) {
	var e jx.Encoder
	add := func(name string, v Value) {
		e.FieldStart(name)
		text := v.withoutMembers()
		switch {
		case len(text) > excerptFieldBytes:
			e.Str(string(text[:excerptFieldBytes]))
			truncated = true
		case v.Type == jx.String:
			e.Str(string(text))
		default:
			e.Raw(text)
		}
	}
	d.takeStandIns(raw)
	e.ObjStart()
	var sources []string
	for f := range FieldCount {
		source := d.Source(f)
		isOfOperands := slices.ContainsFunc(d.readers[f].operands, func(i int) bool { return raw.operand(i).written() })
		if source != "" && !isOfOperands && !raw.values[f].Missing() && !slices.Contains(sources, source) {
			add(source, raw.values[f])
			sources = append(sources, source)
		}
	}
	for i, operand := range d.operands {
		if operand.Field != NoField && !raw.operand(i).Missing() && !slices.Contains(sources, operand.Source) {
			add(operand.Source, raw.operand(i))
			sources = append(sources, operand.Source)
		}
	}
	// A record can repeat a spelling any number of times.
	for _, s := range raw.respelled[:min(len(raw.respelled), int(FieldCount))] {
		add(s.field.String(), s.value)
	}
	e.ObjEnd()
	return e.Bytes(), truncated
}
