package avro

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"
	avrolib "github.com/twmb/avro"

	"github.com/stockledger/stockledger/internal/logical"
)

const (
	// maxNameBytes matters because a namespace is repeated in the full name of every type inside it.
	maxNameBytes = 512
	// maxSchemaDepth counts brackets, of which an optional record inside another takes four.
	maxSchemaDepth = 8 * logical.MaxDepth
	// logicalTypeProperty is where "logicalType" is moved to. The library refuses a schema for a
	// decimal such as Oracle's NUMBER(5,-2), which Connect writes and registries accept.
	logicalTypeProperty = "stockledger.logicalType"
	// aliasesProperty is where "aliases" is moved to, so that one which clashes with a name refuses no schema.
	aliasesProperty = "stockledger.aliases"
)

// parse returns the tree of each text, in order. A text may use the names of those before it.
//
// The texts are parsed at once, as the fields of one record. The library's SchemaCache would copy
// each reference into every schema that uses it, which takes quadratic time for a chain of them.
func parse(texts []string) ([]avrolib.SchemaField, error) {
	var all jx.Encoder
	all.ObjStart()
	all.Field("type", func(e *jx.Encoder) { e.Str("record") })
	all.Field("name", func(e *jx.Encoder) { e.Str("stockledger_schema_and_references") })
	all.FieldStart("fields")
	all.ArrStart()
	for i, text := range texts {
		all.ObjStart()
		all.Field("name", func(e *jx.Encoder) { e.Str("text" + strconv.Itoa(i)) })
		all.FieldStart("type")
		j := jx.DecodeStr(text)
		err := copyForReading(&all, j, 0)
		if err != nil {
			return nil, err
		}
		if !errors.Is(j.Skip(), io.EOF) {
			return nil, errors.New("it goes on after its JSON")
		}
		all.ObjEnd()
	}
	all.ArrEnd()
	all.ObjEnd()
	// Names are not checked, since registries accept such names as "order-line".
	parsed, err := avrolib.Parse(all.String(), avrolib.WithLaxNames(nil))
	if err != nil {
		return nil, err
	}
	return parsed.Root().Fields, nil
}

// copyForReading copies a schema's JSON, without what plays no part in reading a value. Registries
// hold many schemas with a default of the wrong type, and their records are sound all the same.
func copyForReading(out *jx.Encoder, j *jx.Decoder, depth int) error {
	if depth > maxSchemaDepth {
		return fmt.Errorf("it is nested deeper than the limit of %d brackets", maxSchemaDepth)
	}
	switch j.Next() {
	case jx.Object:
		out.ObjStart()
		defer out.ObjEnd()
		return eachMember(j, func(key string) error { return copyMember(out, j, key, depth+1) })
	case jx.Array:
		out.ArrStart()
		defer out.ArrEnd()
		return eachElement(j, func() error { return copyForReading(out, j, depth+1) })
	}
	token, err := j.Raw()
	out.Raw(token)
	return err
}

func copyMember(out *jx.Encoder, j *jx.Decoder, key string, depth int) error {
	switch key {
	case "default", "doc", "order":
		return j.Skip()
	case "aliases":
		key = aliasesProperty
	case "logicalType":
		key = logicalTypeProperty
	}
	out.FieldStart(key)
	start := len(out.Bytes())
	err := copyForReading(out, j, depth)
	if (key == "name" || key == "namespace") && len(out.Bytes())-start > maxNameBytes {
		return fmt.Errorf("it has a %s over the limit of %d bytes", key, maxNameBytes)
	}
	return err
}

// eachMember and eachElement stand in for the library's callbacks, which wrap an error at every level.
func eachMember(j *jx.Decoder, visit func(key string) error) error {
	members, err := j.ObjIter()
	for err == nil && members.Next() {
		err = visit(string(members.Key()))
	}
	return cmp.Or(err, members.Err())
}

func eachElement(j *jx.Decoder, visit func() error) error {
	elements, err := j.ArrIter()
	for err == nil && elements.Next() {
		err = visit()
	}
	return cmp.Or(err, elements.Err())
}
