package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A Field is one of the fields that are read from a record, by its index in
// ledger.Fields. After those comes schemaVersion, which is checked and not kept.
type Field int

// FieldCount is the number of fields.
var FieldCount = Field(len(ledger.Fields) + 1)

// The fields that decoding treats specially.
var (
	EventID       = FieldOf(ledger.FieldEventID)
	SellerID      = FieldOf(ledger.FieldSellerID)
	SKU           = FieldOf(ledger.FieldSKU)
	EventTime     = FieldOf(ledger.FieldEventTime)
	Origin        = FieldOf(ledger.FieldOrigin)
	SchemaVersion = FieldCount - 1

	locationID      = FieldOf(ledger.FieldLocationID)
	reference       = FieldOf(ledger.FieldReference)
	countedQuantity = FieldOf(ledger.FieldCountedQuantity)
)

var declarations = append(slices.Clone(ledger.Fields), &ledger.Field{Name: "schemaVersion", Since: ledger.Format1})

// FieldOf returns the Field of a declaration.
func FieldOf(declared *ledger.Field) Field { return Field(slices.Index(ledger.Fields, declared)) }

// Declared returns the field's declaration.
func (f Field) Declared() *ledger.Field { return declarations[f] }

func (f Field) String() string { return f.Declared().Name }

// isNew reports whether the field is one that format 1 does not read.
func (f Field) isNew() bool { return f.Declared().Since > ledger.Format1 }

// Operation returns the operation that the field asks for, or nil.
func (f Field) Operation() *ledger.Operation {
	for _, operation := range ledger.Operations {
		if operation.Field == f.Declared() {
			return operation
		}
	}
	return nil
}

func fieldNamed(name string) (Field, error) {
	var names []string
	for f := range FieldCount {
		if f.String() == name {
			return f, nil
		}
		names = append(names, f.String())
	}
	return 0, fmt.Errorf("unknown event field %q: the fields are %s", name, strings.Join(names, ", "))
}

// A Value is a field as it was written: unquoted text, or any other JSON
// token. The zero Value is a field that is absent.
type Value struct {
	Type  jx.Type
	Bytes []byte
}

// Text returns s as a Value.
func Text(s string) Value { return Value{Type: jx.String, Bytes: []byte(s)} }

// Missing reports whether the field is absent, null or empty.
func (v Value) Missing() bool { return len(v.Bytes) == 0 || v.Type == jx.Null }

func (v Value) written() bool { return v.Type != jx.Invalid }

// withoutMembers returns the value's bytes, but an object or an array as an empty
// one. What is inside is never read, and may be private.
func (v Value) withoutMembers() []byte {
	switch v.Type {
	case jx.Object:
		return []byte("{}")
	case jx.Array:
		return []byte("[]")
	}
	return v.Bytes
}
