package codec

import (
	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/ledger"
)

var zero = Value{Type: jx.Number, Bytes: []byte("0")}

func isUnsetZero(v Value) bool { return v.Type == jx.Number && string(v.Bytes) == logical.UnsetZero }

// isUnsetZero reports whether a value is of a proto3 field that is either zero or absent.
func (r *Raw) isUnsetZero(v Value) bool { return r.isProtobuf && isUnsetZero(v) }

// takeUnsetZeros takes out the fields that may be either zero or absent, and returns them. Some zeros
// are then put back, as meant.
func (d *Decoder) takeUnsetZeros(raw *Raw) (unset fieldSet, fault *Fault) {
	for rest := raw.given; rest != 0; {
		if f := rest.takeFirst(); isUnsetZero(raw.values[f]) {
			unset.add(f)
			raw.Set(f, Value{})
		}
	}
	fault = d.restoreZeroQuantity(raw, unset)
	// A location that is a number is 0, as it would be in JSON. An id or a SKU of 0 was more likely forgotten.
	operation, _ := d.operation(raw)
	for rest := unset & operation.fields &^ operation.required; rest != 0; {
		if f := rest.takeFirst(); f.Declared().Text != nil {
			raw.Set(f, zero)
		}
	}
	return unset, fault
}

// restoreZeroQuantity is for a record that asks for no operation, as a count of 0 does not. The zero
// is believed only if the schema has no other operation, since a count that was not meant wipes out stock.
func (d *Decoder) restoreZeroQuantity(raw *Raw, unset fieldSet) *Fault {
	meant, other := NoField, NoField
	for i := range d.operations {
		f := d.operations[i].field
		switch {
		case !raw.values[f].Missing() || d.readers[f].constant.written():
			return nil
		case unset.has(f) && meant == NoField:
			meant = f
		case unset.has(f) || raw.values[f].written():
			other = f
		}
	}
	switch {
	case meant == NoField:
		return nil
	case other != NoField:
		const detail = "%s may be 0 or absent, and the schema also has %s: declare it optional in the .proto"
		return ledger.Faultf(ledger.Invalid, detail, meant, other)
	}
	raw.Set(meant, zero)
	return nil
}

// keepUnsetGuards gives an event the guards of 0 that its producer may have meant. An event that passes
// such a guard is right either way, and one that fails it is refused, which is seen.
func keepUnsetGuards(e *ledger.Event, unset fieldSet) {
	operation := ledger.OperationOf(e)
	if operation.Guard == nil {
		return
	}
	if guard := operation.Guard(e); guard != nil && unset.has(FieldOf(guard)) {
		guard.SetNumber(e, 0)
	}
}
