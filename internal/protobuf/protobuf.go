// Package protobuf turns a Protobuf value into JSON by its schema, with no generated code.
//
// A schema is compiled once into a plan. A value is then read in two steps for each message:
// scan.go finds where its fields are, and write.go writes them in the schema's order.
package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Schema reads the messages of one .proto file. It is safe for concurrent use.
type Schema struct {
	messages declarations
}

// Compile takes .proto text, or a file descriptor in base64. References
// are the files that it imports, directly or not, by their import paths.
func Compile(schema string, references map[string]string) (*Schema, error) {
	file, err := link(schema, references)
	if err != nil {
		return nil, err
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("it declares no message")
	}
	return &Schema{messages: newPlanner().declarations(file.Messages())}, nil
}

// AppendJSON appends a value that begins with Confluent's message indexes. With an error it returns dst as it was.
func (s *Schema) AppendJSON(dst, value []byte) ([]byte, error) {
	chosen, encoded, err := s.choose(value)
	if err != nil {
		return dst, err
	}
	return appendValue(dst, chosen, encoded)
}

// AppendJSONWithIndexes is AppendJSON for a value whose indexes came apart from it. None mean the first message.
func (s *Schema) AppendJSONWithIndexes(dst, indexes, encoded []byte) ([]byte, error) {
	if len(indexes) == 0 {
		return appendValue(dst, s.messages.list[0].message, encoded)
	}
	chosen, rest, err := s.choose(indexes)
	if err != nil {
		return dst, err
	}
	if len(rest) > 0 {
		return dst, errIndexes
	}
	return appendValue(dst, chosen, encoded)
}

var errIndexes = errors.New("its message indexes cannot be read")

// choose reads a count and so many indexes, each of a message inside the one before. A count of 0 is the first message.
func (s *Schema) choose(value []byte) (chosen *message, rest []byte, err error) {
	count, rest, err := cutIndex(value)
	if err != nil {
		return nil, nil, err
	}
	declared := &s.messages.list[0]
	scope := &s.messages
	for range count {
		var index int64
		index, rest, err = cutIndex(rest)
		if err != nil {
			return nil, nil, err
		}
		declared, err = scope.at(index)
		if err != nil {
			return nil, nil, err
		}
		scope = &declared.nested
	}
	return declared.message, rest, nil
}

func cutIndex(value []byte) (index int64, rest []byte, err error) {
	zigzag, length := protowire.ConsumeVarint(value)
	index = protowire.DecodeZigZag(zigzag)
	if length < 0 || index < 0 {
		return 0, nil, errIndexes
	}
	return index, value[length:], nil
}

// declarations are the messages of a file, or those inside a message.
type declarations struct {
	list []declaration
	// mapEntries counts the messages that stand for map fields. They are not in the list.
	mapEntries int64
}

type declaration struct {
	message *message
	nested  declarations
}

// at returns the message of an index. Some serializers count map entries among the nested messages and
// some do not, and a registry may reorder them. So an index is taken only if it can mean one message alone.
func (d *declarations) at(index int64) (*declaration, error) {
	lowest := max(index-d.mapEntries, 0)
	highest := min(index, int64(len(d.list))-1)
	switch {
	case lowest > highest:
		return nil, fmt.Errorf("the schema has no message with the index %d", index)
	case lowest < highest:
		return nil, fmt.Errorf("the index %d may mean %s or %s, since serializers differ on whether a map beside "+
			"them counts: declare the message at the top of its file", index,
			d.list[lowest].message.name, d.list[highest].message.name)
	}
	return &d.list[lowest], nil
}
