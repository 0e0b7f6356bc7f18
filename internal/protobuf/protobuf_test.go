package protobuf

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/stockledger/stockledger/internal/logical"
)

const proto3 = `syntax = "proto3"; `

func varint(number protowire.Number, value int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value))
}

func delimited(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, value string) []byte { return delimited(number, []byte(value)) }

func group(number protowire.Number, content []byte) []byte {
	start := protowire.AppendTag(nil, number, protowire.StartGroupType)
	return protowire.AppendTag(append(start, content...), number, protowire.EndGroupType)
}

func compile(t testing.TB, schema string) *Schema {
	t.Helper()
	compiled, err := Compile(schema, nil)
	require.NoError(t, err)
	return compiled
}

// read reads the first message of a schema.
func read(t *testing.T, schema string, fields ...[]byte) (string, error) {
	t.Helper()
	json, err := compile(t, schema).AppendJSONWithIndexes(nil, nil, slices.Concat(fields...))
	return string(json), err
}

func assertReads(t *testing.T, want, schema string, fields ...[]byte) {
	t.Helper()
	json, err := read(t, schema, fields...)
	require.NoError(t, err)
	assert.Equal(t, want, json)
}

// descriptorOf gives a schema as Python's serializer registers it, with no JSON names.
func descriptorOf(t testing.TB, schema string) string {
	t.Helper()
	file, err := link(schema, nil)
	require.NoError(t, err)
	descriptor := protodesc.ToFileDescriptorProto(file)
	eachPart(descriptor.ProtoReflect(), func(part protoreflect.Message) {
		if field, isField := part.Interface().(*descriptorpb.FieldDescriptorProto); isField {
			field.JsonName = nil
		}
	})
	serialized, err := proto.Marshal(descriptor)
	require.NoError(t, err)
	return base64.StdEncoding.EncodeToString(serialized)
}

func TestAnAbsentFieldIsWrittenByItsPresence(t *testing.T) {
	for schema, want := range map[string]string{
		proto3 + `message M { int64 n = 1; double d = 2; E e = 3; bool b = 4; string s = 5; repeated M r = 6;
			map<string, M> m = 7; optional int64 o = 8; M sub = 9; oneof x { int32 one = 10; } } enum E { A = 0; }`: //
		`{"n":0E0,"d":0E0,"e":"A","b":false,"s":"","r":[],"m":{},"o":null,"sub":null,"one":null}`,
		`syntax = "proto2"; message M { optional int64 n = 1; required string s = 2; optional int32 z = 3 [default = 0];
			optional E e = 4 [default = B]; optional string t = 5 [default = "a\"b"];
			oneof x { int32 one = 6 [default = 1]; } } enum E { A = 1; B = 2; }`: //
		`{"z":0,"e":"B","t":"a\"b"}`,
		`edition = "2023"; message M { int64 n = 1; int64 i = 2 [features.field_presence = IMPLICIT];
			int64 d = 3 [default = -4]; }`: //
		`{"n":null,"i":0E0,"d":-4}`,
		`edition = "2023"; option features.field_presence = IMPLICIT; message M { int64 n = 1; }`: `{"n":0E0}`,
	} {
		assertReads(t, want, schema)
		assertReads(t, want, descriptorOf(t, schema))
	}
	assertReads(t, `{"n":0,"o":0}`, proto3+`message M { int64 n = 1; optional int64 o = 2; }`,
		varint(1, 0), varint(2, 0))
}

func TestFieldsThatOccurTwice(t *testing.T) {
	const schema = proto3 + `message M { optional int32 n = 1; S sub = 2; oneof x { S a = 3; string b = 4; } }
		message S { optional int32 p = 1; optional int32 q = 2; }`
	p, q := varint(1, 1), varint(2, 2)
	assertReads(t, `{"n":2}`, schema, varint(1, 1), varint(99, 7), group(98, p), varint(1, 2))
	assertReads(t, `{"sub":{"p":1,"q":2}}`, schema, delimited(2, q), delimited(2, p))
	assertReads(t, `{"b":"x"}`, schema, delimited(3, p), text(4, "x"))
	assertReads(t, `{"a":{"q":2}}`, schema, delimited(3, p), text(4, "x"), delimited(3, q))
	assertReads(t, `{"r":[1,2,3,4]}`, proto3+`message M { repeated int32 r = 1; }`,
		varint(1, 1), delimited(1, []byte{2, 3}), delimited(1), varint(1, 4))
	assertReads(t, `{"m":{"7":2,"0":0}}`, proto3+`message M { map<int32, int64> m = 1; }`,
		delimited(1, varint(1, 7), varint(2, 1)), delimited(1), delimited(1, varint(2, 2), varint(1, 7)))
}

