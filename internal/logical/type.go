package logical

import (
	"strconv"
	"time"
)

// A Kind is what a value means, beyond how it is stored.
type Kind uint8

// The kinds. Plain is a value with no logical type, or with one that changes nothing.
const (
	Plain           Kind = iota
	Decimal              // bytes, with the scale in the schema
	VariableDecimal      // a record of a scale and bytes
	UUID                 // 16 bytes
	Date                 // this and those below are integers
	TimeOfDay
	Instant
	LocalTimestamp
)

// A Type is a logical type with its parameters.
type Type struct {
	Kind  Kind
	Unit  time.Duration // of a TimeOfDay, an Instant or a LocalTimestamp
	Scale int           // of a Decimal
}

// IsTemporal reports whether the type is a date or a time, which is stored as an integer.
func (t Type) IsTemporal() bool { return t.Kind >= Date }

// AppendInteger appends an integer as the date or time that it counts, or else as a number.
func (t Type) AppendInteger(dst []byte, n int64) []byte {
	switch t.Kind {
	case Date:
		return AppendDate(dst, n)
	case TimeOfDay:
		seconds, nanos := Split(n, t.Unit)
		return AppendTimeOfDay(dst, seconds, nanos)
	case Instant:
		seconds, nanos := Split(n, t.Unit)
		return AppendInstant(dst, seconds, nanos)
	case LocalTimestamp:
		seconds, nanos := Split(n, t.Unit)
		return AppendLocalTimestamp(dst, seconds, nanos)
	}
	return strconv.AppendInt(dst, n, 10)
}
