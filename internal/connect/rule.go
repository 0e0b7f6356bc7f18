package connect

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/stockledger/stockledger/internal/logical"
)

// A rule says how to rewrite a value. A nil rule leaves the value as it is.
type rule struct {
	shape   shape
	meaning logical.Type

	members  map[string]*rule // of an object, by name
	elements *rule            // of an array, and the other members of an object
	pair     [2]*rule         // the key and the value
}

type shape uint8

const (
	bytesShape shape = iota // base64, or a decimal as a number
	temporalShape
	variableDecimalShape
	objectShape
	arrayShape
	pairShape      // an entry of a map whose keys are not strings
	ambiguousShape // one of several types, and the value does not say which
)

// storage is how a converter writes a value, as far as logical types depend on it.
type storage uint8

const (
	otherStorage storage = iota
	bytesStorage
	integerStorage
	structStorage
)

// leafRule returns the rule for bytes or a logical type. A name counts only on the storage that
// it belongs to, since a transform that casts a field to a string may leave the name behind.
func leafRule(stored storage, name string, given parameters) *rule {
	meaning := LogicalType(name, strings.Trim(string(given.Scale), `"`))
	switch {
	case stored == bytesStorage:
		return &rule{shape: bytesShape, meaning: meaning}
	case stored == integerStorage && meaning.IsTemporal():
		return &rule{shape: temporalShape, meaning: meaning}
	case stored == structStorage && meaning.Kind == logical.VariableDecimal:
		return &rule{shape: variableDecimalShape}
	}
	return nil
}

type parameters struct {
	// Scale is a string from Connect, and often a number from a producer that imitates it.
	Scale json.RawMessage `json:"scale"`
}

// unmarshalSchema passes over each member that has another type than Connect gives it,
// so that one odd member does not hide the decimals beside it.
func unmarshalSchema[Schema connectSchema | jsonSchema](text []byte) (*Schema, error) {
	schema := new(Schema)
	err := json.Unmarshal(text, schema)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return schema, nil
	}
	return schema, err
}
