// Package registry turns a value that names its schema in a schema registry into JSON.
//
// It keeps two kinds of failure apart. A fault is the record's, and becomes a rejection.
// An error is the registry's or the network's, and the record must be tried again.
package registry

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/ledger"
)

// A Form says what a value was before it became JSON.
type Form uint8

const (
	// Unchanged is a value with no framing, or JSON that needs nothing. The codec reads it as it is.
	Unchanged Form = iota
	Avro
	Protobuf
	// JSON is JSON whose logical types were rewritten by its schema.
	JSON
)

func (f Form) String() string { return [...]string{"unchanged", "Avro", "Protobuf", "JSON"}[f] }

// A Client reads values by the schemas of one registry. It is safe for concurrent use, and needs no closing.
type Client struct {
	schemas *cache
	lookups *lookups
}

// New checks the settings. It does not contact the registry.
func New(settings cluster.SchemaRegistry) (*Client, error) {
	api, err := newAPI(settings)
	if err != nil {
		return nil, err
	}
	schemas := newCache()
	return &Client{schemas: schemas, lookups: newLookups(api, schemas)}, nil
}

// AppendJSON appends a value to dst as JSON. With a fault, an error or the form Unchanged, it returns dst as it was.
//
// A schema that is not cached is fetched in the background. If ctx ends first, its error is returned
// and the fetch goes on, so a caller can do other work and come again with the same record.
func (c *Client) AppendJSON(
	ctx context.Context, dst []byte, record Value,
) (json []byte, form Form, fault *ledger.Fault, err error) {
	frame, isFramed := unframe(record)
	if !isFramed || len(record.Bytes) > ledger.MaxEventBytes {
		return dst, Unchanged, nil, nil
	}
	schema := c.schemas.get(frame.id)
	if schema == nil {
		schema, err = c.lookups.await(ctx, frame.id, record.Timestamp)
	}
	switch {
	case err == nil:
		json, form, fault = read(dst, schema, &frame)
		return json, form, fault, nil
	case errors.Is(err, errUnknownID) && isJSON(frame.payload):
		return dst, Unchanged, nil, nil
	case isNotFound(err):
		fault = unknownSchema(frame.id, err)
		fault.Detail += "; register it and rewind, and the record counts"
		return dst, Unchanged, fault, nil
	}
	return dst, Unchanged, nil, err
}

func read(dst []byte, schema *schema, frame *frame) ([]byte, Form, *ledger.Fault) {
	if schema.unusable != nil {
		return dst, Unchanged, unknownSchema(frame.id, schema.unusable)
	}
	json, form, err := schema.appendJSON(dst, frame)
	switch {
	case err == nil:
		return json, form, nil
	case form != JSON && isJSON(frame.payload):
		// A step that turns Avro into JSON may pass on the header, or write any id.
		return dst, Unchanged, nil
	case errors.Is(err, logical.ErrTooLarge) || errors.Is(err, logical.ErrTooDeep):
		const refused = "the %s value of schema %s is refused: %.300v"
		return dst, form, ledger.Faultf(ledger.TooLarge, refused, form, frame.id, err)
	}
	return dst, form, ledger.Faultf(ledger.Malformed, "the value is not %s of schema %s: %.300v", form, frame.id, err)
}

func unknownSchema(id schemaID, cause error) *ledger.Fault {
	return ledger.Faultf(ledger.UnknownSchema, "schema %s cannot be used: %.400v", id, cause)
}
