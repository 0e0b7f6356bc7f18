package protobuf

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/internal/logical/memorytest"
	"github.com/stockledger/stockledger/ledger"
)

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// numbered repeats a declaration, which takes its number twice.
func numbered(declaration string, count int) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, declaration, i, 20_000+i)
	}
	return all.String()
}

func TestAnOddSchemaTakesMemoryInProportionToItsText(t *testing.T) {
	memorytest.Run(t, func() { tryOddSchemas(t) })
}

func tryOddSchemas(t *testing.T) {
	const n = 3000
	long := strings.Repeat("x", 10*n)
	longScopes := strings.Repeat("message "+long[:500]+"{", 30)
	for name, schema := range map[string]string{
		"wide":          "message M {" + numbered("bool f%d=%d;", n) + "}",
		"nested":        strings.Repeat("message M{", n) + strings.Repeat("}", n),
		"nested option": "option (o)=" + strings.Repeat("{a", 5*n) + ":1" + strings.Repeat("}", 5*n) + ";message M{}",
		"long package":  "package " + long + "; message M {" + numbered("bool f%d=%d;", n/2) + "}",
		"long message":  "message " + long + "{" + numbered("bool f%d=%d;", n/2) + "}",
		"long service":  "message M{} service " + long + "{" + numbered("rpc f%d%d(M)returns(M);", n/4) + "}",
		"long symbol":   "enum E{" + long + "=0;} message M {" + numbered("E f%d=%d;", n/2) + "}",
		"long enum":     "message M{} enum " + long + "{A=0;" + numbered("f%d=%d;", n/2) + "}",
		"long scope":    longScopes + numbered("message f%d%d{}", n) + strings.Repeat("}", 30),
		"dotted option": "option (o)" + strings.Repeat(" .a", 5*n) + "=1; message M{}",
		"empty":         strings.Repeat(";", 10*n),
	} {
		allocated := allocatedBy(func() {
			if compiled, err := Compile(proto3+schema, nil); err == nil {
				_, _ = compiled.AppendJSON(nil, []byte{0})
			}
		})
		assert.Less(t, allocated, uint64(500*len(schema)), name)
	}
}

func TestAnOddValueTakesBoundedMemory(t *testing.T) {
	memorytest.Run(t, func() { tryOddValues(t) })
}

func tryOddValues(t *testing.T) {
	schema := compile(t, proto3+`message M { repeated M list = 1; M merged = 2; map<int32, M> keyed = 3;
		repeated Wide wide = 4; } message Wide {`+numbered("optional bool f%d=%d;", 1000)+`}`)
	fill := func(part []byte) []byte { return bytes.Repeat(part, ledger.MaxEventBytes/len(part)) }
	for _, test := range []struct {
		value []byte
		want  error
	}{
		{fill(delimited(1)), logical.ErrTooLarge},
		{fill(delimited(2, delimited(2))), nil},
		{fill(delimited(3)), nil},
		{fill(delimited(4)), logical.ErrTooLarge},
	} {
		var err error
		allocated := allocatedBy(func() { _, err = schema.AppendJSONWithIndexes(nil, nil, test.value) })
		assert.Equal(t, test.want, err)
		assert.Less(t, allocated, uint64(40<<20))
	}
}
