package connect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/logical"
)

// A jsonSchema is the part of a JSON Schema that leads to the types which Confluent's
// JsonSchemaConverter marks. It puts a Connect schema's name in the title.
type jsonSchema struct {
	Type        string     `json:"type"`
	Title       string     `json:"title"`
	ConnectType string     `json:"connect.type"`
	Parameters  parameters `json:"connect.parameters"`

	Properties           map[string]*jsonSchema `json:"properties"`
	AdditionalProperties *jsonSchema            `json:"additionalProperties"`
	Items                *jsonSchema            `json:"items"`

	OneOf       []*jsonSchema          `json:"oneOf"`
	AnyOf       []*jsonSchema          `json:"anyOf"`
	AllOf       []*jsonSchema          `json:"allOf"`
	Ref         string                 `json:"$ref"`
	Definitions map[string]*jsonSchema `json:"definitions"`
	Defs        map[string]*jsonSchema `json:"$defs"`

	document  *jsonSchema   // what "#" means in Ref
	branches  []*jsonSchema // the schemas that this one stands for, but for null
	users     []*jsonSchema // the schemas that have this one as a part or a branch
	rewritten bool          // some value of this schema needs rewriting
	compiled  *rule
}

// CompileJSONSchema compiles a registry's JSON Schema. The references are texts, by the names that "$ref"
// gives them. A schema that does not come from Connect compiles too, and changes nothing.
func CompileJSONSchema(text string, references map[string]string) (*Schema, error) {
	err := logical.CheckSchemaSize(text, slices.Collect(maps.Values(references)))
	if err != nil {
		return nil, err
	}
	root, err := unmarshalSchema[jsonSchema]([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	graph := schemaGraph{documents: map[string]*jsonSchema{}}
	graph.add(root, root)
	for name, reference := range references {
		document, err := unmarshalSchema[jsonSchema]([]byte(reference))
		if err != nil {
			return nil, fmt.Errorf("the reference %.120q is not valid JSON: %w", name, err)
		}
		graph.documents[name] = document
		graph.add(document, document)
	}
	graph.link()
	return &Schema{root: root.rule()}, nil
}

// A schemaGraph finds the schemas from which a logical type can be reached. References may form cycles.
type schemaGraph struct {
	documents map[string]*jsonSchema
	schemas   []*jsonSchema
}

func (g *schemaGraph) add(s, document *jsonSchema) {
	if s == nil {
		return
	}
	s.document = document
	g.schemas = append(g.schemas, s)
	definitions := slices.AppendSeq(slices.Collect(maps.Values(s.Definitions)), maps.Values(s.Defs))
	for _, inner := range slices.Concat(s.parts(), s.OneOf, s.AnyOf, s.AllOf, definitions) {
		g.add(inner, document)
	}
}

func (g *schemaGraph) link() {
	for _, s := range g.schemas {
		branches := append(slices.Concat(s.OneOf, s.AnyOf, s.AllOf), g.resolve(s))
		s.branches = slices.DeleteFunc(branches, func(b *jsonSchema) bool { return b == nil || b.Type == "null" })
		for _, used := range slices.Concat(s.parts(), s.branches) {
			used.users = append(used.users, s)
		}
	}
	for _, s := range g.schemas {
		if s.leafRule() != nil {
			s.markRewritten()
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns the document or the definition that a schema's "$ref" names.
// The converter writes no other kind of reference, so any other is nil.
func (g *schemaGraph) resolve(s *jsonSchema) *jsonSchema {
	if s.Ref == "" {
		return nil
	}
	name, pointer, _ := strings.Cut(s.Ref, "#")
	document := s.document
	if name != "" {
		document = g.documents[name]
	}
	if document == nil || pointer == "" {
		return document
	}
	if key, found := strings.CutPrefix(pointer, "/definitions/"); found {
		return document.Definitions[pointerEscapes.Replace(key)]
	}
	if key, found := strings.CutPrefix(pointer, "/$defs/"); found {
		return document.Defs[pointerEscapes.Replace(key)]
	}
	return nil
}

// parts returns the schemas of the members and the elements.
func (s *jsonSchema) parts() []*jsonSchema {
	parts := append(slices.Collect(maps.Values(s.Properties)), s.AdditionalProperties, s.Items)
	return slices.DeleteFunc(parts, func(part *jsonSchema) bool { return part == nil })
}

func (s *jsonSchema) markRewritten() {
	if s.rewritten {
		return
	}
	s.rewritten = true
	for _, user := range s.users {
		user.markRewritten()
	}
}

func (s *jsonSchema) isRewritten() bool { return s != nil && s.rewritten }

func (s *jsonSchema) leafRule() *rule {
	switch {
	case s.ConnectType == "bytes" || s.Title == decimalName:
		return leafRule(bytesStorage, s.Title, s.Parameters)
	case s.Type == "integer":
		return leafRule(integerStorage, s.Title, s.Parameters)
	case s.Type == "object":
		return leafRule(structStorage, s.Title, s.Parameters)
	}
	return nil
}

func (s *jsonSchema) rule() *rule {
	if !s.isRewritten() {
		return nil
	}
	if s.compiled == nil {
		s.compile()
	}
	return s.compiled
}

func (s *jsonSchema) compile() {
	leaf := s.leafRule()
	switch {
	case leaf != nil:
		s.compiled = leaf
	case !slices.ContainsFunc(s.branches, (*jsonSchema).isRewritten):
		s.compileParts()
	case len(s.branches) > 1 || slices.ContainsFunc(s.parts(), (*jsonSchema).isRewritten):
		s.compiled = &rule{shape: ambiguousShape}
	default:
		s.compiled = s.branches[0].rule()
	}
}

// compileParts sets the rule before it fills it in, since a part may refer back to this schema.
func (s *jsonSchema) compileParts() {
	if s.Items.isRewritten() {
		s.compiled = &rule{shape: arrayShape}
		s.compiled.elements = s.Items.rule()
		return
	}
	s.compiled = &rule{shape: objectShape, members: map[string]*rule{}}
	s.compiled.elements = s.AdditionalProperties.rule()
	for name, property := range s.Properties {
		s.compiled.members[name] = property.rule()
	}
}
