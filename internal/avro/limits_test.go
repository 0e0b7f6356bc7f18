package avro

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/internal/logical/memorytest"
)

const recordForm = `{"type":"record","name":"%s","fields":[%s]}`

// doublingRecords returns types R0 to Rn, each of which holds the one before it twice.
func doublingRecords(n int) []string {
	records := []string{fmt.Sprintf(recordForm, "R0", "")}
	for i := range n {
		fields := fmt.Sprintf(`{"name":"a","type":"R%d"},{"name":"b","type":"R%[1]d"}`, i)
		records = append(records, fmt.Sprintf(recordForm, fmt.Sprint("R", i+1), fields))
	}
	return records
}

// manyFields returns fields of a type, in which "#" stands for the field's number.
func manyFields(count int, fieldType string) string {
	fields := make([]string, count)
	for i := range fields {
		fields[i] = strings.ReplaceAll(`{"name":"f#","type":`+fieldType+`}`, "#", fmt.Sprint(i))
	}
	return strings.Join(fields, ",")
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	memorytest.Run(t, func() {
		valuesPastALimit(t)
		schemasPastALimit(t)
		largestSchemas(t)
	})
}

func valuesPastALimit(t *testing.T) {
	const (
		nulls      = `{"type":"array","items":"null"}`
		emptyFixed = `{"type":"array","items":{"type":"fixed","name":"F","size":0}}`
		tree       = `{"type":"record","name":"T","fields":[{"name":"t","type":{"type":"array","items":"T"}}]}`
	)
	longSymbols := `{"type":"array","items":{"type":"enum","name":"E","symbols":["` + strings.Repeat("A", 1e5) + `"]}}`
	for name, test := range map[string]struct {
		schema *Schema
		value  string
		want   error
	}{
		"endless nulls":    {compile(t, nulls), long(math.MaxInt64), logical.ErrTooLarge},
		"a sized block":    {compile(t, emptyFixed), long(math.MinInt64) + long(0), logical.ErrTooLarge},
		"many blocks":      {compile(t, nulls), strings.Repeat(long(1000), 1e5), logical.ErrTooLarge},
		"long symbols":     {compile(t, longSymbols), long(1e5) + strings.Repeat("\x00", 1e5+1), logical.ErrTooLarge},
		"doubling records": {compile(t, `"R60"`, doublingRecords(60)...), "", logical.ErrTooLarge},
		"a long list":      {compile(t, linkedList), strings.Repeat(long(1), logical.MaxDepth), logical.ErrTooDeep},
		"a deep tree":      {compile(t, tree), strings.Repeat(long(1), 2e5), logical.ErrTooDeep},
		"its own field":    {compile(t, fmt.Sprintf(recordForm, "R", manyFields(1, `"R"`))), "", logical.ErrTooDeep},
	} {
		_, err := test.schema.AppendJSON(nil, []byte(test.value))
		assert.ErrorIs(t, err, test.want, name)
	}
	deepest := read(t, compile(t, linkedList), strings.Repeat(long(1), logical.MaxDepth-1)+long(0))
	assert.Equal(t, logical.MaxDepth, strings.Count(deepest, "{"))
}

const numberedFixed = `{"type":"fixed","name":"F#","size":1}`

func schemasPastALimit(t *testing.T) {
	for want, schema := range map[string]string{
		"over the limit of 1048576 bytes": `"int"` + strings.Repeat(" ", logical.MaxSchemaBytes),
		"over the limit of 100000 values": `[` + strings.Repeat(`{},`, 3e5) + `{}]`,
		"deeper than the limit":           strings.Repeat(`{"type":"array","items":`, 9000),
		"a name over the limit": fmt.Sprintf(
			recordForm, strings.Repeat("n", 4e5)+".R", manyFields(8000, numberedFixed)),
	} {
		_, err := Compile(schema, nil)
		assert.ErrorContains(t, err, want)
	}
}

func largestSchemas(t *testing.T) {
	longName := strings.Repeat("n", maxNameBytes-4) + ".R"
	compile(t, fmt.Sprintf(recordForm, longName, manyFields(15000, numberedFixed)))
	compile(t, fmt.Sprintf(recordForm, longName, manyFields(35000, `"R"`)))
	compile(t, `{"type":"int","fields":[`+strings.Repeat(`{},`, logical.MaxSchemaValues-1)+`{}]}`)
	compile(t, `"R9000"`, doublingRecords(9000)...)
}
