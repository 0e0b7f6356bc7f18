// Package avro turns Avro's binary values into JSON, by the schema that they were written with.
package avro

import (
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/internal/logical"
)

// A Schema is a writer's schema, compiled for reading. It is safe for concurrent use.
type Schema struct {
	root *plan
}

// Compile compiles a schema. Each of its references comes after those that it uses.
func Compile(schema string, references []string) (*Schema, error) {
	err := logical.CheckSchemaSize(schema, references)
	if err != nil {
		return nil, err
	}
	trees, err := parse(append(withoutRepeats(references), schema))
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid Avro: %.300s", err.Error())
	}
	types := planner{named: map[string]*plan{}}
	var last *plan
	for i := range trees {
		last, err = types.plan(&trees[i].Type, "")
		if err != nil {
			return nil, fmt.Errorf("the schema is not valid Avro: %w", err)
		}
	}
	return &Schema{root: last}, nil
}

// withoutRepeats keeps the first of equal texts, since a type may be defined only once.
func withoutRepeats(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// AppendJSON appends the JSON of a value, which has no framing. With an error it returns dst as it was.
func (s *Schema) AppendJSON(dst, value []byte) ([]byte, error) {
	w := walker{in: reader{data: value}, out: dst, limit: len(dst) + logical.MaxJSONBytes}
	err := w.value(s.root, 0)
	if err != nil {
		return dst, err
	}
	if w.in.left() > 0 {
		return dst, fmt.Errorf("%d bytes are left after the last field of its schema", w.in.left())
	}
	return w.out, nil
}