func TestPlainValues(t *testing.T) {
	const imports = proto3 + `import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto";
		import "google/protobuf/struct.proto"; import "google/type/date.proto"; import "google/type/decimal.proto";
		import "google/type/timeofday.proto"; import "confluent/type/decimal.proto"; import "google/type/money.proto";`
	member := delimited(1, text(1, "k"), delimited(2, delimited(6, delimited(1, text(3, "v")), delimited(1))))
	for _, test := range []struct {
		typeName string
		fields   [][]byte
		want     string
	}{
		{"google.protobuf.Int64Value", nil, `0`},
		{"google.protobuf.Int32Value", [][]byte{varint(1, -3)}, `-3`},
		{"google.protobuf.StringValue", [][]byte{text(1, "a\xff")}, "\"a\xff\""},
		{"google.protobuf.Timestamp", [][]byte{varint(1, 1772615700), varint(2, 5e8)}, `"2026-03-04T09:15:00.5Z"`},
		{"google.protobuf.Struct", [][]byte{member}, `{"k":["v",null]}`},
		{"google.protobuf.Value", [][]byte{varint(1, 0)}, `null`},
		{"google.type.Date", [][]byte{varint(1, 2026), varint(2, 3), varint(3, 4)}, `"2026-03-04"`},
		{"google.type.Date", [][]byte{varint(1, 2026), varint(2, 2), varint(3, 30)},
			`{"year":2026,"month":2,"day":30}`},
		{"google.type.TimeOfDay", [][]byte{varint(1, 19), varint(3, 12), varint(4, 5e8)}, `"19:00:12.5"`},
		{"google.type.Decimal", [][]byte{text(1, "-533.000")}, `-533.000`},
		{"google.type.Decimal", [][]byte{text(1, "+.25e1")}, `2.5`},
		{"google.type.Decimal", [][]byte{text(1, "010")}, `10`},
		{"google.type.Decimal", [][]byte{text(1, "1,5")}, `{"value":"1,5"}`},
		{"confluent.type.Decimal", [][]byte{text(1, "\xf7\xdd\xf8"), varint(3, 3)}, `-533.000`},
		{"google.type.Money", [][]byte{varint(2, 4)}, `{"currency_code":"","units":4,"nanos":0E0}`},
	} {
		schema := imports + "message M { " + test.typeName + " v = 1; }"
		assertReads(t, `{"v":`+test.want+`}`, schema, delimited(1, test.fields...))
	}
	assertReads(t, `{"s":""}`, proto3+`package google.protobuf; message Timestamp { string s = 1; }`)
}

func TestADamagedValueIsAnError(t *testing.T) {
	const schema = proto3 + `message M { int32 n = 1; string s = 2; repeated fixed32 r = 3; repeated M m = 4; }`
	for want, value := range map[string][]byte{
		"M.n has wire type 2":         text(1, "4"),
		"M.s has wire type 0":         varint(2, 4),
		"M.m has wire type 3":         group(4, nil),
		"field 2 of M is cut short":   text(2, "abc")[:4],
		"field 9 of M is cut short":   group(9, nil)[:1],
		"packed field r is cut short": text(3, "abcde"),
		"no field's tag at byte 2":    append(varint(1, 1), 0),
		"does not fit in its 32 bits": varint(1, math.MaxUint32+5),
	} {
		json, err := compile(t, schema).AppendJSON([]byte("kept"), append([]byte{0}, value...))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "kept", string(json))
	}
}

