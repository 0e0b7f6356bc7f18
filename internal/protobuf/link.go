package protobuf

import (
	"context"
	"sync/atomic"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/protoutil"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// rootPath names the schema itself, in errors too. No import is likely to have this path.
const rootPath = "(schema)"

// link parses a schema and what it imports, and resolves their names. It opens no file.
func link(schema string, references map[string]string) (protoreflect.FileDescriptor, error) {
	var declarations atomic.Int64
	resolve := func(path string) (result protocompile.SearchResult, err error) {
		text, isReferenced := references[path]
		switch {
		case path == rootPath:
			result.Proto, err = parseFile(path, schema)
		case isReferenced:
			result.Proto, err = parseFile(path, text)
		default:
			result.Proto, err = builtInFile(path)
		}
		if err != nil {
			return result, err
		}
		return result, countDeclarations(&declarations, result.Proto)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(resolve), MaxParallelism: 1}
	linked, err := compiler.Compile(context.Background(), rootPath)
	if err != nil {
		return nil, err
	}
	return validate(linked[0], &protoregistry.Files{})
}

// validate builds a file and its imports again with the Protobuf runtime, which checks what the
// compiler takes on trust in a descriptor: that no two fields share a number, for one.
func validate(file protoreflect.FileDescriptor, valid *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if known, err := valid.FindFileByPath(file.Path()); err == nil {
		return known, nil
	}
	for i := range file.Imports().Len() {
		if _, err := validate(file.Imports().Get(i).FileDescriptor, valid); err != nil {
			return nil, err
		}
	}
	checked, err := protodesc.NewFile(protoutil.ProtoFromFileDescriptor(file), valid)
	if err != nil {
		return nil, err
	}
	return checked, valid.RegisterFile(checked)
}
