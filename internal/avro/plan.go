package avro

import (
	"fmt"
	"strings"

	avrolib "github.com/twmb/avro"

	"github.com/stockledger/stockledger/internal/logical"
)

// A plan says how to read a value of one type. A named type has one plan however often it is used,
// so plans may form cycles, and are no larger than the schema's text.
type plan struct {
	kind    kind
	meaning logical.Type

	size     int      // of a fixed
	symbols  []string // of an enum, as JSON
	fields   []field
	branches []*plan
	elements *plan // of an array or a map
}

type field struct {
	name   string
	prefix string // the JSON before the value, such as `"sku":`
	plan   *plan
	// aliases are the prefixes of its earlier names. A mapping may still have one of those.
	aliases []string
}

type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	stringKind
	bytesKind
	fixedKind
	enumKind
	recordKind
	arrayKind
	mapKind
	unionKind
	bigDecimalKind      // Avro's: bytes that hold the unscaled value and then the scale
	variableDecimalKind // Debezium's: a record of the scale and then the unscaled value
)

func (k kind) isNamed() bool { return k == fixedKind || k == enumKind || k == recordKind }

var kinds = map[string]kind{
	"null": nullKind, "boolean": booleanKind, "int": intKind, "long": longKind,
	"float": floatKind, "double": doubleKind, "string": stringKind, "bytes": bytesKind,
	"fixed": fixedKind, "enum": enumKind, "record": recordKind, "error": recordKind,
	"array": arrayKind, "map": mapKind, "union": unionKind,
}

// A planner makes plans, and knows the named types so far by their full names.
type planner struct {
	named map[string]*plan
}

func (p planner) plan(node *avrolib.SchemaNode, namespace string) (*plan, error) {
	kind, builtIn := kinds[node.Type]
	if !builtIn || lacksDefinition(node, kind) {
		return p.find(node.Type, namespace)
	}
	made := &plan{kind: kind, size: node.Size}
	if kind.isNamed() {
		name := fullName(node.Name, node.Namespace)
		p.named[name] = made
		namespace = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	var err error
	switch kind {
	case enumKind:
		for _, symbol := range node.Symbols {
			made.symbols = append(made.symbols, string(logical.AppendString(nil, symbol)))
		}
	case recordKind:
		made.fields, err = p.fields(node.Fields, namespace)
	case arrayKind:
		made.elements, err = p.plan(node.Items, namespace)
	case mapKind:
		made.elements, err = p.plan(node.Values, namespace)
	case unionKind:
		made.branches, err = p.branches(node.Branches, namespace)
	}
	if err != nil {
		return nil, err
	}
	made.giveMeaning(logicalType(node))
	return made, nil
}

// lacksDefinition reports whether a node refers to a type that has a name such as "array" or "record".
func lacksDefinition(node *avrolib.SchemaNode, k kind) bool {
	switch k {
	case arrayKind:
		return node.Items == nil
	case mapKind:
		return node.Values == nil
	case unionKind:
		return len(node.Branches) == 0
	}
	return k.isNamed() && node.Name == ""
}

func (p planner) fields(nodes []avrolib.SchemaField, namespace string) ([]field, error) {
	fields := make([]field, len(nodes))
	taken := map[string]bool{}
	for i := range nodes {
		taken[nodes[i].Name] = true
	}
	for i := range nodes {
		name := nodes[i].Name
		made, err := p.plan(&nodes[i].Type, namespace)
		if err != nil {
			return nil, err
		}
		fields[i] = field{name: name, prefix: prefixOf(name), plan: made}
		aliases, _ := nodes[i].Props[aliasesProperty].([]any)
		for _, alias := range aliases {
			if name, isText := alias.(string); isText && !taken[name] {
				fields[i].aliases = append(fields[i].aliases, prefixOf(name))
				taken[name] = true
			}
		}
	}
	return fields, nil
}

func prefixOf(name string) string { return string(logical.AppendString(nil, name)) + ":" }

func (p planner) branches(nodes []avrolib.SchemaNode, namespace string) ([]*plan, error) {
	branches := make([]*plan, len(nodes))
	for i := range nodes {
		made, err := p.plan(&nodes[i], namespace)
		if err != nil {
			return nil, err
		}
		branches[i] = made
	}
	return branches, nil
}

// find looks for a name in the enclosing namespace, and then among the types that have none.
func (p planner) find(name, namespace string) (*plan, error) {
	for _, candidate := range []string{fullName(name, namespace), name} {
		if found, ok := p.named[candidate]; ok {
			return found, nil
		}
	}
	return nil, fmt.Errorf("the type %.120q is used before it is defined", name)
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}
