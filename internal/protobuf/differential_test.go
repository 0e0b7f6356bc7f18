package protobuf

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/stockledger/stockledger/internal/logical"
)

var everyKindOfField = []string{
	proto3 + `message M {
		int32 a = 1; int64 b = 2; uint32 c = 3; uint64 d = 4; sint32 e = 5; sint64 f = 6; fixed32 g = 7; fixed64 h = 8;
		sfixed32 i = 9; sfixed64 j = 10; float k = 11; double l = 12; bool m = 13; string n = 14; bytes o = 15;
		E p = 16; M q = 17; optional int64 r = 18; repeated sint32 s = 19; repeated double t = 20; repeated M u = 21;
		repeated string v = 22; repeated E w = 23; map<string, M> x = 24;
		map<sint64, E> y = 25; map<bool, float> z = 26;
		oneof first { M one = 300; string two = 301; int32 three = 302; }
		oneof second { bytes four = 536870911; E five = 70000; }
	} enum E { option allow_alias = true; A = 0; B = 1; C = 1; D = -1; }`,
	`syntax = "proto2"; message M {
		optional int32 a = 1 [default = -7]; optional string b = 2; repeated fixed32 c = 3; optional M d = 4;
		optional group G = 5 { optional M m = 1; repeated bool b = 2; } repeated group H = 6 { optional sint64 n = 1; }
		optional double e = 7 [default = inf]; optional bytes f = 8 [default = "\377"];
	}`,
	`edition = "2023"; message M {
		int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; M c = 3 [features.message_encoding = DELIMITED];
		repeated uint64 d = 4 [features.repeated_field_encoding = EXPANDED]; map<uint32, string> e = 5;
	}`,
}

func firstMessage(t testing.TB, schema string) protoreflect.MessageDescriptor {
	t.Helper()
	file, err := link(schema, nil)
	require.NoError(t, err)
	return file.Messages().Get(0)
}

// randomMessage writes fields in any order and any number of times, which no serializer would.
func randomMessage(random *rand.Rand, descriptor protoreflect.MessageDescriptor, depth int) (encoded []byte) {
	for range random.IntN(1 + 24>>depth) {
		f := descriptor.Fields().Get(random.IntN(descriptor.Fields().Len()))
		wireType := wireTypeOf(f.Kind())
		switch {
		case random.IntN(20) == 0:
			encoded = slices.Concat(encoded, varint(999, 1), group(998, text(1, "unknown")))
		case f.Kind() == protoreflect.GroupKind:
			encoded = append(encoded, group(f.Number(), randomMessage(random, f.Message(), depth+1))...)
		case f.Kind() == protoreflect.MessageKind:
			encoded = append(encoded, delimited(f.Number(), randomMessage(random, f.Message(), depth+1))...)
		case wireType == protowire.BytesType:
			encoded = append(encoded, text(f.Number(), []string{"", "a", "é\n\"", "b\\"}[random.IntN(4)])...)
		case f.IsList() && random.IntN(2) == 0:
			encoded = append(encoded, delimited(f.Number(), randomNumber(random, f), randomNumber(random, f))...)
		default:
			encoded = append(protowire.AppendTag(encoded, f.Number(), wireType), randomNumber(random, f)...)
		}
	}
	return encoded
}

func randomNumber(random *rand.Rand, f protoreflect.FieldDescriptor) []byte {
	bits := []uint64{0, 1, math.MaxUint64, random.Uint64(), random.Uint64() >> random.IntN(64)}[random.IntN(5)]
	switch f.Kind() {
	case protoreflect.Int32Kind, protoreflect.EnumKind:
		bits = uint64(int32(bits))
	case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
		bits = uint64(uint32(bits))
	}
	switch wireTypeOf(f.Kind()) {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(nil, uint32(bits))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(nil, bits)
	}
	return protowire.AppendVarint(nil, bits)
}

// expectedObject is what the library read, in a form that encoding/json writes.
func expectedObject(m protoreflect.Message) map[string]any {
	members := map[string]any{}
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		switch {
		case f.IsList():
			elements := []any{}
			for j := range m.Get(f).List().Len() {
				elements = append(elements, expectedValue(f, m.Get(f).List().Get(j)))
			}
			members[string(f.Name())] = elements
		case f.IsMap():
			entries := map[string]any{}
			for key, value := range m.Get(f).Map().Range {
				entries[key.String()] = expectedValue(f.MapValue(), value)
			}
			members[string(f.Name())] = entries
		case m.Has(f) || !f.HasPresence() || f.HasDefault():
			members[string(f.Name())] = expectedValue(f, m.Get(f))
		}
	}
	return members
}

func expectedValue(f protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return expectedObject(v)
	case protoreflect.EnumNumber:
		if symbol := f.Enum().Values().ByNumber(v); symbol != nil {
			return symbol.Name()
		}
	case []byte:
		return json.RawMessage(logical.AppendBytes(nil, v))
	case float32:
		return json.RawMessage(logical.AppendFloat(nil, float64(v), 32))
	case float64:
		return json.RawMessage(logical.AppendFloat(nil, v, 64))
	}
	return value.Interface()
}

