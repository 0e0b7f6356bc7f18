// Package schemas_test keeps the schemas that users copy in step with the ledger.
package schemas_test

import (
	"encoding/json"
	"maps"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/registry"
	"github.com/stockledger/stockledger/ledger"
)

func text(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}

func protobufEvent(t *testing.T) protoreflect.MessageDescriptor {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{})}
	files, err := compiler.Compile(t.Context(), "event.proto")
	require.NoError(t, err)
	return files[0].Messages().Get(0)
}

func TestEachSchemaHasTheLedgersFields(t *testing.T) {
	isRequired := map[string]bool{"schemaVersion": false}
	for _, field := range ledger.Fields {
		isRequired[field.Name] = field.Required
	}

	var record struct {
		Fields []struct {
			Name    string
			Default json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(text(t, "event.avsc")), &record))
	inAvro := map[string]bool{}
	for _, field := range record.Fields {
		inAvro[field.Name] = string(field.Default) != "null"
	}
	assert.Equal(t, isRequired, inAvro)

	inProtobuf := map[string]bool{}
	fields := protobufEvent(t).Fields()
	for i := range fields.Len() {
		inProtobuf[string(fields.Get(i).Name())] = !fields.Get(i).HasOptionalKeyword()
	}
	assert.Equal(t, isRequired, inProtobuf)

	var object struct {
		Required   []string
		Properties map[string]json.RawMessage
		OneOf      []struct{ Required []string }
	}
	require.NoError(t, json.Unmarshal([]byte(text(t, "event.schema.json")), &object))
	inJSON := map[string]bool{}
	for name := range object.Properties {
		inJSON[name] = slices.Contains(object.Required, name)
	}
	assert.Equal(t, isRequired, inJSON)
	var operations, choices []string
	for _, operation := range ledger.Operations {
		operations = append(operations, operation.Field.Name)
	}
	for _, choice := range object.OneOf {
		choices = append(choices, choice.Required...)
	}
	assert.ElementsMatch(t, operations, choices)
}

// events has every field, and a zero wherever one is allowed.
func events() []map[string]any {
	events := []map[string]any{
		{"deltaQuantity": 0, "minQuantity": 0, "schemaVersion": 1},
		{"deltaQuantity": int64(-1<<62 - 1), "reference": "é\"", "origin": "till-4"},
		{"countedQuantity": 0, "expectedSeq": 0},
		{"transferQuantity": 3, "locationId": "LHR", "toLocationId": "MAN"},
		{"holdQuantity": 2, "holdSeconds": 60},
		{"confirms": "h-1", "confirmQuantity": 1},
		{"releases": "h-1"},
		{"extends": "h-1"},
		{"reverses": "e-0"},
	}
	eventTime := time.Date(2026, 3, 4, 9, 15, 0, 250e6, time.UTC)
	for _, event := range events {
		maps.Copy(event, map[string]any{"eventId": "e-1", "sellerId": "acme", "sku": "MUG", "eventTime": eventTime})
	}
	return events
}

func TestAnEventIsTheSameInEachForm(t *testing.T) {
	fake := srfake.NewRegistry()
	fake.SeedSchema("avro", 1, 1, sr.Schema{Schema: text(t, "event.avsc")})
	fake.SeedSchema("protobuf", 1, 2, sr.Schema{Schema: text(t, "event.proto"), Type: sr.TypeProtobuf})
	fake.SeedSchema("json", 1, 3, sr.Schema{Schema: text(t, "event.schema.json"), Type: sr.TypeJSON})
	server := httptest.NewServer(fake.Handler())
	defer server.Close()
	client, err := registry.New(cluster.SchemaRegistry{URL: server.URL})
	require.NoError(t, err)
	decoder, err := codec.NewDecoder(codec.Mapping{})
	require.NoError(t, err)
	decode := func(value []byte) ledger.Event {
		converted, form, fault, err := client.AppendJSON(t.Context(), nil, registry.Value{Bytes: value})
		require.NoError(t, err)
		require.Nil(t, fault)
		if form != registry.Unchanged {
			value = converted
		}
		event, fault := decoder.Decode(value, codec.Headers{})
		require.Nil(t, fault)
		return event
	}
	avroEvent, err := avro.Parse(text(t, "event.avsc"))
	require.NoError(t, err)
	message := dynamicpb.NewMessage(protobufEvent(t))

	unused := slices.Clone(ledger.Fields)
	for _, event := range events() {
		asJSON, err := json.Marshal(event)
		require.NoError(t, err)
		asAvro, err := avroEvent.AppendEncode([]byte{0, 0, 0, 0, 1}, event)
		require.NoError(t, err)
		require.NoError(t, protojson.Unmarshal(asJSON, message))
		asProtobuf, err := proto.MarshalOptions{}.MarshalAppend([]byte{0, 0, 0, 0, 2, 0}, message)
		require.NoError(t, err)

		want := decode(asJSON)
		assert.Equal(t, want, decode(asAvro))
		assert.Equal(t, want, decode(asProtobuf))
		assert.Equal(t, want, decode(append([]byte{0, 0, 0, 0, 3}, asJSON...)))
		unused = slices.DeleteFunc(unused, func(f *ledger.Field) bool { return event[f.Name] != nil })
	}
	assert.Empty(t, unused, "each field must be in one of the events")
}
