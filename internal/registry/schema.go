package registry

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/stockledger/stockledger/internal/avro"
	"github.com/stockledger/stockledger/internal/connect"
	"github.com/stockledger/stockledger/internal/protobuf"
)

// A schema is ready to read values, or says why it never will be.
type schema struct {
	// Exactly one of these four is set.
	avro     *avro.Schema
	protobuf *protobuf.Schema
	json     *connect.Schema
	unusable error

	textBytes int
}

// loadSchema fetches and compiles a schema. An error may pass, unlike what makes a schema unusable.
func loadSchema(ctx context.Context, api *api, id schemaID) (*schema, error) {
	walk := referenceWalk{api: api, isFetched: map[sr.SchemaReference]bool{}}
	root, err := api.documentByID(ctx, id)
	if err == nil {
		err = walk.visit(ctx, root)
	}
	if isUnusable(err) {
		return &schema{unusable: err}, nil
	}
	if err != nil {
		return nil, err
	}
	compiled, err := compile(root, walk.texts)
	if err != nil {
		// Only a short text is kept, since a compiler's error may hold all that it parsed.
		return &schema{unusable: fmt.Errorf("it does not compile: %.300s", err.Error())}, nil
	}
	compiled.textBytes = walk.textBytes
	return compiled, nil
}

// compiling lets one schema compile at a time: that takes a hundred times the memory of its text.
var compiling sync.Mutex

func compile(root *document, references []referencedText) (compiled *schema, err error) {
	compiling.Lock()
	defer compiling.Unlock()
	defer func() {
		// A library's panic at an odd schema would stop every processor that reads the record, at each start.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed: %v", cause)
		}
	}()
	compiled = &schema{}
	switch root.Type {
	case "", "AVRO":
		compiled.avro, err = avro.Compile(root.Text, textsInOrder(references))
	case "PROTOBUF":
		compiled.protobuf, err = protobuf.Compile(root.Text, textsByName(references))
	case "JSON":
		compiled.json, err = connect.CompileJSONSchema(root.Text, textsByName(references))
	default:
		err = fmt.Errorf("its type %.30q is not Avro, Protobuf or JSON Schema", root.Type)
	}
	return compiled, err
}

func (s *schema) appendJSON(dst []byte, frame *frame) (json []byte, form Form, err error) {
	switch {
	case s.avro != nil:
		json, err = s.avro.AppendJSON(dst, frame.payload)
		return json, Avro, err
	case s.protobuf != nil && frame.inHeader:
		json, err = s.protobuf.AppendJSONWithIndexes(dst, frame.headerRest, frame.payload)
		return json, Protobuf, err
	case s.protobuf != nil:
		json, err = s.protobuf.AppendJSON(dst, frame.payload)
		return json, Protobuf, err
	}
	json, isChanged, err := s.json.Append(dst, frame.payload)
	if err == nil && !isChanged {
		return dst, Unchanged, nil
	}
	return json, JSON, err
}
