package logical

import "fmt"

// MaxSchemaBytes is the most text that a schema and its references may have together.
// A registry keeps each schema in one Kafka record, which by default is no larger.
const MaxSchemaBytes = 1 << 20

// CheckSchemaSize refuses a schema that would take too much memory to compile.
func CheckSchemaSize(schema string, references []string) error {
	size := len(schema)
	for _, reference := range references {
		size += len(reference)
	}
	if size > MaxSchemaBytes {
		return fmt.Errorf("with its references the schema is over the limit of %d bytes", MaxSchemaBytes)
	}
	return nil
}
