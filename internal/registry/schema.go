package registry

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
)

// A schema is ready to read values, or says why it never will be.
type schema struct {
	unusable  error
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

func compile(root *document, _ []namedText) (*schema, error) {
	if root.Type == "JSON" {
		return &schema{}, nil
	}
	return nil, fmt.Errorf("its type %.30q is not read", root.Type)
}

func (s *schema) appendJSON(dst []byte, _ *frame) ([]byte, Form, error) {
	return dst, Unchanged, nil
}
