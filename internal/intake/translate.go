package intake

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/registry"
	"github.com/stockledger/stockledger/ledger"
)

// A Translator makes JSON of the input records that name a schema, which is all that Read takes.
// It is safe for concurrent use. Without a registry it is nil, and leaves every record as it is.
type Translator struct {
	client *registry.Client
	// readsSchemas says which records are for the registry.
	readsSchemas func(*kafka.Record) bool
}

// NewTranslator returns the translator of a flow's input.
func NewTranslator(f *flow.Flow) (*Translator, error) {
	settings, err := f.SchemaRegistry()
	if err != nil {
		return nil, err
	}
	return newTranslator(settings, func(r *kafka.Record) bool {
		source := ledger.Source{Partition: r.Partition, Offset: r.Offset}
		return r.Topic == f.Input && f.Decoder(source).Format().ReadsSchemas()
	})
}

// NewSampleTranslator returns a translator for a dry run, which reads every record as a new flow would.
func NewSampleTranslator(settings cluster.SchemaRegistry) (*Translator, error) {
	return newTranslator(settings, func(*kafka.Record) bool { return true })
}

func newTranslator(settings cluster.SchemaRegistry, readsSchemas func(*kafka.Record) bool) (*Translator, error) {
	if !settings.IsGiven() {
		return nil, nil
	}
	client, err := registry.New(settings)
	return &Translator{client: client, readsSchemas: readsSchemas}, err
}

// A record that has been translated has one of these as its last header. It is never written to Kafka.
const (
	translatedHeader     = "stockledger-translated"     // the form that the value had
	untranslatableHeader = "stockledger-untranslatable" // REASON:DETAIL
)

const protobufForm = "Protobuf"

var (
	fromProtobuf = []kafka.Header{{Key: translatedHeader, Value: []byte(protobufForm)}}
	fromOther    = []kafka.Header{{Key: translatedHeader}}

	spareJSON = sync.Pool{New: func() any { return new([]byte) }}
)

// Translate gives a record its JSON in place of its value, or else its fault. An error is the
// registry's, or ctx's if a schema is still on its way, and the record must then be tried again.
func (t *Translator) Translate(ctx context.Context, r *kafka.Record) error {
	if t == nil || isTranslated(r) || !t.readsSchemas(r) {
		return nil
	}
	spare := spareJSON.Get().(*[]byte)
	defer spareJSON.Put(spare)
	json, form, fault, err := t.client.AppendJSON(ctx, (*spare)[:0], registryValueOf(r))
	*spare = json
	switch {
	case err != nil:
		return err
	case fault != nil:
		addHeaders(r, []kafka.Header{{Key: untranslatableHeader, Value: faultHeaderOf(fault).Value}})
	case form == registry.Protobuf:
		r.Value = bytes.Clone(json)
		addHeaders(r, fromProtobuf)
	case form != registry.Unchanged:
		r.Value = bytes.Clone(json)
		addHeaders(r, fromOther)
	}
	return nil
}

// RegistryPatience is how long a command or a replay waits for a registry that is away.
const RegistryPatience = 30 * time.Second

// Await is Translate for a caller that has nothing else to do meanwhile. It translates a copy, in r,
// because the memory of a fetch would keep all the translations of its records alive.
func (t *Translator) Await(ctx context.Context, fetched, r *kafka.Record) error {
	*r = *fetched
	err := t.Translate(ctx, r)
	if err == nil {
		return nil
	}
	const pause = 500 * time.Millisecond
	for began := time.Now(); err != nil && clock.Sleep(ctx, pause); {
		if time.Since(began) > RegistryPatience {
			return fmt.Errorf("gave up after %s: %w", RegistryPatience, err)
		}
		err = t.Translate(ctx, r)
	}
	return err
}

func registryValueOf(r *kafka.Record) registry.Value {
	header := lastHeader(r, registry.SchemaIDHeader)
	return registry.Value{Bytes: r.Value, SchemaIDHeader: header, Timestamp: r.Timestamp}
}

// addHeaders never writes to the memory of the record's own headers, which other records may share.
func addHeaders(r *kafka.Record, more []kafka.Header) {
	if len(r.Headers) == 0 {
		r.Headers = more
		return
	}
	r.Headers = slices.Concat(r.Headers, more)
}

func isTranslated(r *kafka.Record) bool {
	if len(r.Headers) == 0 {
		return false
	}
	last := r.Headers[len(r.Headers)-1].Key
	return last == translatedHeader || last == untranslatableHeader
}

// translationFault returns why a record could not be translated, or nil.
func translationFault(r *kafka.Record) *ledger.Fault {
	if text := lastHeader(r, untranslatableHeader); text != nil {
		reason, detail, _ := strings.Cut(string(text), ":")
		return &ledger.Fault{Reason: knownReason(ledger.Reason(reason)), Detail: detail}
	}
	return nil
}

// LacksSchema reports whether a record's fault may be only that this process does not have its schema.
// Another process may have had it, and counted the record.
func LacksSchema(r *kafka.Record, fault *ledger.Fault) bool {
	wasRead := isTranslated(r) && translationFault(r) == nil
	mayBeOfSchema := fault.Reason == ledger.UnknownSchema || fault.Reason == ledger.Malformed
	return mayBeOfSchema && !wasRead && registry.IsFramed(registryValueOf(r))
}