// parseExactly keeps each number's digits. The library cannot tell an unset zero from another.
func parseExactly(t *testing.T, written []byte) (parsed any) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(written, []byte(":"+logical.UnsetZero), []byte(":0"))))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&parsed), "%s", written)
	dropNullMembers(parsed)
	return parsed
}

// dropNullMembers is for the absent fields that are written beside a plain number.
func dropNullMembers(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if member == nil {
				delete(value, name)
			}
			dropNullMembers(member)
		}
	case []any:
		for _, element := range value {
			dropNullMembers(element)
		}
	}
}

func requireSame(t *testing.T, library protoreflect.Message, written []byte, what string) {
	want, err := json.Marshal(expectedObject(library))
	require.NoError(t, err)
	require.Equal(t, parseExactly(t, want), parseExactly(t, written), what)
}

func TestRandomValuesAreReadAsTheLibraryReadsThem(t *testing.T) {
	for _, source := range everyKindOfField {
		schema, descriptor := compile(t, source), firstMessage(t, source)
		for seed := range 500 {
			encoded := randomMessage(rand.New(rand.NewPCG(uint64(seed), 0)), descriptor, 0)
			library := dynamicpb.NewMessage(descriptor)
			require.NoError(t, proto.Unmarshal(encoded, library))
			written, err := schema.AppendJSONWithIndexes(nil, nil, encoded)
			require.NoError(t, err, "seed %d", seed)
			requireSame(t, library, written, "seed "+strconv.Itoa(seed))
		}
	}
}

func FuzzValue(f *testing.F) {
	var schemas []*Schema
	var descriptors []protoreflect.MessageDescriptor
	for i, source := range everyKindOfField {
		schemas, descriptors = append(schemas, compile(f, source)), append(descriptors, firstMessage(f, source))
		for seed := range uint64(5) {
			f.Add(uint8(i), randomMessage(rand.New(rand.NewPCG(seed, 0)), descriptors[i], 1))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, encoded []byte) {
		i := int(choice) % len(schemas)
		written, err := schemas[i].AppendJSONWithIndexes(nil, nil, encoded)
		if err != nil {
			return
		}
		require.True(t, json.Valid(written), "%s", written)
		library := dynamicpb.NewMessage(descriptors[i])
		if proto.Unmarshal(encoded, library) == nil && !bytes.Contains(encoded, []byte(logical.UnsetZero)) {
			requireSame(t, library, written, "")
		}
	})
}

func FuzzSchema(f *testing.F) {
	const plain = proto3 + `import "google/protobuf/struct.proto"; import "confluent/type/decimal.proto";
		import "google/type/decimal.proto"; import "google/type/date.proto"; message M { google.protobuf.Value v = 1;
		confluent.type.Decimal c = 2; google.type.Decimal g = 3; google.type.Date d = 4; }`
	value := slices.Concat([]byte{0}, delimited(1, text(3, "a")), delimited(3, text(1, "1.5e1")))
	f.Add([]byte(printedByJava), false, value)
	for _, source := range append(slices.Clone(everyKindOfField), plain) {
		serialized, err := base64.StdEncoding.DecodeString(descriptorOf(f, source))
		require.NoError(f, err)
		f.Add([]byte(source), false, value)
		f.Add(serialized, true, value)
	}
	f.Fuzz(func(t *testing.T, source []byte, isDescriptor bool, value []byte) {
		if isDescriptor {
			source = base64.StdEncoding.AppendEncode(nil, source)
		}
		schema, err := Compile(string(source), map[string]string{"shop/line.proto": "package shop; message Line {}"})
		if err != nil {
			return
		}
		for _, encoded := range [][]byte{value, {0}} {
			written, err := schema.AppendJSON(nil, encoded)
			require.True(t, err != nil || json.Valid(written), "%s", written)
		}
	})
}

const eventSchema = proto3 + `message Event {
	string event_id = 1; string seller_id = 2; string sku = 3; optional int64 delta_quantity = 4; int64 event_time = 5;
}`

var event = slices.Concat(
	[]byte{0}, text(1, "ord-5512-1"), text(2, "acme"), text(3, "MUG-350"), varint(4, -2), varint(5, 1772615700000))

func BenchmarkEvent(b *testing.B) {
	b.Run("plan", func(b *testing.B) {
		schema := compile(b, eventSchema)
		var written []byte
		var err error
		for b.Loop() {
			written, err = schema.AppendJSON(written[:0], event)
		}
		require.NoError(b, err)
	})
	b.Run("dynamicpb", func(b *testing.B) {
		descriptor := firstMessage(b, eventSchema)
		for b.Loop() {
			require.NoError(b, proto.Unmarshal(event[1:], dynamicpb.NewMessage(descriptor)))
		}
	})
	b.Run("dynamicpb to JSON", func(b *testing.B) {
		descriptor := firstMessage(b, eventSchema)
		var written []byte
		var err error
		for b.Loop() {
			library := dynamicpb.NewMessage(descriptor)
			require.NoError(b, proto.Unmarshal(event[1:], library))
			written, err = protojson.MarshalOptions{}.MarshalAppend(written[:0], library)
		}
		require.NoError(b, err)
	})
}