func TestIndexesChooseTheMessage(t *testing.T) {
	schema := compile(t, proto3+`message A { bool a = 1; } enum E { Z = 0; }
		message B { bool b = 1; message C { bool c = 1; } message D { bool d = 1; } }
		message F { map<string, bool> m = 1; message G { bool g = 1; } }
		message H { map<string, bool> m = 1; message I { bool i = 1; } message J { bool j = 1; } }`)
	for indexes, want := range map[string]string{
		"\x00":         `{"a":false}`,
		"\x02\x00":     `{"a":false}`,
		"\x02\x02":     `{"b":false}`,
		"\x04\x02\x02": `{"d":false}`,
		"\x04\x04\x00": `{"g":false}`,
		"\x04\x04\x02": `{"g":false}`,
		"\x04\x06\x04": `{"j":false}`,
	} {
		json, err := schema.AppendJSON(nil, []byte(indexes))
		require.NoError(t, err)
		assert.Equal(t, want, string(json))
	}
	for indexes, want := range map[string]string{
		"":             "cannot be read",
		"\x01":         "cannot be read",
		"\x04\x02":     "cannot be read",
		"\x02\x08":     "no message with the index 4",
		"\x04\x06\x02": "may mean I or J",
	} {
		_, err := schema.AppendJSON(nil, []byte(indexes))
		assert.ErrorContains(t, err, want)
	}
}

// As Confluent's Java client prints a schema.
const printedByJava = proto3 + `package shop;
	import "confluent/meta.proto";
	import "shop/line.proto";
	option php_generic_services = true;
	message Sale {
	  repeated .shop.Sale.NotesEntry notes = 1;
	  Line line = 2 [(confluent.field_meta) = { params: [{ key: "connect.type", value: "int8" }], tags: "PII" }];
	  message NotesEntry { option map_entry = true; string key = 1; string value = 2; }
	}
	service Sales { rpc Record (Sale) returns (Sale); }`

func TestSchemasAsRegistriesGiveThem(t *testing.T) {
	const line = proto3 + `package shop; import "google/protobuf/descriptor.proto";
		extend google.protobuf.FieldOptions { bool is_secret = 5000; } message Line { string sku = 1; }`
	value := slices.Concat([]byte{0}, delimited(1, text(1, "k"), text(2, "v")), delimited(2, text(1, "MUG")))
	for _, reference := range []string{line, descriptorOf(t, line)} {
		schema, err := Compile(printedByJava, map[string]string{"shop/line.proto": reference})
		require.NoError(t, err)
		json, err := schema.AppendJSON(nil, value)
		require.NoError(t, err)
		assert.Equal(t, `{"notes":{"k":"v"},"line":{"sku":"MUG"}}`, string(json))
	}
}

func TestABadSchemaSaysWhy(t *testing.T) {
	references := map[string]string{"a.proto": `import "b.proto";`, "b.proto": `import "a.proto";`}
	for want, schema := range map[string]string{
		"syntax error":               proto3 + `message {`,
		`imports "protobuf_test.go"`: proto3 + `import "protobuf_test.go"; message M {}`,
		"cycle":                      proto3 + `import "a.proto"; message M {}`,
		"unknown type X":             proto3 + `message M { X x = 1; }`,
		"conflicting fields":         proto3 + `message M { bool a = 1; bool b = 1; }`,
		"declares no message":        proto3,
		"nested deeper":              `/* } */ option (o) = ` + strings.Repeat(`{ s: "}\"}" a `, maxBrackets+1),
		"words and signs":            strings.Repeat(";", maxTokens+1),
		"types, fields and options":  "enum E {" + numbered("v%d=%d;", maxDeclarations) + "}",
		"descriptor of (schema) is":  strings.Repeat("IgAi", maxDescriptorBytes/2),
		"nor a descriptor":           "AAAA",
		"a name is over":             proto3 + "message " + strings.Repeat("M", maxNameBytes) + " {}",
	} {
		_, err := Compile(schema, references)
		assert.ErrorContains(t, err, want)
	}
}

func TestLimits(t *testing.T) {
	const recursive = proto3 + `message M { M m = 1; }`
	var nested []byte
	for range logical.MaxDepth - 1 {
		nested = delimited(1, nested)
	}
	_, err := read(t, recursive, nested)
	require.NoError(t, err)
	_, err = read(t, recursive, delimited(1, nested))
	require.ErrorIs(t, err, logical.ErrTooDeep)

	long := strings.Repeat("x", 400)
	for schema, value := range map[string][]byte{
		`message M { repeated M m = 1; bool ` + long + ` = 2; }`:     bytes.Repeat(delimited(1), 10_000),
		`message M { repeated E e = 1; } enum E { ` + long + `=0; }`: delimited(1, make([]byte, 10_000)),
	} {
		_, err = read(t, proto3+schema, value)
		require.ErrorIs(t, err, logical.ErrTooLarge)
	}
}
