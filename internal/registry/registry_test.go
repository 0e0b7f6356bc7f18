package registry

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

const (
	avroSchema     = `{"type":"record","name":"Line","fields":[{"name":"n","type":"long"}]}`
	protobufSchema = `syntax = "proto3"; message Other {} message Line { int64 n = 1; }`
	connectSchema  = `{"type":"object","properties":{"n":{"type":"integer","title":"org.apache.kafka.connect.data.Date",
		"connect.type":"int32"}}}`

	guid       = "30313233-3435-3637-3839-616263646566"
	guidHeader = "\x010123456789abcdef"
)

// A fakeRegistry answers by path. Unlike srfake it can hold what a registry should not, such as a cycle.
type fakeRegistry struct {
	mutex     sync.Mutex
	documents map[string]document
	// failure, if set, answers every request.
	failure  http.HandlerFunc
	requests int
}

// newFakeRegistry has Avro as 1, Protobuf as 2 and under guid, and Connect's JSON Schema as 3.
func newFakeRegistry() *fakeRegistry {
	f := &fakeRegistry{documents: map[string]document{}}
	f.register(1, document{Text: avroSchema})
	f.register(2, document{Text: protobufSchema, Type: "PROTOBUF"})
	f.register(3, document{Text: connectSchema, Type: "JSON"})
	f.put("/schemas/guids/"+guid, document{Text: protobufSchema, Type: "PROTOBUF"})
	return f
}

func (f *fakeRegistry) put(path string, d document) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.documents[path] = d
}

func (f *fakeRegistry) register(id int, d document) { f.put(fmt.Sprintf("/schemas/ids/%d", id), d) }

func (f *fakeRegistry) registerSubject(subject string, d document) {
	f.put("/subjects/"+subject+"/versions/1", d)
}

func (f *fakeRegistry) failWith(failure http.HandlerFunc) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.failure = failure
}

func (f *fakeRegistry) requestCount() int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.requests
}

