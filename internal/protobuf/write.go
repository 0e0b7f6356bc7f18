package protobuf

import (
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/stockledger/stockledger/internal/logical"
)

func (r *reader) appendMessage(dst []byte, m *message, parts slot) ([]byte, error) {
	slots, before, err := r.open(m, parts)
	if err != nil {
		return nil, err
	}
	if m.shape == object {
		dst, err = r.appendObject(dst, m, slots)
	} else {
		dst, err = r.appendPlainValue(dst, m, slots)
	}
	r.close(before)
	if err == nil && len(dst) > r.limit {
		return nil, logical.ErrTooLarge
	}
	return dst, err
}

func (r *reader) appendObject(dst []byte, m *message, slots []slot) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range m.fields {
		f := &m.fields[i]
		if slots[i].first == none && f.whenAbsent == "" {
			// A field that is left out counts as a byte, or many empty messages of a wide type would take seconds.
			r.limit--
			continue
		}
		dst, err = r.appendField(append(dst, f.member...), f, slots[i])
		if err != nil {
			return nil, err
		}
		if len(dst) > r.limit {
			return nil, logical.ErrTooLarge
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), nil
}

// closeWith ends an object or an array, in place of the comma after its last item.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (r *reader) appendField(dst []byte, f *field, s slot) ([]byte, error) {
	switch {
	case s.first == none && f.whenAbsent != "":
		return append(dst, f.whenAbsent...), nil
	case f.cardinality == list:
		return r.appendList(dst, f, s)
	case f.cardinality == keyed:
		return r.appendMap(dst, f.message, s)
	}
	return r.appendSingle(dst, f, s)
}

func (r *reader) appendSingle(dst []byte, f *field, s slot) ([]byte, error) {
	switch f.kind {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return r.appendMessage(dst, f.message, s)
	case protoreflect.StringKind:
		return logical.AppendString(dst, r.content(s)), nil
	case protoreflect.BytesKind:
		return logical.AppendBytes(dst, r.content(s)), nil
	}
	return f.appendNumber(dst, r.occurrences[s.last].number)
}

func (r *reader) appendList(dst []byte, f *field, s slot) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := s.first; i != none; i = r.occurrences[i].next {
		element := slot{first: i, last: i}
		if r.occurrences[i].isPacked {
			dst, err = r.appendPacked(dst, f, r.content(element))
		} else {
			dst, err = r.appendSingle(dst, f, element)
			dst = append(dst, ',')
		}
		if err != nil {
			return nil, err
		}
		if len(dst) > r.limit {
			return nil, logical.ErrTooLarge
		}
	}
	return closeWith(dst, ']'), nil
}

// appendPacked appends each number with a comma after it.
func (r *reader) appendPacked(dst []byte, f *field, packed []byte) (_ []byte, err error) {
	for at := 0; at < len(packed) && len(dst) <= r.limit; {
		var element occurrence
		length := element.consume(packed, at, 0, f.wireType)
		if length < 0 {
			return nil, fmt.Errorf("the packed field %s is cut short or damaged", f.name)
		}
		at += length
		dst, err = f.appendNumber(dst, element.number)
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return dst, nil
}

// appendNumber appends a value of any kind that is a varint or has a fixed size.
func (f *field) appendNumber(dst []byte, bits uint64) ([]byte, error) {
	switch f.kind {
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return strconv.AppendInt(dst, int64(bits), 10), nil
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, bits, 10), nil
	case protoreflect.Sint64Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(bits), 10), nil
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, bits != 0), nil
	case protoreflect.DoubleKind:
		return logical.AppendFloat(dst, math.Float64frombits(bits), 64), nil
	}
	// Other readers drop the high bits in silence. A negative number may have its sign in them.
	if bits > math.MaxUint32 && int64(bits) != int64(int32(bits)) {
		return nil, fmt.Errorf("the field %s has a number that does not fit in its 32 bits", f.name)
	}
	low := uint32(bits)
	switch f.kind {
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.AppendUint(dst, uint64(low), 10), nil
	case protoreflect.Sint32Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(uint64(low)), 10), nil
	case protoreflect.FloatKind:
		return logical.AppendFloat(dst, float64(math.Float32frombits(low)), 32), nil
	case protoreflect.EnumKind:
		return f.symbols.appendJSON(dst, protoreflect.EnumNumber(low)), nil
	}
	return strconv.AppendInt(dst, int64(int32(low)), 10), nil
}

// appendJSON appends a value's symbol, or its number if the schema has none for it.
func (s symbols) appendJSON(dst []byte, number protoreflect.EnumNumber) []byte {
	if symbol, found := s[number]; found {
		return append(dst, symbol...)
	}
	return strconv.AppendInt(dst, int64(number), 10)
}
