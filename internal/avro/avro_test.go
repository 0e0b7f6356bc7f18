package avro

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

func text(s string) string { return long(int64(len(s))) + s }

func double(f float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
}

func compile(t testing.TB, schema string, references ...string) *Schema {
	t.Helper()
	compiled, err := Compile(schema, references)
	require.NoError(t, err)
	return compiled
}

func read(t testing.TB, schema *Schema, value string) string {
	t.Helper()
	out, err := schema.AppendJSON(nil, []byte(value))
	require.NoError(t, err)
	return string(out)
}

const (
	linkedList = `{"type":"record","name":"Link","namespace":"a.b","fields":[{"name":"next","type":["null","Link"]}]}`

	variableScaleDecimal = `{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
		"connect.name":"io.debezium.data.VariableScaleDecimal",
		"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`

	minus533000 = "\xf7\xdd\xf8"
)

var soundValues = []struct{ name, schema, value, want string }{
	{"null", `"null"`, "", `null`},
	{"boolean", `"boolean"`, "\x01", `true`},
	{"long", `"long"`, long(math.MinInt64), `-9223372036854775808`},
	{"float", `"float"`, "\xcd\xcc\xcc\x3d", `0.1`},
	{"rounded double", `"double"`, double(1e18), `{"unreadable":"the inexact float 1e+18"}`},
	{"text that is not UTF-8", `"string"`, text("a\xff\""), "\"a\xff\\\"\""},
	{"bytes", `"bytes"`, text(minus533000), `{"bytes":"9934"}`},
	{"enum", `{"type":"enum","name":"E","symbols":["IN","OUT"]}`, long(1), `"OUT"`},
	{
		"renamed field", `{"type":"record","name":"R","fields":[{"name":"site","aliases":["wh"],"type":"string"}]}`,
		text("A"), `{"site":"A","wh":"A"}`,
	},
	{"outermost null", linkedList, long(0), `{}`},
	{"recursive record", linkedList, long(1) + long(1) + long(0), `{"next":{"next":{"next":null}}}`},
	{
		"array in blocks", `{"type":"array","items":"int"}`,
		long(1) + long(7) + long(-2) + long(2) + long(8) + long(9) + long(0), `[7,8,9]`,
	},
	{
		"map in blocks", `{"type":"map","values":"null"}`,
		long(-1) + long(2) + text("a") + long(1) + text("b") + long(0), `{"a":null,"b":null}`,
	},

	{"decimal", `{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}`, text(minus533000), `-533.000`},
	{"no scale", `{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4}`, "\xff\xfe", `-2`},
	{"negative scale", `{"type":"bytes","logicalType":"decimal","precision":5,"scale":-2}`, text("\x0c"), `1200`},
	{"odd scale", `{"type":"bytes","logicalType":"decimal","scale":"x"}`, text(minus533000), `{"bytes":"9934"}`},
	{"big decimal", `{"type":"bytes","logicalType":"big-decimal"}`, text(text(minus533000) + long(3)), `-533.000`},
	{"uuid as text", `{"type":"string","logicalType":"uuid"}`, text("AB-1"), `"AB-1"`},
	{
		"uuid", `{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`,
		strings.Repeat("\xab", 16), `"abababab-abab-abab-abab-abababababab"`,
	},
	{"short uuid", `{"type":"fixed","name":"F","size":1,"logicalType":"uuid"}`, "\x00", `{"bytes":"AA=="}`},
	{"date", `{"type":"int","logicalType":"date"}`, long(20516), `"2026-03-04"`},
	{"time-millis", `{"type":"int","logicalType":"time-millis"}`, long(1), `"00:00:00.001"`},
	{"time-micros", `{"type":"long","logicalType":"time-micros"}`, long(1), `"00:00:00.000001"`},
	{"millis", `{"type":"long","logicalType":"timestamp-millis"}`, long(1e9), `"1970-01-12T13:46:40Z"`},
	{"micros", `{"type":"long","logicalType":"timestamp-micros"}`, long(1e9), `"1970-01-01T00:16:40Z"`},
	{"nanos", `{"type":"long","logicalType":"timestamp-nanos"}`, long(1e9), `"1970-01-01T00:00:01Z"`},
	{"local millis", `{"type":"long","logicalType":"local-timestamp-millis"}`, long(1e9), `"1970-01-12T13:46:40"`},
	{"local micros", `{"type":"long","logicalType":"local-timestamp-micros"}`, long(1e9), `"1970-01-01T00:16:40"`},
	{"local nanos", `{"type":"long","logicalType":"local-timestamp-nanos"}`, long(1e9), `"1970-01-01T00:00:01"`},
	{"unknown logical type", `{"type":"int","logicalType":"weight"}`, long(4), `4`},
	{"logical type on the wrong storage", `{"type":"string","logicalType":"date"}`, text("4"), `"4"`},

	{
		"Connect's decimal",
		`{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"3"}}`,
		text(minus533000), `-533.000`,
	},
	{
		"Debezium's timestamp", `["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]`,
		long(1) + long(1772615700000000), `"2026-03-04T09:15:00"`,
	},
	{"Debezium's decimal", variableScaleDecimal, long(3) + text(minus533000), `-533.000`},

	{
		"what registries accept beyond the specification",
		`{"type":"record","name":"order-line","fields":[{"name":"my sku","type":"string","default":null}]}`,
		text("A"), `{"my sku":"A"}`,
	},
	{
		"types that are named like Avro's own",
		`{"type":"record","name":"array","fields":[{"name":"a","type":["null","array"]},
			{"name":"b","type":{"type":"enum","name":"record","symbols":["X"]}},{"name":"c","type":"record"}]}`,
		long(1) + "\x00\x00\x00\x00\x00", `{"a":{"a":null,"b":"X","c":"X"},"b":"X","c":"X"}`,
	},
	{
		"one short name in two namespaces",
		`{"type":"record","name":"x.R","fields":[
			{"name":"a","type":{"type":"enum","name":"E","symbols":["X"]}},
			{"name":"b","type":{"type":"enum","name":"E","namespace":"y","symbols":["Y"]}},
			{"name":"c","type":"E"},{"name":"d","type":"y.E"}]}`,
		"\x00\x00\x00\x00", `{"a":"X","b":"Y","c":"X","d":"Y"}`,
	},
}

