package connect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/internal/logical/memorytest"
)

const (
	titledDecimal = `{"type":"number","title":"org.apache.kafka.connect.data.Decimal","connect.type":"bytes",` +
		`"connect.parameters":{"scale":"3"}}`
	titledDate = `{"type":"integer","title":"io.debezium.time.Date","connect.type":"int32"}`
	recursive  = `{"properties":{"qty":` + titledDecimal + `,"next":{"$ref":"#"}}}`
)

var references = map[string]string{
	"units.json": `{"$ref":"#/$defs/a~1b","$defs":{"a/b":` + titledDecimal + `,"day":` + titledDate + `}}`,
}

// In jsonSchemaValues an empty want means that nothing changes.
var jsonSchemaValues = []struct{ name, schema, value, want string }{
	{"base64", `{"properties":{"v":` + titledDecimal + `}}`, `{"v":"9934"}`, `{"v":-533.000}`},
	{"numeric", `{"properties":{"v":` + titledDecimal + `}}`, `{"v":9934}`, `{"v":9934}`},
	{"bytes", `{"items":{"type":"string","connect.type":"bytes"}}`, `["9934"]`, `[{"bytes":"9934"}]`},
	{"optional", `{"items":{"oneOf":[{"type":"null"},` + titledDate + `]}}`, `[null,1]`, `[null,"1970-01-02"]`},
	{
		"variable scale", `{"items":{"type":"object","title":"io.debezium.data.VariableScaleDecimal"}}`,
		`[{"scale":1,"value":"fQ=="}]`, `[12.5]`,
	},
	{
		"map", `{"properties":{"n":{"type":"string"}},"additionalProperties":` + titledDecimal + `}`,
		`{"n":"9934","a":"9934"}`, `{"n":"9934","a":-533.000}`,
	},
	{
		"definition, beside booleans and a list of types",
		`{"type":["object","null"],"additionalProperties":false,"definitions":{"d":` + titledDate + `},
			"properties":{"any":true,"v":{"$ref":"#/definitions/d"}}}`,
		`{"any":1,"v":1}`, `{"any":1,"v":"1970-01-02"}`,
	},
	{
		"references", `{"properties":{"a":{"$ref":"units.json"},"b":{"$ref":"units.json#/$defs/day"}}}`,
		`{"a":"9934","b":1}`, `{"a":-533.000,"b":"1970-01-02"}`,
	},
	{"recursion", recursive, `{"next":{"next":{"qty":"D6A="}}}`, `{"next":{"next":{"qty":4.000}}}`},
	{"not from Connect", `{"properties":{"v":{"oneOf":[{"type":"string"},{"$ref":"x"}]}}}`, `{"v":"9934"}`, ``},
	{"a reference to itself", `{"$ref":"#"}`, `{"v":"9934"}`, ``},
	{"anything", `true`, `{"v":"9934"}`, ``},
}

func compile(t testing.TB, text string) *Schema {
	t.Helper()
	schema, err := CompileJSONSchema(text, references)
	require.NoError(t, err)
	return schema
}

func TestAJSONSchemaRewritesWhatItsTitlesMark(t *testing.T) {
	for _, test := range jsonSchemaValues {
		out, changed, err := compile(t, test.schema).Append(nil, []byte(test.value))
		require.NoError(t, err, test.name)
		assert.Equal(t, test.want, string(out), test.name)
		assert.Equal(t, test.want != "", changed, test.name)
	}
}

func TestAValueThatMayBeTextOrADecimalIsNotGuessed(t *testing.T) {
	schema := compile(t, `{"properties":{"v":{"oneOf":[`+titledDecimal+`,{"type":"string"}]}}}`)
	_, _, err := schema.Append(nil, []byte(`{"v":"9934"}`))
	assert.EqualError(t, err, `field "v": `+errAmbiguous.Error())
}

func TestAJSONSchemaMustBeJSON(t *testing.T) {
	_, err := CompileJSONSchema(`{`, nil)
	assert.ErrorContains(t, err, "the schema is not valid JSON")
	_, err = CompileJSONSchema(`{}`, map[string]string{"a": `{`})
	assert.ErrorContains(t, err, `the reference "a" is not valid JSON`)
}

// doublingDefinitions returns a schema in which each definition uses the next one twice.
func doublingDefinitions(count int) string {
	const form = `"%d":{"properties":{"a":{"$ref":"#/$defs/%d"},"b":{"$ref":"#/$defs/%[2]d"}}},`
	var definitions strings.Builder
	for i := range count {
		fmt.Fprintf(&definitions, form, i, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s"%d":%s}}`, &definitions, count, titledDecimal)
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	memorytest.Run(t, func() {
		var payloads Payloads
		hundredfold := changeOf(strings.Replace(decimals, `"3"`, `"128"`, 1))
		_, _, err := payloads.Append(nil, hundredfold, []byte(change(`[`+strings.Repeat(`"AQ==",`, 1e6)+`null]`)))
		assert.ErrorIs(t, err, logical.ErrTooLarge)

		_, _, err = compile(t, recursive).Append(nil, []byte(strings.Repeat(`{"next":`, 3e4)))
		assert.ErrorIs(t, err, logical.ErrTooDeep)
		deepArrays := strings.Repeat(`{"type":"array","items":`, 9000) + `{"type":"bytes"}` + strings.Repeat(`}`, 9000)
		_, _, err = payloads.Append(nil, []byte(deepArrays), []byte(strings.Repeat(`[`, 9000)))
		assert.ErrorIs(t, err, logical.ErrTooDeep)

		compile(t, doublingDefinitions(10000))
		compile(t, `{"oneOf":[`+strings.Repeat(`{},`, logical.MaxSchemaValues-100)+titledDecimal+`]}`)
		_, err = CompileJSONSchema(`{"oneOf":[`+strings.Repeat(`1,`, 5e5)+`1]}`, nil)
		assert.ErrorContains(t, err, "over the limit")
		_, err = CompileJSONSchema(`{}`, map[string]string{"a": strings.Repeat(" ", logical.MaxSchemaBytes)})
		assert.ErrorContains(t, err, "over the limit")
	})
}

func FuzzJSONSchema(f *testing.F) {
	for _, test := range jsonSchemaValues {
		f.Add(test.schema, references["units.json"], []byte(test.value))
	}
	f.Fuzz(func(t *testing.T, text, reference string, value []byte) {
		schema, err := CompileJSONSchema(text, map[string]string{"units.json": reference})
		if err == nil {
			requireJSONOrUnchanged(t, *schema, value)
		}
	})
}
