package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

// changeTimes matches the first two digits of the Unix times in Debezium's envelopes.
var changeTimes = regexp.MustCompile(`(\\"ts_[mun]s\\":)1\d`)

// savedLines reads one of the files that scripts/fixtures/make.sh has the real programs write.
func savedLines[T any](t *testing.T, name string) (lines []T) {
	saved := readFile(t, filepath.Join("testdata", "wire", name+".jsonl"))
	// A count that is dated ahead is refused, and the script's clock may have been ahead of this one.
	saved = changeTimes.ReplaceAllString(saved, "${1}16")
	for text := range strings.Lines(saved) {
		var line T
		require.NoError(t, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}

// A savedRecord has its value as bytes or as text. A tombstone has neither.
type savedRecord struct {
	Key     string
	Bytes   []byte
	Text    string
	Headers map[string][]byte
}

func savedRecords(t *testing.T, names ...string) (all []*kgo.Record) {
	// For a record that is new, a processor gives a registry some seconds to learn its schema.
	written := time.Now().Add(-5 * time.Minute)
	for _, name := range names {
		for _, saved := range savedLines[savedRecord](t, name) {
			record := &kgo.Record{Key: []byte(saved.Key), Value: append(saved.Bytes, saved.Text...), Timestamp: written}
			for key, value := range saved.Headers {
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: value})
			}
			all = append(all, record)
		}
	}
	return all
}

// A savedSchema is a registry's answer for one version of a subject.
type savedSchema struct {
	Subject    string               `json:"subject"`
	Version    int                  `json:"version"`
	ID         int                  `json:"id"`
	GUID       string               `json:"guid"`
	Type       string               `json:"schemaType,omitempty"`
	References []sr.SchemaReference `json:"references,omitempty"`
	Schema     string               `json:"schema"`
	// Serialized is a Protobuf schema as its producer registered it, in place of the text.
	Serialized string `json:"serialized,omitempty"`
}

func (s savedSchema) isAt(path string) bool {
	return path == fmt.Sprint("/schemas/ids/", s.ID) || path == "/schemas/guids/"+s.GUID ||
		path == fmt.Sprintf("/subjects/%s/versions/%d", s.Subject, s.Version)
}

// A schemaRegistry serves the saved schemas by Confluent's API.
type schemaRegistry struct {
	*httptest.Server
	schemas []savedSchema
	// dropped counts the requests that came while it was away.
	dropped atomic.Int64

	mu    sync.Mutex
	state registryState
}

// A registryState's zero value is a registry that is well.
type registryState struct {
	isAway bool
	// lacks is the id of a schema that the registry does not have.
	lacks int
	// authorization is the header that a request needs.
	authorization string
	// givesDescriptors has Protobuf schemas answered as Base64, as some registries do.
	givesDescriptors bool
}

func unstartedRegistry(t *testing.T) *schemaRegistry {
	registry := &schemaRegistry{schemas: savedLines[savedSchema](t, "schemas")}
	registry.Server = httptest.NewUnstartedServer(registry)
	t.Cleanup(registry.Close)
	return registry
}

// useRegistry starts a registry, and names it to all the rig's later commands.
func (r *rig) useRegistry() *schemaRegistry {
	registry := unstartedRegistry(r.t)
	registry.Start()
	r.env = append(r.env, "STOCKLEDGER_SCHEMA_REGISTRY="+registry.URL)
	return registry
}

func (s *schemaRegistry) set(state registryState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

func (s *schemaRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	state := s.state
	s.mu.Unlock()
	i := slices.IndexFunc(s.schemas, func(schema savedSchema) bool {
		return schema.isAt(request.URL.Path) && schema.ID != state.lacks
	})
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	switch {
	case state.isAway:
		s.dropped.Add(1)
		panic(http.ErrAbortHandler) // closes the connection with no answer
	case request.Header.Get("Authorization") != state.authorization:
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error_code":401,"message":"Unauthorized"}`)
	case i < 0:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"error_code":40403,"message":"Schema not found"}`)
	default:
		answer := s.schemas[i]
		if answer.Serialized != "" && state.givesDescriptors {
			answer.Schema = answer.Serialized
		}
		answer.Serialized = ""
		_ = json.NewEncoder(w).Encode(answer) // the client sees a failure
	}
}

// okThroughAnOutage requires that a command waits for a registry that is away at first, and returns its output.
func (r *rig) okThroughAnOutage(registry *schemaRegistry, args ...string) string {
	r.t.Helper()
	registry.set(registryState{isAway: true})
	dropped := registry.dropped.Load()
	_, wait := r.launch("", args...)
	eventually(r.t, "the command has asked the registry", func() bool { return registry.dropped.Load() > dropped })
	registry.set(registryState{})
	got := wait()
	require.Zero(r.t, got.status, "%q\n%s\n%s", args, got.out, got.err)
	return got.out
}

// A story is saved records, and what they must come to. That is worked out by hand, from scripts/fixtures.
type story struct {
	files   []string
	mapping string
	// applied has each applied entry's SKU, change and event time, in any order.
	applied []string
	// stock is by SKU, of the seller acme.
	stock               map[string]int64
	rejected            map[string]int
	duplicates, ignored int
}

// begin makes a flow that reads the story's records.
func (r *rig) begin(s story, partitions int) {
	r.init(partitions, strings.Fields(s.mapping)...)
}

func describeChange(e event) string {
	return fmt.Sprintf("%s %+d %s", e.SKU, e.Delta, e.Time.Format(time.RFC3339Nano))
}

func (r *rig) appliedEntries() (applied []string) {
	r.entries(r.name.Table(), func(_ *kgo.Record, e entry) {
		if e.Kind == "applied" {
			applied = append(applied, describeChange(e.event))
		}
	})
	return applied
}

// requireStock waits for the input to be processed, and requires the story's entries and stock.
func (r *rig) requireStock(s story) {
	r.t.Helper()
	r.drained()
	require.ElementsMatch(r.t, s.applied, r.appliedEntries())
	stock := map[string]int64{}
	for sku, quantity := range s.stock {
		stock["acme:"+sku] = quantity
	}
	eventually(r.t, "the view has the story's stock", func() bool { return maps.Equal(stock, r.viewStock()) })
}

// requireEnd requires the story's stock and rejections, and that a replay's audit accounts for each record.
func (r *rig) requireEnd(s story) {
	r.t.Helper()
	r.requireStock(s)
	reasons := r.reasons()
	require.True(r.t, maps.Equal(s.rejected, reasons), "the rejections are %v, not %v", reasons, s.rejected)
	evidence := r.clean()
	require.Zero(r.t, evidence.UncheckedEntries)
	require.EqualValues(r.t, s.duplicates, evidence.Duplicates)
	require.EqualValues(r.t, s.ignored, evidence.Ignored)
}

// rewindAndRequireEnd reads all the input again, which must change nothing.
func (r *rig) rewindAndRequireEnd(processor *daemon, s story) {
	r.t.Helper()
	processor.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.requireEnd(s)
}

// tell takes a story through a processor, a rewind and a replay's audit.
func (r *rig) tell(s story) {
	r.t.Helper()
	r.begin(s, 2)
	r.produce(r.kgo, savedRecords(r.t, s.files...)...)
	processor := r.process()
	r.requireStock(s)
	require.Equal(r.t, s.ignored, processor.outcomes("ignored"))
	r.rewindAndRequireEnd(processor, s)
}
