package connect

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/logical"
)

const (
	decimal         = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`
	variableDecimal = `"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`
	decimals        = `"type":"array","items":{` + decimal + `}`
	decimalsByName  = `"type":"map","keys":{"type":"string"},"values":{` + decimal + `}`
	decimalsByDate  = `"type":"map","keys":{"type":"int32","name":"io.debezium.time.Date"},"values":{` + decimal + `}`
)

func integer(name string) string { return `"type":"int64","name":"` + name + `"` }

// changeOf returns the schema of {"after":{"v":…}}, from the members of the schema of v.
func changeOf(members string) []byte {
	return []byte(`{"type":"struct","fields":[{"field":"op","type":"string"},
		{"field":"after","type":"struct","fields":[{"field":"v",` + members + `}]}]}`)
}

// change has white space and an escape around the value, which must be kept as they are.
func change(value string) string { return ` {"after": {"v" : ` + value + ` }, "op":"\ud800"} ` }

var soundValues = []struct{ schema, value, want string }{
	{decimal, `"9934"`, `-533.000`},
	{decimal, `"D6A="`, `4.000`},
	{decimal, `"\/w\u003d\u003d"`, `-0.001`},
	{decimal, `-533.000`, `-533.000`},
	{decimal, `-1.2E+3`, `-1200`},
	{decimal, `0E-8`, `0.00000000`},
	{decimal, `0.05e1`, `0.5`},
	{decimal, `1e999999999999`, `{"unreadable":"a decimal with too many digits"}`},
	{strings.Replace(decimal, `"3"`, `3`, 1) + `,"items":"odd"`, `"9934"`, `-533.000`},
	{strings.Replace(decimal, `"3"`, `"x"`, 1), `"9934"`, `{"bytes":"9934"}`},
	{`"type":"bytes"`, `"9934"`, `{"bytes":"9934"}`},
	{variableDecimal, `{"value": "9934", "scale": 2}`, `-5330.00`},
	{integer("org.apache.kafka.connect.data.Date"), `20516`, `"2026-03-04"`},
	{integer("org.apache.kafka.connect.data.Time"), `1000`, `"00:00:01"`},
	{integer("org.apache.kafka.connect.data.Timestamp"), `1772615700000`, `"2026-03-04T09:15:00Z"`},
	{integer("io.debezium.time.Date"), `-1`, `"1969-12-31"`},
	{integer("io.debezium.time.Time"), `1000`, `"00:00:01"`},
	{integer("io.debezium.time.MicroTime"), `1000`, `"00:00:00.001"`},
	{integer("io.debezium.time.NanoTime"), `1000`, `"00:00:00.000001"`},
	{integer("io.debezium.time.Timestamp"), `1772615700000`, `"2026-03-04T09:15:00"`},
	{integer("io.debezium.time.MicroTimestamp"), `1772615700000000`, `"2026-03-04T09:15:00"`},
	{integer("io.debezium.time.NanoTimestamp"), `1772615700000000001`, `"2026-03-04T09:15:00.000000001"`},
	{
		integer("io.debezium.time.MicroTimestamp"), `9223372036825200000`, // PostgreSQL's "infinity"
		`{"unreadable":"a time outside the years 1 to 9999"}`,
	},
	{decimals, `["9934", null, "D6A="]`, `[-533.000, null, 4.000]`},
	{decimalsByName, `{"a":"9934"}`, `{"a":-533.000}`},
	{decimalsByDate, `[[20516,"9934"]]`, `[["2026-03-04",-533.000]]`},
}

func TestLogicalTypesAreRewrittenAndTheRestIsKept(t *testing.T) {
	var payloads Payloads
	for _, test := range soundValues {
		out, changed, err := payloads.Append([]byte("kept"), changeOf(test.schema), []byte(change(test.value)))
		require.NoError(t, err, test.value)
		assert.True(t, changed)
		assert.Equal(t, "kept"+change(test.want), string(out))
	}
}

