package ledger

import (
	"slices"
	"time"
)

// A Field declares one member of Event. Decoding, mappings, files, the stored
// forms and the comparison of contents all follow from these declarations.
type Field struct {
	Name string
	// Tag stands for the field in binary forms. It is never changed or used again.
	Tag byte
	// Since is the first format that reads the field.
	Since Format
	// Required says that every event has the field, whatever its operation.
	Required bool
	// Compared says that two events with one id are in conflict if they differ in it.
	Compared bool

	// Exactly one of these is set. It gives the field's type, and finds its member.
	Text           func(*Event) *string
	Number         func(*Event) *int64
	OptionalNumber func(*Event) **int64
	Time           func(*Event) *time.Time
}

// IsNumber reports whether the field holds a whole number.
func (f *Field) IsNumber() bool { return f.Number != nil || f.OptionalNumber != nil }

// IsSet reports whether an event has the field. A Number or a Time is always set.
func (f *Field) IsSet(e *Event) bool {
	switch {
	case f.Text != nil:
		return *f.Text(e) != ""
	case f.OptionalNumber != nil:
		return *f.OptionalNumber(e) != nil
	}
	return true
}

// GetNumber returns the value of a number field that is set.
func (f *Field) GetNumber(e *Event) int64 {
	if f.Number != nil {
		return *f.Number(e)
	}
	return **f.OptionalNumber(e)
}

// SetNumber gives a number field a value.
func (f *Field) SetNumber(e *Event, n int64) {
	if f.Number != nil {
		*f.Number(e) = n
		return
	}
	*f.OptionalNumber(e) = new(n)
}

// The fields that are the same for every operation.
var (
	FieldEventID = &Field{
		Name: "eventId", Tag: 1, Since: Format1, Required: true,
		Text: func(e *Event) *string { return &e.EventID },
	}
	FieldSellerID = &Field{
		Name: "sellerId", Tag: 2, Since: Format1, Required: true,
		Text: func(e *Event) *string { return &e.SellerID },
	}
	FieldSKU = &Field{
		Name: "sku", Tag: 3, Since: Format1, Required: true,
		Text: func(e *Event) *string { return &e.SKU },
	}
	// Content compares the event time by itself, to the millisecond.
	FieldEventTime = &Field{
		Name: "eventTime", Tag: 4, Since: Format1, Required: true,
		Time: func(e *Event) *time.Time { return &e.EventTime },
	}
	FieldReference = &Field{
		Name: "reference", Tag: 5, Since: Format1,
		Text: func(e *Event) *string { return &e.Reference },
	}
	FieldLocationID = &Field{
		Name: "locationId", Tag: 8, Since: Format2,
		Text: func(e *Event) *string { return &e.LocationID },
	}
	FieldOrigin = &Field{
		Name: "origin", Tag: 9, Since: Format2,
		Text: func(e *Event) *string { return &e.Origin },
	}
)

// Fields lists every field, in the order in which they are written.
var Fields = fieldsOf(Operations...)

// fieldsOf returns the fields that events of these operations can have.
func fieldsOf(operations ...*Operation) []*Field {
	fields := []*Field{FieldEventID, FieldSellerID, FieldSKU}
	for _, operation := range operations {
		fields = append(fields, operation.Field)
	}
	fields = append(fields, FieldEventTime)
	for _, operation := range operations {
		for _, option := range operation.With {
			if !slices.Contains(fields, option) {
				fields = append(fields, option)
			}
		}
	}
	return append(fields, FieldReference, FieldLocationID, FieldOrigin)
}

// FieldsExcept returns Fields without the given ones.
func FieldsExcept(leftOut ...*Field) []*Field {
	return slices.DeleteFunc(slices.Clone(Fields), func(f *Field) bool { return slices.Contains(leftOut, f) })
}
