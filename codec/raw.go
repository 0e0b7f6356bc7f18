package codec

import (
	"math/bits"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// Raw holds one event's fields before they are checked.
type Raw struct {
	// values has a Value for each Field. given has the fields that were set, so that the
	// usual record, which has few of them, costs no loop over all.
	values []Value
	given  fieldSet
	// TooNew lists the fields that the record has, and that only a later format reads.
	TooNew []Field
	// respelled are fields that were written under another spelling of their name.
	respelled []fieldValue
	// operands follow the Decoder's, as far as any was set. parts are those that Build has yet to combine.
	operands []Value
	parts    []fieldValue
	// scratch backs the values that are made of operands.
	scratch []byte
	// byFormat1 is the event as format 1 reads it, if an upgraded flow reads it otherwise.
	byFormat1 *ledger.Event

	ofRecord
	// outer has what the record's envelopes say, for each condition.
	outer []Value
	// siblings has the record's earlier elements.
	siblings map[sibling]int
}

// ofRecord is what a Raw knows of its record as a whole.
type ofRecord struct {
	// object is the innermost one.
	object     []byte
	standIns   standIns
	offset     int64
	isProtobuf bool
	hasSchema  bool
	change     *change
	// asWritten is the event that format 1 reads, in an upgraded flow that reads the record by its schema.
	asWritten *ledger.Event
	// element counts from 1 with Mapping.Each, and is otherwise zero.
	element     int
	elementJSON []byte
}

// Record returns the JSON object that the fields were read from, without its envelopes. Of a change,
// that is its row afterwards.
func (r *Raw) Record() []byte {
	if r.change != nil && !r.change.isFlat {
		return r.change.after.Bytes
	}
	return r.object
}

// Element returns the JSON of the element that Mapping.Each has made this event of, or nil.
func (r *Raw) Element() []byte { return r.elementJSON }

type fieldValue struct {
	field Field
	value Value
}

// A fieldSet has a bit for each Field.
type fieldSet uint64

func (s fieldSet) has(f Field) bool { return s&(1<<uint(f)) != 0 }

func (s *fieldSet) add(f Field) { *s |= 1 << uint(f) }

// takeFirst removes the first field, and returns it.
func (s *fieldSet) takeFirst() Field {
	first := Field(bits.TrailingZeros64(uint64(*s)))
	*s &= *s - 1
	return first
}

// NewRaw returns a Raw with no field.
func NewRaw() *Raw { return &Raw{values: make([]Value, FieldCount)} }

// Set gives a field its value.
func (r *Raw) Set(f Field, v Value) {
	r.values[f] = v
	r.given.add(f)
}

// SetOperand gives a value to one of the Decoder's Operands.
func (r *Raw) SetOperand(index int, v Value) {
	for len(r.operands) <= index {
		r.operands = append(r.operands, Value{})
	}
	r.operands[index] = v
}

// HasOperand reports whether the record has one of the Decoder's Operands, even as a null.
func (r *Raw) HasOperand(index int) bool { return r.operand(index).written() }

func (r *Raw) operand(index int) Value {
	if index >= len(r.operands) {
		return Value{}
	}
	return r.operands[index]
}

// Reset takes everything out.
func (r *Raw) Reset() {
	r.clearValues()
	r.ofRecord, r.outer = ofRecord{}, r.outer[:0]
}

// clearValues makes room for another object of the same record.
func (r *Raw) clearValues() {
	for r.given != 0 {
		r.values[r.given.takeFirst()] = Value{}
	}
	r.TooNew, r.respelled, r.byFormat1 = r.TooNew[:0], r.respelled[:0], nil
	r.operands, r.parts, r.scratch = r.operands[:0], r.parts[:0], r.scratch[:0]
}

// hasValue reports whether a field has a value, under any spelling.
func (r *Raw) hasValue(f Field) bool {
	isValueOfField := func(s fieldValue) bool { return s.field == f && !s.value.Missing() }
	return !r.values[f].Missing() || slices.ContainsFunc(r.respelled, isValueOfField)
}

func anyField(Field) bool { return true }

// inherit gives r whatever it lacks of the wanted fields, from another object of the same
// record. A null or an empty text is lacking too, since Avro and Protobuf have no other way to say so.
func (d *Decoder) inherit(r, other *Raw, isWanted func(Field) bool) {
	var lacking fieldSet
	for f := range FieldCount {
		if r.hasValue(f) || !isWanted(f) {
			continue
		}
		lacking.add(f)
		if other.values[f].written() {
			r.Set(f, other.values[f])
		}
	}
	for _, s := range other.respelled {
		if lacking.has(s.field) {
			r.respelled = append(r.respelled, s)
		}
	}
	for i, v := range other.operands {
		if r.operand(i).Missing() && v.written() && isWanted(d.operands[i].Field) {
			r.SetOperand(i, v)
		}
	}
}

// Rewrite replaces each value with what change makes of it, until that gives a fault.
func (r *Raw) Rewrite(change func(Field, Value) (Value, *Fault)) *Fault {
	var first *Fault
	rewrite := func(f Field, v *Value) {
		if first == nil && v.written() {
			*v, first = change(f, *v)
		}
	}
	for rest := r.given; rest != 0; {
		f := rest.takeFirst()
		rewrite(f, &r.values[f])
	}
	for i := range r.respelled {
		rewrite(r.respelled[i].field, &r.respelled[i].value)
	}
	for i := range r.parts {
		rewrite(r.parts[i].field, &r.parts[i].value)
	}
	rewrite(EventTime, &r.standIns.time)
	return first
}
