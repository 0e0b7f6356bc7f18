package logical

import (
	"fmt"
	"strings"
)

// The limits of a schema and its references together.
const (
	// MaxSchemaBytes is what fits, by default, in the Kafka record that a registry keeps a schema in.
	MaxSchemaBytes = 1 << 20
	// MaxSchemaValues bounds a schema such as [{},{},…], in which every three bytes become hundreds.
	MaxSchemaValues = 100_000
)

// CheckSchemaSize refuses a schema, written in JSON, that would take too much memory to compile.
func CheckSchemaSize(schema string, references []string) error {
	size := len(schema)
	commas := strings.Count(schema, ",")
	for _, reference := range references {
		size += len(reference)
		commas += strings.Count(reference, ",")
	}
	switch {
	case size > MaxSchemaBytes:
		return fmt.Errorf("with its references the schema is over the limit of %d bytes", MaxSchemaBytes)
	case commas > MaxSchemaValues:
		return fmt.Errorf("with its references the schema is over the limit of %d values", MaxSchemaValues)
	}
	return nil
}
