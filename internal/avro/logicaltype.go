package avro

import (
	"fmt"
	"strconv"
	"time"

	avrolib "github.com/twmb/avro"

	"github.com/stockledger/stockledger/internal/connect"
	"github.com/stockledger/stockledger/internal/logical"
)

// logicalTypes leaves out "duration", which is no field of an event and stays bytes.
var logicalTypes = map[string]logical.Type{
	"decimal":                {Kind: logical.Decimal},
	"big-decimal":            {Kind: logical.VariableDecimal},
	"uuid":                   {Kind: logical.UUID},
	"date":                   {Kind: logical.Date},
	"time-millis":            {Kind: logical.TimeOfDay, Unit: time.Millisecond},
	"time-micros":            {Kind: logical.TimeOfDay, Unit: time.Microsecond},
	"timestamp-millis":       {Kind: logical.Instant, Unit: time.Millisecond},
	"timestamp-micros":       {Kind: logical.Instant, Unit: time.Microsecond},
	"timestamp-nanos":        {Kind: logical.Instant, Unit: time.Nanosecond},
	"local-timestamp-millis": {Kind: logical.LocalTimestamp, Unit: time.Millisecond},
	"local-timestamp-micros": {Kind: logical.LocalTimestamp, Unit: time.Microsecond},
	"local-timestamp-nanos":  {Kind: logical.LocalTimestamp, Unit: time.Nanosecond},
}

// logicalType returns a node's type by Avro's own name, or else by the name that Connect gave it.
func logicalType(node *avrolib.SchemaNode) logical.Type {
	name, _ := node.Props[logicalTypeProperty].(string)
	meaning, known := logicalTypes[name]
	if !known {
		connectName, _ := node.Props["connect.name"].(string)
		parameters, _ := node.Props["connect.parameters"].(map[string]any)
		return connect.LogicalType(connectName, fmt.Sprint(parameters["scale"]))
	}
	scale, scaled := node.Props["scale"]
	if meaning.Kind != logical.Decimal || !scaled {
		return meaning
	}
	places, err := strconv.Atoi(fmt.Sprint(scale))
	if err != nil {
		return logical.Type{}
	}
	meaning.Scale = places
	return meaning
}

// giveMeaning ignores a logical type that does not fit how the value is stored, as Avro's specification says.
// A UUID that is a string stays as it was written, so that it is the same id as in JSON.
func (p *plan) giveMeaning(meaning logical.Type) {
	switch {
	case meaning.IsTemporal() && (p.kind == intKind || p.kind == longKind),
		meaning.Kind == logical.Decimal && (p.kind == bytesKind || p.kind == fixedKind),
		meaning.Kind == logical.UUID && p.kind == fixedKind && p.size == uuidBytes:
		p.meaning = meaning
	case meaning.Kind == logical.VariableDecimal && p.kind == bytesKind:
		p.kind = bigDecimalKind
	case meaning.Kind == logical.VariableDecimal && p.isScaleAndValue():
		p.kind = variableDecimalKind
	}
}

func (p *plan) isScaleAndValue() bool {
	return len(p.fields) == 2 && p.fields[0].plan.kind == intKind && p.fields[1].plan.kind == bytesKind
}
