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

// takeUnsetZeros takes out the fields that may be either zero or absent, and returns them. If that
// leaves no operation, the zero is meant: that is how a count of 0 is written.
func (d *Decoder) takeUnsetZeros(raw *Raw) (unset fieldSet, fault *Fault) {
	for rest := raw.given; rest != 0; {
		if f := rest.takeFirst(); isUnsetZero(raw.values[f]) {
			unset.add(f)
			raw.Set(f, Value{})
		}
	}
	meant := NoField
	for i := range d.operations {
		f := d.operations[i].field
		switch {
		case !raw.values[f].Missing() || d.readers[f].constant.written():
			return unset, nil
		case unset.has(f) && meant == NoField:
			meant = f
		case unset.has(f) && fault == nil:
			const detail = "either %s or %s is 0, and the Protobuf schema cannot say which: declare them optional"
			fault = ledger.Faultf(ledger.Invalid, detail, meant, f)
		}
	}
	if meant != NoField {
		raw.Set(meant, zero)
	}
	return unset, fault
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
