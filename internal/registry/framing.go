package registry

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// SchemaIDHeader is the record header in which a serializer may name the value's schema.
const SchemaIDHeader = "__value_schema_id"

// A Value is a record's value, with what else is needed to find its schema.
type Value struct {
	Bytes []byte
	// SchemaIDHeader is the value of the record's last header of that name, if it has one.
	SchemaIDHeader []byte
	// Timestamp is the record's. It says whether the schema may be too new for a replica to have it.
	Timestamp time.Time
}

// The first byte of Confluent's framing says what follows it.
const (
	magicNumber = 0 // a 32-bit id
	magicGUID   = 1 // a GUID, which serializers write only in the header

	numberFramingBytes = 1 + 4
	guidFramingBytes   = 1 + 16
)

// A schemaID is the magic byte and the number or GUID after it, padded with zeros.
type schemaID [guidFramingBytes]byte

func (id schemaID) isGUID() bool { return id[0] == magicGUID }

func (id schemaID) number() uint32 { return binary.BigEndian.Uint32(id[1:]) }

func (id schemaID) String() string {
	if id.isGUID() {
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[1:5], id[5:7], id[7:9], id[9:11], id[11:])
	}
	return strconv.FormatUint(uint64(id.number()), 10)
}

// A frame is a value taken apart.
type frame struct {
	id      schemaID
	payload []byte
	// inHeader says that the id came from the header. Protobuf's message indexes are then headerRest.
	inHeader   bool
	headerRest []byte
}

// IsFramed reports whether a value names a schema, in its first bytes or in its header.
func IsFramed(value Value) bool {
	_, isFramed := unframe(value)
	return isFramed
}

// unframe prefers the header, as Confluent's deserializers do: a payload can begin with a zero by chance.
func unframe(value Value) (f frame, isFramed bool) {
	if len(value.Bytes) == 0 {
		return f, false
	}
	if length := framingLength(value.SchemaIDHeader); length > 0 {
		copy(f.id[:], value.SchemaIDHeader[:length])
		f.payload, f.inHeader, f.headerRest = value.Bytes, true, value.SchemaIDHeader[length:]
		return f, true
	}
	if len(value.Bytes) > numberFramingBytes && value.Bytes[0] == magicNumber {
		copy(f.id[:], value.Bytes[:numberFramingBytes])
		f.payload = value.Bytes[numberFramingBytes:]
		return f, true
	}
	return f, false
}

// framingLength returns how many of a header's bytes name a schema, or 0 if it names none.
func framingLength(header []byte) int {
	switch {
	case len(header) >= numberFramingBytes && header[0] == magicNumber:
		return numberFramingBytes
	case len(header) >= guidFramingBytes && header[0] == magicGUID:
		return guidFramingBytes
	}
	return 0
}

// isJSON reports whether a payload is one whole JSON object or string, which the codec reads with no schema.
func isJSON(payload []byte) bool {
	payload = bytes.TrimPrefix(payload, []byte("\ufeff"))
	kind := jx.DecodeBytes(payload).Next()
	return (kind == jx.Object || kind == jx.String) && jx.Valid(payload)
}
