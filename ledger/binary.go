package ledger

import (
	"encoding/binary"
	"slices"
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

// AppendFieldsBesideKey is AppendFields without the seller and the SKU.
func AppendFieldsBesideKey(dst []byte, e *Event, fields []*Field) []byte {
	for _, f := range fields {
		if f != FieldSellerID && f != FieldSKU {
			dst = appendField(dst, e, f)
		}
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
	for r := binaryReader(encoded); len(r) > 0; {
		f := fieldByTag[r[0]]
		r = r[1:]
		switch {
		case f.Text != nil:
			*f.Text(e) = r.text()
		case f.Time != nil:
			*f.Time(e) = time.Unix(0, r.number()).UTC()
		default:
			f.SetNumber(e, r.number())
		}
	}
}

var fieldByTag = func() (byTag [256]*Field) {
	for _, f := range Fields {
		byTag[f.Tag] = f
	}
	return byTag
}()

var kinds = []Kind{Applied, Refused, Correction}

// AppendEntry appends an entry in a compact form, for memory and local stores. It leaves
// out the seller and the SKU, which the key has.
func AppendEntry(dst []byte, e *Entry) []byte {
	dst = append(dst, byte(slices.Index(kinds, e.Kind)))
	for _, n := range [...]int64{
		e.Seq, e.Quantity, e.Held, int64(e.Source.Partition), e.Source.Offset, e.ToDeltaQuantity, e.RequestedQuantity,
		e.HeldDelta, nanosOf(e.AcceptedAt), nanosOf(e.RequestedTime), nanosOf(e.ExpiresAt),
	} {
		dst = binary.AppendVarint(dst, n)
	}
	for _, text := range [...]string{e.Operation, string(e.Reason), e.ReplayID, e.HoldID, e.OrderID} {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return AppendFieldsBesideKey(dst, &e.Event, e.Fields())
}

// ReadEntry undoes AppendEntry. Texts share encoded's memory.
func ReadEntry(encoded string, e *Entry) {
	*e = Entry{V: EntryVersion, Kind: kinds[encoded[0]]}
	r := binaryReader(encoded[1:])
	e.Seq, e.Quantity, e.Held = r.number(), r.number(), r.number()
	e.Source = Source{Partition: int32(r.number()), Offset: r.number()}
	e.ToDeltaQuantity, e.RequestedQuantity, e.HeldDelta = r.number(), r.number(), r.number()
	e.AcceptedAt, e.RequestedTime, e.ExpiresAt = timeOf(r.number()), timeOf(r.number()), timeOf(r.number())
	e.Operation, e.Reason, e.ReplayID = r.text(), Reason(r.text()), r.text()
	e.HoldID, e.OrderID = r.text(), r.text()
	ReadFields(string(r), &e.Event)
}

// nanosOf gives zero for the zero time.
func nanosOf(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func timeOf(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// A binaryReader takes values off its front.
type binaryReader string

func (r *binaryReader) number() int64 {
	n, size := binary.Varint([]byte(*r))
	*r = (*r)[size:]
	return n
}

func (r *binaryReader) text() string {
	length := r.number()
	text := (*r)[:length]
	*r = (*r)[length:]
	return string(text)
}
