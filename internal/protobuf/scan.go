package protobuf

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stockledger/stockledger/internal/logical"
)

// An occurrence is one appearance of a field on the wire. A field may appear any number of times, anywhere.
type occurrence struct {
	// number is the value of a varint or a fixed-size field. Any other has its content from start to end.
	number     uint64
	start, end int32
	// next is the field's next occurrence, or none.
	next     int32
	isPacked bool
}

// none is the index of no occurrence. The reader keeps that place empty.
const none = 0

// A slot is the chain of one field's occurrences in one message.
type slot struct{ first, last int32 }

// A reader reads one value. Its slots and occurrences are stacks, with a part for each message that is open.
type reader struct {
	value       []byte
	slots       []slot
	occurrences []occurrence
	depth       int
	// limit is the length that the output may reach.
	limit int
}

var readers = sync.Pool{New: func() any { return &reader{} }}

// maxPooledItems keeps one huge value from holding its memory for good.
const maxPooledItems = 1 << 14

func appendValue(dst []byte, m *message, value []byte) ([]byte, error) {
	if len(value) > logical.MaxJSONBytes {
		return dst, logical.ErrTooLarge
	}
	r := readers.Get().(*reader)
	r.value, r.depth, r.limit = value, 0, len(dst)+logical.MaxJSONBytes
	r.slots = r.slots[:0]
	const whole = none + 1
	r.occurrences = append(r.occurrences[:0], occurrence{}, occurrence{end: int32(len(value))})
	json, err := r.appendMessage(dst, m, slot{first: whole, last: whole})
	r.value = nil
	if cap(r.slots)+cap(r.occurrences) <= maxPooledItems {
		readers.Put(r)
	}
	if err != nil {
		return dst, err
	}
	return json, nil
}

// A mark is the height of the reader's stacks before a message was opened.
type mark struct{ slots, occurrences int }

// open scans a message, and returns a slot for each of its fields. A
// message that occurs in several parts is their merger, so all are scanned as one.
func (r *reader) open(m *message, parts slot) ([]slot, mark, error) {
	before := mark{slots: len(r.slots), occurrences: len(r.occurrences)}
	r.depth++
	if r.depth > logical.MaxDepth {
		return nil, before, logical.ErrTooDeep
	}
	// After the fields' slots, each oneof has one whose first is the index of its chosen field, plus one.
	count := len(m.fields) + m.oneofs
	r.slots = slices.Grow(r.slots, count)[:before.slots+count]
	slots := r.slots[before.slots:]
	clear(slots)
	for part := parts.first; part != none; part = r.occurrences[part].next {
		if err := r.scan(m, slots, r.occurrences[part]); err != nil {
			return nil, before, err
		}
		if part == parts.last {
			break
		}
	}
	return slots[:len(m.fields)], before, nil
}

func (r *reader) close(before mark) {
	r.depth--
	r.slots = r.slots[:before.slots]
	r.occurrences = r.occurrences[:before.occurrences]
}

func (r *reader) scan(m *message, slots []slot, part occurrence) error {
	value := r.value[:part.end]
	for at := int(part.start); at < len(value); {
		number, wireType, length := protowire.ConsumeTag(value[at:])
		if length < 0 || number > protowire.MaxValidNumber {
			return fmt.Errorf("%s has no field's tag at byte %d", m.name, at)
		}
		at += length
		// An occurrence is filled in where it will stay: copying it there costs as much as reading it.
		index := len(r.occurrences)
		r.occurrences = append(r.occurrences, occurrence{})
		found := &r.occurrences[index]
		length = found.consume(value, at, number, wireType)
		if length < 0 {
			return fmt.Errorf("field %d of %s is cut short or damaged at byte %d", number, m.name, at)
		}
		at += length
		f := m.field(number)
		if f == nil {
			continue
		}
		if wireType != f.wireType {
			found.isPacked = wireType == protowire.BytesType && f.cardinality == list && f.message == nil
			if !found.isPacked {
				return fmt.Errorf("%s.%s has wire type %d, which a %s cannot have", m.name, f.name, wireType, f.kind)
			}
		}
		if f.oneof != noOneof {
			chooseInOneof(slots, &slots[len(m.fields)+f.oneof], f)
		}
		r.link(&slots[f.index], int32(index))
	}
	return nil
}

// consume reads the value that begins at an offset. Its length is negative if it is damaged.
func (o *occurrence) consume(value []byte, at int, number protowire.Number, wireType protowire.Type) (length int) {
	var content []byte
	switch wireType {
	case protowire.VarintType:
		o.number, length = protowire.ConsumeVarint(value[at:])
	case protowire.Fixed64Type:
		o.number, length = protowire.ConsumeFixed64(value[at:])
	case protowire.Fixed32Type:
		var bits uint32
		bits, length = protowire.ConsumeFixed32(value[at:])
		o.number = uint64(bits)
	case protowire.BytesType:
		content, length = protowire.ConsumeBytes(value[at:])
		o.start, o.end = int32(at+length-len(content)), int32(at+length)
	case protowire.StartGroupType:
		content, length = protowire.ConsumeGroup(number, value[at:])
		o.start, o.end = int32(at), int32(at+len(content))
	default:
		length = -1
	}
	return length
}

// chooseInOneof makes a field its oneof's choice, and forgets the field that was.
func chooseInOneof(slots []slot, oneof *slot, f *field) {
	earlier := int(oneof.first) - 1
	if earlier >= 0 && earlier != f.index {
		slots[earlier] = slot{}
	}
	oneof.first = int32(f.index) + 1
}

func (r *reader) link(s *slot, index int32) {
	if s.first == none {
		s.first = index
	} else {
		r.occurrences[s.last].next = index
	}
	s.last = index
}

// content returns the bytes of a field's last occurrence, which is the one that counts, or none.
func (r *reader) content(s slot) []byte {
	last := &r.occurrences[s.last]
	return r.value[last.start:last.end]
}

// integer returns a varint field's last occurrence, or zero.
func (r *reader) integer(s slot) int64 { return int64(r.occurrences[s.last].number) }
