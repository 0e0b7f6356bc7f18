// Package connect knows the logical types of Kafka Connect and Debezium, and rewrites the JSON
// of Connect's converters by its schema, so that a decimal is not taken for its base64 text.
package connect

import (
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/logical"
)

const decimalName = "org.apache.kafka.connect.data.Decimal"

// logicalTypes leaves out the names whose values need no rewriting, such as io.debezium.time.ZonedTimestamp.
var logicalTypes = map[string]logical.Type{
	decimalName:                               {Kind: logical.Decimal},
	"org.apache.kafka.connect.data.Date":      {Kind: logical.Date},
	"org.apache.kafka.connect.data.Time":      {Kind: logical.TimeOfDay, Unit: time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {Kind: logical.Instant, Unit: time.Millisecond},

	"io.debezium.data.VariableScaleDecimal": {Kind: logical.VariableDecimal},
	"io.debezium.time.Date":                 {Kind: logical.Date},
	"io.debezium.time.Time":                 {Kind: logical.TimeOfDay, Unit: time.Millisecond},
	"io.debezium.time.MicroTime":            {Kind: logical.TimeOfDay, Unit: time.Microsecond},
	"io.debezium.time.NanoTime":             {Kind: logical.TimeOfDay, Unit: time.Nanosecond},
	// Debezium gives these to columns that have no zone, such as MySQL's DATETIME.
	"io.debezium.time.Timestamp":      {Kind: logical.LocalTimestamp, Unit: time.Millisecond},
	"io.debezium.time.MicroTimestamp": {Kind: logical.LocalTimestamp, Unit: time.Microsecond},
	"io.debezium.time.NanoTimestamp":  {Kind: logical.LocalTimestamp, Unit: time.Nanosecond},
}

// LogicalType returns the type that a Connect schema has by its name and its parameter "scale".
// An unknown name is plain, and so is a Decimal without a scale: its bytes then pass for no number.
func LogicalType(name, scale string) logical.Type {
	meaning := logicalTypes[name]
	if meaning.Kind != logical.Decimal {
		return meaning
	}
	places, err := strconv.Atoi(scale)
	if err != nil {
		return logical.Type{}
	}
	meaning.Scale = places
	return meaning
}