func TestValuesBecomeJSON(t *testing.T) {
	for _, test := range soundValues {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.want, read(t, compile(t, test.schema), test.value))
		})
	}
}

func TestAValueThatIsCutOrLongerIsAnError(t *testing.T) {
	for _, test := range soundValues {
		schema := compile(t, test.schema)
		for end := range len(test.value) {
			out, err := schema.AppendJSON([]byte("kept"), []byte(test.value[:end]))
			assert.Error(t, err, "%s, cut at %d", test.name, end)
			assert.Equal(t, "kept", string(out))
		}
		_, err := schema.AppendJSON(nil, []byte(test.value+"\x00\x00"))
		assert.ErrorContains(t, err, "2 bytes are left", test.name)
	}
}

func TestAnErrorNamesTheField(t *testing.T) {
	const nulls = `{"type":"array","items":"null"}`
	for _, test := range []struct{ schema, value, want string }{
		{`"long"`, "\x80", "the value ends too soon"},
		{`"long"`, strings.Repeat("\xff", 11), "an integer has over 64 bits"},
		{`"int"`, long(1<<32 + 4), "4294967300 does not fit in an int"},
		{`"boolean"`, "\x02", "2 is not a boolean"},
		{`"string"`, long(-1), "it has a length of -1, and 0 bytes are left"},
		{`"bytes"`, long(1<<40) + "a", "it has a length of 1099511627776, and 1 bytes are left"},
		{`["null","int"]`, long(2), "its schema has no union branch number 2"},
		{`{"type":"enum","name":"E","symbols":["A"]}`, long(-1), "its schema has no enum symbol number -1"},
		{nulls, long(-1) + long(1) + long(0), errBlockSize.Error()},
		{`{"type":"bytes","logicalType":"big-decimal"}`, text(text("\x01") + "\x00\x00"), errBigDecimal.Error()},
	} {
		schema := compile(t, `{"type":"record","name":"Change","fields":[{"name":"after","type":
			{"type":"record","name":"Row","fields":[{"name":"qty","type":`+test.schema+`}]}}]}`)
		_, err := schema.AppendJSON(nil, []byte(test.value))
		assert.EqualError(t, err, `field "after.qty": `+test.want)
	}
}

func TestReferences(t *testing.T) {
	const (
		amount = `{"type":"fixed","name":"units.Amount","size":1,"logicalType":"decimal","precision":2,"scale":1}`
		sale   = `{"type":"record","name":"Sale","namespace":"shop","fields":[{"name":"sold","type":"units.Amount"}]}`
		loss   = `{"type":"record","name":"Loss","fields":[{"name":"lost","type":"units.Amount"}]}`
	)
	either := compile(t, `["shop.Sale","Loss"]`, amount, sale, amount, loss)
	assert.Equal(t, `{"sold":1.2}`, read(t, either, long(0)+"\x0c"))
	assert.Equal(t, `{"lost":1.2}`, read(t, either, long(1)+"\x0c"))
	assert.Equal(t, `1.2`, read(t, compile(t, `"units.Amount"`, amount), "\x0c"))

	_, err := Compile(sale, nil)
	assert.ErrorContains(t, err, "units.Amount")
}

var unsoundSchemas = []string{
	``, `{`, `null`, `"int" "int"`, `{"type":"array"}`, `[["int"]]`, `{"type":"fixed","name":"F","size":-1}`,
	`"int"},{"name":"more","type":"long"`, `syntax = "proto3";`,
}

func TestASchemaThatIsNotAvroIsRefused(t *testing.T) {
	for _, schema := range unsoundSchemas {
		_, err := Compile(schema, nil)
		assert.ErrorContains(t, err, "the schema is not valid Avro", schema)
	}
}

func FuzzValue(f *testing.F) {
	schemas := []*Schema{compile(f, eventSchema)}
	f.Add(uint8(0), []byte(eventValue))
	for _, test := range soundValues {
		f.Add(uint8(len(schemas)), []byte(test.value))
		schemas = append(schemas, compile(f, test.schema))
	}
	f.Fuzz(func(t *testing.T, chosen uint8, value []byte) {
		requireJSONOrError(t, schemas[int(chosen)%len(schemas)], value)
	})
}

func FuzzSchema(f *testing.F) {
	for _, test := range soundValues {
		f.Add(test.schema, linkedList, []byte(test.value))
	}
	for _, schema := range unsoundSchemas {
		f.Add(schema, variableScaleDecimal, []byte{0})
	}
	f.Fuzz(func(t *testing.T, schema, reference string, value []byte) {
		for _, references := range [][]string{nil, {reference}} {
			compiled, err := Compile(schema, references)
			if err == nil {
				requireJSONOrError(t, compiled, value)
			}
		}
	})
}

func requireJSONOrError(t *testing.T, schema *Schema, value []byte) {
	out, err := schema.AppendJSON(nil, value)
	if err != nil {
		require.Empty(t, out)
		return
	}
	require.True(t, json.Valid(out), "%s", out)
}