func (f *fakeRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mutex.Lock()
	f.requests++
	found, isFound := f.documents[r.URL.Path]
	failure := f.failure
	f.mutex.Unlock()
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	switch {
	case failure != nil:
		failure(w, r)
	case isFound:
		_ = json.NewEncoder(w).Encode(found)
	default:
		answer(http.StatusNotFound, `{"error_code":40403,"message":"Schema not found"}`)(w, r)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func serve(t testing.TB, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func clientOf(t testing.TB, handler http.Handler) *Client {
	client, err := New(cluster.SchemaRegistry{URL: serve(t, handler)})
	require.NoError(t, err)
	return client
}

// framed is an old record, for which no lagging replica is waited for.
func framed(id uint32, payload string) Value {
	return Value{Bytes: append(binary.BigEndian.AppendUint32([]byte{0}, id), payload...)}
}

func references(subjects ...string) (list []sr.SchemaReference) {
	for _, subject := range subjects {
		list = append(list, sr.SchemaReference{Name: subject, Subject: subject, Version: 1})
	}
	return list
}

// outcome puts all that AppendJSON returns in one text.
func outcome(ctx context.Context, client *Client, value Value) string {
	json, form, fault, err := client.AppendJSON(ctx, nil, value)
	switch {
	case err != nil:
		return "error: " + err.Error()
	case fault != nil:
		return fmt.Sprintf("%s: %s", fault.Reason, fault.Detail)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s", form, json))
}

func TestEachFraming(t *testing.T) {
	client := clientOf(t, newFakeRegistry())
	inHeader := func(header, payload string) Value {
		return Value{Bytes: []byte(payload), SchemaIDHeader: []byte(header)}
	}
	for _, test := range []struct {
		value Value
		want  string
	}{
		{framed(1, "\x03"), `Avro {"n":-2}`},
		{framed(2, "\x02\x02\x08\x07"), `Protobuf {"n":7}`},
		{framed(3, `{"n":20516}`), `JSON {"n":"2026-03-04"}`},
		{framed(3, `{"m":1}`), `unchanged`},
		{inHeader("\x00\x00\x00\x00\x01", "\x00"), `Avro {"n":0}`},
		{inHeader(guidHeader+"\x02\x02", "\x08\x07"), `Protobuf {"n":7}`},
		{inHeader(guidHeader, "\x08\x07"), `Protobuf {}`},
		{inHeader("junk", "\x00\x00\x00\x00\x01\x03"), `Avro {"n":-2}`},
		{inHeader(guidHeader, ""), `unchanged`},
		{inHeader(guidHeader+"\x02\x02", `{"n":1}`), `unchanged`},
		{Value{Bytes: []byte(`{"n":1}`)}, `unchanged`},
		{framed(1, `{"n":1}`), `unchanged`},
		{framed(9, `{"n":1}`), `unchanged`},
		{framed(1, strings.Repeat("x", ledger.MaxEventBytes)), `unchanged`},
		{framed(9, `{"n":1`), `unknown_schema: schema 9 cannot be used: the registry has no schema with this id; ` +
			`register it and rewind, and the record counts`},
		{framed(2, "\x02\x08"),
			`malformed: the value is not Protobuf of schema 2: the schema has no message with the index 4`},
	} {
		assert.Equal(t, test.want, outcome(t.Context(), client, test.value))
	}
}

func TestACachedSchemaNeedsNoRegistryAndNoContext(t *testing.T) {
	registry := newFakeRegistry()
	client := clientOf(t, registry)
	require.Equal(t, `Avro {"n":1}`, outcome(t.Context(), client, framed(1, "\x02")))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.Equal(t, `Avro {"n":2}`, outcome(ended, client, framed(1, "\x04")))
	require.Equal(t, 1, registry.requestCount())
}

func TestReferencesAreFetchedOnceAndInOrder(t *testing.T) {
	registry := newFakeRegistry()
	registry.registerSubject("a/line", document{Text: avroSchema})
	registry.registerSubject("box", document{
		Text:       `{"type":"record","name":"Box","fields":[{"name":"line","type":"Line"}]}`,
		References: references("a/line"),
	})
	registry.register(4, document{
		Text:       `{"type":"record","name":"Van","fields":[{"name":"box","type":"Box"},{"name":"l","type":"Line"}]}`,
		References: references("box", "a/line"),
	})
	registry.registerSubject("line.proto", document{Text: protobufSchema})
	registry.register(5, document{
		Text: `import "line.proto"; message Box { optional Line l = 1; }`, Type: "PROTOBUF",
		References: references("line.proto"),
	})
	client := clientOf(t, registry)
	assert.Equal(t, `Avro {"box":{"line":{"n":1}},"l":{"n":2}}`, outcome(t.Context(), client, framed(4, "\x02\x04")))
	assert.Equal(t, 3, registry.requestCount())
	assert.Equal(t, `Protobuf {"l":{"n":1}}`, outcome(t.Context(), client, framed(5, "\x00\x0a\x02\x08\x01")))
}

func TestASchemaThatCannotBeUsedIsAFaultThatSaysWhy(t *testing.T) {
	registry := newFakeRegistry()
	registry.registerSubject("a", document{Text: avroSchema, References: references("b")})
	registry.registerSubject("b", document{Text: avroSchema, References: references("a")})
	registry.registerSubject("half", document{Text: avroSchema + strings.Repeat(" ", maxSchemaBytes/2)})
	for i := range maxReferences + 1 {
		registry.registerSubject(fmt.Sprint(i), document{Text: avroSchema, References: references(fmt.Sprint(i + 1))})
	}
	encrypt := []rule{{Name: "pii", Kind: "TRANSFORM", Mode: "WRITEREAD", Type: "ENCRYPT"}}
	for want, d := range map[string]document{
		"does not compile":             {Text: `{"type":"nothing"}`},
		`type "XML" is not`:            {Text: "<a/>", Type: "XML"},
		`"gone" version 1, and the re`: {Text: avroSchema, References: references("gone")},
		`".." version 1, and the re`:   {Text: avroSchema, References: references("..")},
		`cycle through "a"`:            {Text: avroSchema, References: references("a")},
		"over 100 references":          {Text: avroSchema, References: references("0")},
		"references it is over":        {Text: strings.Repeat(" ", maxSchemaBytes/2), References: references("half")},
		"it is over 1048576 bytes":     {Text: strings.Repeat(" ", maxResponseBytes)},
		`rule "pii"`:                   {Text: "{}", Type: "JSON", Rules: ruleSet{Domain: encrypt}},
		"rules are not run":            {Text: avroSchema, Rules: ruleSet{Encoding: []rule{{Type: "ENCRYPT_PAYLOAD"}}}},
	} {
		registry.register(4, d)
		got := outcome(t.Context(), clientOf(t, registry), framed(4, `{"sku":"c2VjcmV0"}`))
		assert.Contains(t, got, "unknown_schema: schema 4 cannot be used")
		assert.Contains(t, got, want)
	}
}

func TestRulesThatChangeNothingOnReadingAreAccepted(t *testing.T) {
	assert.NoError(t, ruleSet{Domain: []rule{
		{Kind: "CONDITION", Mode: "WRITEREAD", Type: "CEL"},
		{Kind: "TRANSFORM", Mode: "WRITE", Type: "CEL_FIELD"},
		{Kind: "TRANSFORM", Mode: "WRITEREAD", Type: "ENCRYPT", Disabled: true},
	}}.check())
}

func TestOnlyTheRegistrysOwnWordMakesAnIDUnknown(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{404, `{"error_code":40403,"message":"Schema 1 not found"}`, "^unknown_schema"},
		{404, `{"error_code":40401,"message":"No artifact"}`, "^unknown_schema"},
		{404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, "^error: .*404 Not Found.*has the path"},
		{404, `<html>`, "^error: .*404 Not Found.*has the path"},
		{200, `<html>`, "^error: .*not a schema"},
		{200, `{}`, "^error: .*not a schema"},
		{401, `{"error_code":401,"message":"no"}`, "^error: .*401 Unauthorized; check --schema-registry-username"},
		{403, `{"error_code":40301,"message":"a\nb"}`, `^error: .*40301, "a\\nb".*may read schemas`},
		{429, ``, "^error: .*429 Too Many Requests"},
		{500, `{"error_code":40403}`, "^error: .*500 Internal Server Error"},
		{502, strings.Repeat("x", maxResponseBytes+1), "^error: .*too large"},
	} {
		client := clientOf(t, answer(test.status, test.body))
		assert.Regexp(t, test.want, outcome(t.Context(), client, framed(1, "\x02")))
	}
}

func TestJunkThatARegistryHasNoPathForIsUnknown(t *testing.T) {
	byGUID := Value{Bytes: []byte("\x02"), SchemaIDHeader: []byte(guidHeader)}
	routes := http.NewServeMux()
	assert.Regexp(t, "^error: ", outcome(t.Context(), clientOf(t, routes), byGUID))
	routes.Handle("/schemas/ids/1", newFakeRegistry())
	client := clientOf(t, routes)
	assert.Regexp(t, "^unknown_schema: schema "+guid+".*does not look up GUIDs", outcome(t.Context(), client, byGUID))
	assert.Regexp(t, "^unknown_schema", outcome(t.Context(), client, framed(1<<31, "\x02")))
}

func TestTheCacheDropsItsOldestSchemas(t *testing.T) {
	schemas := newCache()
	const fitting = maxCacheBytes / maxSchemaBytes
	for i := range byte(fitting + 1) {
		schemas.add(schemaID{4: i}, &schema{textBytes: maxSchemaBytes})
	}
	assert.Len(t, *schemas.schemas.Load(), fitting)
	assert.Nil(t, schemas.get(schemaID{}))
}

func FuzzFraming(f *testing.F) {
	f.Add(framed(1, "\x03").Bytes, []byte(nil))
	f.Add(framed(2, "\x02\x02\x08\x07").Bytes, []byte(nil))
	f.Add(framed(3, `{"n":20516}`).Bytes, []byte(nil))
	f.Add(framed(9, `{}`).Bytes, []byte(nil))
	f.Add([]byte("\x08\x07"), []byte(guidHeader+"\x02\x02"))
	client := clientInMemory(f, newFakeRegistry())
	f.Fuzz(func(t *testing.T, value, header []byte) {
		record := Value{Bytes: value, SchemaIDHeader: header, Timestamp: time.Unix(0, 0)}
		written, form, fault, err := client.AppendJSON(t.Context(), []byte(" "), record)
		require.NoError(t, err)
		if fault != nil || form == Unchanged {
			require.Equal(t, " ", string(written))
			return
		}
		require.True(t, IsFramed(record))
		require.True(t, json.Valid(written), "%s", written)
	})
}

func BenchmarkCachedSchema(b *testing.B) {
	client, value := clientOf(b, newFakeRegistry()), framed(2, "\x02\x02\x08\x07")
	written, _, _, err := client.AppendJSON(b.Context(), nil, value)
	require.NoError(b, err)
	for b.Loop() {
		written, _, _, err = client.AppendJSON(b.Context(), written[:0], value)
	}
	require.NoError(b, err)
}
