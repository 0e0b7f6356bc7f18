package avro

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	avrolib "github.com/twmb/avro"
)

// A sample is a random type, with a maker of random values for the library to encode.
type sample struct {
	schema string
	value  func() any
}

type sampler struct {
	*rand.Rand
	names int
}

func (s *sampler) name() string {
	s.names++
	return "n" + strconv.Itoa(s.names)
}

func (s *sampler) integer() int64 { return int64(s.Uint64()) >> s.IntN(64) }

func (s *sampler) bytes(size int) []byte {
	value := make([]byte, size)
	for i := range value {
		value[i] = byte(s.Uint32())
	}
	return value
}

func (s *sampler) text() string { return string([]rune{s.Int32N(128), s.Int32N(0xd000)}[:s.IntN(3)]) }

func (s *sampler) scalar() sample {
	samples := []sample{
		{`"boolean"`, func() any { return s.IntN(2) == 0 }},
		{`"int"`, func() any { return int32(s.integer()) }},
		{`"long"`, func() any { return s.integer() }},
		{`"float"`, func() any { return float32(s.NormFloat64() * 1e3) }},
		{`"double"`, func() any { return s.NormFloat64() * 1e9 }},
		{`"string"`, func() any { return s.text() }},
		{`"bytes"`, func() any { return s.bytes(s.IntN(200)) }},
		{`{"type":"fixed","size":3,"name":"` + s.name() + `"}`, func() any { return s.bytes(3) }},
		{`{"type":"enum","symbols":["A","B"],"name":"` + s.name() + `"}`, func() any {
			return string('A' + s.Int32N(2))
		}},
		{`{"type":"long","logicalType":"timestamp-micros"}`, func() any { return time.UnixMicro(s.integer() >> 10) }},
		{`{"type":"bytes","logicalType":"decimal","precision":60,"scale":4}`, func() any {
			return new(big.Rat).Mul(big.NewRat(s.integer(), 1e4), big.NewRat(s.integer(), 1))
		}},
	}
	return samples[s.IntN(len(samples))]
}

func (s *sampler) sample(depth int) sample {
	if depth == 0 {
		return s.scalar()
	}
	switch s.IntN(4) {
	case 0:
		return s.array(s.sample(depth - 1))
	case 1:
		return s.mapOf(s.sample(depth - 1))
	case 2:
		return s.record(s.optional(s.sample(depth-1)), s.sample(depth-1))
	}
	return s.record(s.scalar(), s.sample(depth-1))
}

func (s *sampler) array(item sample) sample {
	return sample{`{"type":"array","items":` + item.schema + `}`, func() any {
		items := []any{}
		for range s.IntN(4) {
			items = append(items, item.value())
		}
		return items
	}}
}

func (s *sampler) mapOf(item sample) sample {
	return sample{`{"type":"map","values":` + item.schema + `}`, func() any {
		items := map[string]any{}
		for range s.IntN(4) {
			items[s.text()] = item.value()
		}
		return items
	}}
}

func (s *sampler) optional(present sample) sample {
	return sample{`["null",` + present.schema + `]`, func() any {
		if s.IntN(3) == 0 {
			return nil
		}
		return present.value()
	}}
}

func (s *sampler) record(a, b sample) sample {
	const form = `{"type":"record","name":%q,"fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`
	return sample{fmt.Sprintf(form, s.name(), a.schema, b.schema), func() any {
		return map[string]any{"a": a.value(), "b": b.value()}
	}}
}

// asJSON turns what the library decoded into what encoding/json makes of our JSON.
func asJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = asJSON(member)
		}
	case []any:
		for i, item := range value {
			value[i] = asJSON(item)
		}
	case int32, int64:
		return json.Number(fmt.Sprint(value))
	case float32:
		return json.Number(strconv.FormatFloat(float64(value), 'f', -1, 32))
	case float64:
		return json.Number(strconv.FormatFloat(value, 'f', -1, 64))
	case *big.Rat:
		return json.Number(value.FloatString(4))
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case []byte:
		return map[string]any{"bytes": base64.StdEncoding.EncodeToString(value)}
	}
	return value
}

func TestRandomValuesReadAsTheLibraryReadsThem(t *testing.T) {
	for seed := range uint64(500) {
		random := sampler{Rand: rand.New(rand.NewPCG(seed, 0))}
		sample := random.sample(int(seed % 5))
		ours := compile(t, sample.schema)
		library := avrolib.MustParse(sample.schema)
		for range 10 {
			value, err := library.Encode(sample.value())
			require.NoError(t, err)
			var want, got any
			_, err = library.Decode(value, &want)
			require.NoError(t, err)

			decoder := json.NewDecoder(strings.NewReader(read(t, ours, string(value))))
			decoder.UseNumber()
			require.NoError(t, decoder.Decode(&got))
			want, got = withoutOuterNulls(asJSON(want)), withoutOuterNulls(got)
			require.Equal(t, want, got, "seed %d: %s", seed, sample.schema)
		}
	}
}

func withoutOuterNulls(value any) any {
	if object, isObject := value.(map[string]any); isObject {
		maps.DeleteFunc(object, func(_ string, member any) bool { return member == nil })
	}
	return value
}

const eventSchema = `{"type":"record","name":"Event","fields":[
	{"name":"eventId","type":"string"},{"name":"sellerId","type":"string"},{"name":"sku","type":"string"},
	{"name":"deltaQuantity","type":"long"},
	{"name":"eventTime","type":{"type":"long","logicalType":"timestamp-millis"}}]}`

var eventValue = text("ord-5512-1") + text("acme") + text("MUG-350") + long(-2) + long(1772615700123)

func TestAnEventAllocatesNothing(t *testing.T) {
	schema := compile(t, eventSchema)
	value := []byte(eventValue)
	out := make([]byte, 0, 256)
	allocations := testing.AllocsPerRun(10, func() { out, _ = schema.AppendJSON(out[:0], value) })
	assert.Zero(t, allocations)
	assert.Equal(t, `{"eventId":"ord-5512-1","sellerId":"acme","sku":"MUG-350","deltaQuantity":-2,`+
		`"eventTime":"2026-03-04T09:15:00.123Z"}`, string(out))
}

func BenchmarkEvent(b *testing.B) {
	value := []byte(eventValue)
	var out []byte
	var err error
	b.Run("walker", func(b *testing.B) {
		schema := compile(b, eventSchema)
		b.ReportAllocs()
		for b.Loop() {
			out, err = schema.AppendJSON(out[:0], value)
		}
		require.NoError(b, err)
	})
	// A writer's schema is known only at run time, so the library cannot decode into a struct.
	b.Run("library", func(b *testing.B) {
		schema := avrolib.MustParse(eventSchema)
		b.ReportAllocs()
		for b.Loop() {
			var event any
			_, err = schema.Decode(value, &event)
			if err == nil {
				out, err = schema.AppendEncodeJSON(out[:0], event)
			}
		}
		require.NoError(b, err)
	})
}
