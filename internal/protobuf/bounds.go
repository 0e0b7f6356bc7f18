package protobuf

import (
	"fmt"
	"regexp"
	"sync/atomic"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	// maxNameBytes bounds a type's full name, which the compiler repeats for each of its members.
	maxNameBytes = 512
	// maxBrackets is how deep a file's declarations and options may be nested.
	maxBrackets = 32
	// maxTokens is enough for some 15,000 fields in one file. The parser takes hundreds of bytes for each token.
	maxTokens = 100_000
	// maxDescriptorBytes is the same bound for a file that comes as a descriptor.
	maxDescriptorBytes = 256 << 10
	// maxDeclarations bounds the types, fields and options of all files together, and so the linker's memory.
	maxDeclarations = 20_000
)

var errLongName = fmt.Errorf("a name is over %d bytes", maxNameBytes)

// token matches a comment or a string, finished or not, a word, which it captures, or a sign.
var token = regexp.MustCompile(`//.*|/\*(?s:.*?)(?:\*/|\z)|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|([\w.]+)|\S`)

// checkBounds refuses text that the parser would need gigabytes for. Its memory grows with the square of the nesting.
func checkBounds(text string) error {
	tokens := token.FindAllStringSubmatchIndex(text, maxTokens+1)
	if len(tokens) > maxTokens {
		return fmt.Errorf("it has over %d words and signs", maxTokens)
	}
	depth := 0
	for _, bounds := range tokens {
		switch text[bounds[0]] {
		case '{', '<', '[':
			depth++
		case '}', '>', ']':
			depth = max(depth-1, 0)
		}
		if depth > maxBrackets {
			return fmt.Errorf("it is nested deeper than %d levels", maxBrackets)
		}
		if wordBytes := bounds[3] - bounds[2]; wordBytes > maxNameBytes {
			return errLongName
		}
	}
	return nil
}

// countDeclarations adds a file to the count of its schema.
func countDeclarations(count *atomic.Int64, file *descriptorpb.FileDescriptorProto) error {
	eachPart(file.ProtoReflect(), func(protoreflect.Message) { count.Add(1) })
	if count.Load() > maxDeclarations {
		return fmt.Errorf("with its imports it has over %d types, fields and options", maxDeclarations)
	}
	return nil
}
