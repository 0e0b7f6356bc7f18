package protobuf

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// parseFile reads .proto text, or a serialized descriptor in base64, and leaves it unlinked.
func parseFile(path, schema string) (*descriptorpb.FileDescriptorProto, error) {
	file, err := parseDescriptorOrText(path, schema)
	if err != nil {
		return nil, err
	}
	file.Name = &path
	file.Service, file.Extension, file.SourceCodeInfo = nil, nil, nil // none of these is read
	if err := prepareScope(len(file.GetPackage()), file.MessageType, file.EnumType); err != nil {
		return nil, err
	}
	eachPart(file.ProtoReflect(), dropOtherOptions)
	return file, nil
}

func parseDescriptorOrText(path, schema string) (*descriptorpb.FileDescriptorProto, error) {
	// No .proto text is base64, since every declaration has a brace or a semicolon.
	if serialized, err := base64.StdEncoding.DecodeString(schema); err == nil {
		if len(serialized) > maxDescriptorBytes {
			return nil, fmt.Errorf("the descriptor of %s is over %d bytes", path, maxDescriptorBytes)
		}
		file := &descriptorpb.FileDescriptorProto{}
		options := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 2 * maxBrackets}
		if err := options.Unmarshal(serialized, file); err != nil {
			return nil, fmt.Errorf("%s is neither .proto text nor a descriptor: %w", path, err)
		}
		return file, nil
	}
	if err := checkBounds(schema); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(schema), handler)
	if err != nil {
		return nil, err
	}
	// The parser's checks would refuse the map entries that registries spell out. link checks the result instead.
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	return parsed.FileDescriptorProto(), nil
}

// prepareScope checks the names of the types in a package or a message, and prepares the messages.
func prepareScope(
	scopeNameBytes int, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto,
) error {
	isTooLong := func(e *descriptorpb.EnumDescriptorProto) bool { return len(e.GetName()) > maxNameBytes }
	if scopeNameBytes > maxNameBytes || slices.ContainsFunc(enums, isTooLong) {
		return errLongName
	}
	for _, message := range messages {
		prepareMessage(message)
		nameBytes := scopeNameBytes + len(".") + len(message.GetName())
		if err := prepareScope(nameBytes, message.NestedType, message.EnumType); err != nil {
			return err
		}
	}
	return nil
}

func prepareMessage(message *descriptorpb.DescriptorProto) {
	message.Extension = nil
	markMapEntry(message.Options)
	for _, field := range message.Field {
		// JSON names are not used, but the linker needs them, and Python's descriptors have none.
		if field.JsonName == nil {
			field.JsonName = field.Name
		}
	}
}

// markMapEntry applies "option map_entry = true", which is how Confluent's Java client prints a map.
func markMapEntry(options *descriptorpb.MessageOptions) {
	for _, option := range options.GetUninterpretedOption() {
		if len(option.Name) == 1 && option.Name[0].GetNamePart() == "map_entry" {
			options.MapEntry = new(option.GetIdentifierValue() == "true")
		}
	}
}

// eachPart visits a descriptor and all that it holds: declarations, their options and so on.
func eachPart(part protoreflect.Message, visit func(protoreflect.Message)) {
	visit(part)
	for field, value := range part.Range {
		switch {
		case field.Message() != nil && field.IsList():
			for i := range value.List().Len() {
				eachPart(value.List().Get(i).Message(), visit)
			}
		case field.Message() != nil:
			eachPart(value.Message(), visit)
		}
	}
}

// optionsThatMatter are those that bear on reading a value.
var optionsThatMatter = []string{"default", "features", "allow_alias"}

// dropOtherOptions removes options such as java_package and (confluent.field_meta),
// since a registry accepts some that the compiler would refuse.
func dropOtherOptions(part protoreflect.Message) {
	field := part.Descriptor().Fields().ByName("uninterpreted_option")
	if field == nil || !part.Has(field) {
		return
	}
	options := part.Mutable(field).List()
	kept := 0
	for i := range options.Len() {
		option := options.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
		isCustom := slices.ContainsFunc(option.Name, (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension)
		if !isCustom && len(option.Name) > 0 && slices.Contains(optionsThatMatter, option.Name[0].GetNamePart()) {
			options.Set(kept, options.Get(i))
			kept++
		}
	}
	options.Truncate(kept)
}
