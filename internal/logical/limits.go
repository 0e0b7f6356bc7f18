// Package logical writes the values of a schema's types as the JSON that the codec reads, so
// that a decimal or a date means the same in Avro, in Protobuf and in Kafka Connect's JSON.
package logical

import (
	"fmt"

	"github.com/stockledger/stockledger/ledger"
)

const (
	// MaxJSONBytes is the most that one value may become. JSON repeats the names that a binary value leaves out.
	MaxJSONBytes = 8 * ledger.MaxEventBytes
	// MaxDepth is how deep a value may be nested.
	MaxDepth = 64
)

// The errors of a value that is past a limit. Any other error of a value means that it is malformed.
var (
	ErrTooLarge = fmt.Errorf("as JSON it would be over the limit of %d bytes", MaxJSONBytes)
	ErrTooDeep  = fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
)

// UnsetZero is written for a Protobuf number that is not on the wire, and whose field cannot
// tell zero from absence. It is a JSON number, and no number that was on the wire is spelled so.
const UnsetZero = "0E0"