func TestWhatNeedsNoRewritingIsUnchanged(t *testing.T) {
	var payloads Payloads
	for _, test := range []struct{ schema, payload string }{
		{`null`, change(`"9934"`)},
		{`"orders-v1"`, change(`"9934"`)},
		{`[1]`, change(`"9934"`)},
		{``, change(`"9934"`)},
		{`{"type":{"a":1},"fields":7}`, change(`"9934"`)},
		{`{"type":"struct","fields":[null]}`, change(`"9934"`)},
		{`{"type":"bytes"}`, `"e30="`},
		{string(changeOf(decimal)), `"{\"sku\":\"A\"}"`},
		{string(changeOf(decimal)), `null`},
		{string(changeOf(decimal)), change(`null`)},
		{string(changeOf(`"type":"string","name":"io.debezium.time.ZonedTimestamp"`)), change(`"2026-03-04T09:15Z"`)},
		{string(changeOf(`"type":"string","name":"io.debezium.time.Date"`)), change(`"2026-03-04"`)},
	} {
		out, changed, err := payloads.Append([]byte("kept"), []byte(test.schema), []byte(test.payload))
		require.NoError(t, err, test.schema)
		assert.False(t, changed, test.schema)
		assert.Equal(t, "kept", string(out))
	}
}

func TestAValueThatDoesNotFitItsSchemaNamesItsField(t *testing.T) {
	var payloads Payloads
	for _, test := range []struct {
		schema, value string
		want          error
	}{
		{decimal, `"4.5"`, errNotBase64},
		{decimal, `"533"`, errNotBase64},
		{decimal, `true`, errNotBase64},
		{integer("io.debezium.time.Date"), `"20516"`, errNotInteger},
		{integer("io.debezium.time.Date"), `1.5`, errNotInteger},
		{variableDecimal, `"9934"`, errNotVariableDecimal},
		{variableDecimal, `{"value":"9934"}`, errNotVariableDecimal},
		{variableDecimal, `{"scale":1}`, errNotVariableDecimal},
		{decimals, `"9934"`, errNotArray},
		{decimalsByName, `["9934"]`, errNotObject},
		{decimalsByDate, `[[1,"9934",3]]`, errNotPair},
	} {
		out, changed, err := payloads.Append([]byte("kept"), changeOf(test.schema), []byte(change(test.value)))
		assert.EqualError(t, err, `field "after.v": `+test.want.Error())
		assert.False(t, changed)
		assert.Equal(t, "kept", string(out))
	}
	_, _, err := payloads.Append(nil, changeOf(decimal), []byte(change(`"9934"`)+"{}"))
	assert.ErrorIs(t, err, errTrailing)
}

func TestTheCacheIsBoundedAndShared(t *testing.T) {
	var payloads Payloads
	var readers sync.WaitGroup
	padding := strings.Repeat(" ", maxCachedBytes/16)
	for range 2 {
		readers.Go(func() {
			for scale := range 40 {
				schema := changeOf(strings.Replace(decimal, `"3"`, fmt.Sprint(-scale), 1) + padding)
				out, _, err := payloads.Append(nil, schema, []byte(change(`"AQ=="`)))
				assert.NoError(t, err)
				assert.Equal(t, change("1"+strings.Repeat("0", scale)), string(out))
			}
		})
	}
	readers.Wait()
	assert.Less(t, len(payloads.compiled), 16)
}

const (
	rowSchema = `{"type":"struct","fields":[{"field":"id","type":"int32"},{"field":"sku","type":"string"},` +
		`{"field":"qty",` + decimal + `},{"field":"at","type":"int64","name":"io.debezium.time.Timestamp"}]}`
	row = `{"id":1,"sku":"MUG-350","qty":"9934","at":1772615700000}`
)

func BenchmarkPayload(b *testing.B) {
	plainSchema := strings.NewReplacer("bytes", "string", "int64", "string").Replace(rowSchema)
	for name, text := range map[string]string{"logical": rowSchema, "plain": plainSchema} {
		b.Run(name, func(b *testing.B) {
			var payloads Payloads
			var out []byte
			var err error
			schema, payload := []byte(text), []byte(row)
			b.ReportAllocs()
			for b.Loop() {
				out, _, err = payloads.Append(out[:0], schema, payload)
			}
			require.NoError(b, err)
		})
	}
}

func FuzzPayload(f *testing.F) {
	f.Add([]byte(rowSchema), []byte(row))
	for _, test := range soundValues {
		f.Add(changeOf(test.schema), []byte(change(test.value)))
	}
	f.Fuzz(func(t *testing.T, schema, payload []byte) {
		requireJSONOrUnchanged(t, compileConnectSchema(schema), payload)
	})
}

func requireJSONOrUnchanged(t *testing.T, schema Schema, payload []byte) {
	out, changed, _ := schema.Append(nil, payload)
	if !changed {
		require.Empty(t, out)
		return
	}
	require.True(t, json.Valid(payload), "invalid JSON must not be mended")
	require.True(t, json.Valid(out), "%s", out)
	require.LessOrEqual(t, len(out), logical.MaxJSONBytes)
}
