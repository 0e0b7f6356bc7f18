package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/logical"
	"github.com/stockledger/stockledger/ledger"
)

// Headers is what a record says about its value, besides that value.
type Headers struct {
	// ID, Time and Source are a binary CloudEvent's ce_id, ce_time and ce_source.
	ID, Time, Source []byte
	// OutboxID is the header "id", in which Debezium's outbox has the id of its row.
	OutboxID []byte
	// Named, if set, returns any header, or nil. Mapping.Where looks at them.
	Named func(name string) []byte
	// Offset is the record's place in its partition or its file.
	Offset int64
	// Plain marks an event that stockledger itself wrote, which is read
	// without the flow's mapping.
	Plain bool
	// Translated says that the value was made into JSON by its schema, and IsProtobuf that this was Protobuf's.
	Translated, IsProtobuf bool
}

// maxBytes is the limit of the record's value. One that was translated has been held to the usual one.
func (h *Headers) maxBytes() int {
	if h.Translated {
		return logical.MaxJSONBytes
	}
	return ledger.MaxEventBytes
}

// maxEnvelopes is more than any chain of real producers puts around an event.
const maxEnvelopes = 6

func malformed(detail string) *Fault { return &Fault{Reason: ledger.Malformed, Detail: detail} }

// Unfold opens the envelopes around value, and then puts the fields of each of its events in raw, which
// may then point into value. For each it yields nil, a fault or Ignored. It yields at least once.
func (d *Decoder) Unfold(raw *Raw, value []byte, h Headers) iter.Seq[*Fault] {
	return func(yield func(*Fault) bool) { d.unfold(raw, value, &h, yield) }
}

func (d *Decoder) unfold(raw *Raw, value []byte, h *Headers, yield func(*Fault) bool) {
	var record opened
	if fault := d.extract(raw, &record, value, h); fault != nil {
		yield(fault)
		return
	}
	if record.isTyped && d.rules.Upgraded {
		raw.asWritten = d.format1.readAsWritten(value, h)
	}
	if record.mayBeChange && d.rules.Format.ReadsSchemas() {
		if c := d.changeOf(raw); c != nil {
			d.unfoldChange(raw, &record, c, yield)
			return
		}
	}
	d.unfoldElements(raw, yield)
}

// opened is what extract has found out about the innermost object of a record.
type opened struct {
	// paths are those by which it was read.
	paths []path
	// isTyped says that a Kafka Connect schema has changed how some value is written.
	isTyped     bool
	mayBeChange bool
}

// extract opens the envelopes around value, and gives raw what the innermost object has.
func (d *Decoder) extract(raw *Raw, record *opened, value []byte, h *Headers) *Fault {
	raw.Reset()
	switch {
	case len(value) > h.maxBytes():
		// A reader may have cut the value short, so its length says no more than this.
		return ledger.Faultf(ledger.TooLarge, "the value is over the limit of %d bytes", ledger.MaxEventBytes)
	case len(value) == 0 && d.readsChanges: // a tombstone, which follows its delete
		return Ignored
	case len(d.conditions) > 0 && h.Named != nil:
		d.readHeaderConditions(raw, h.Named)
		d.leaveEnvelope(raw)
	}
	raw.offset, raw.isProtobuf, raw.hasSchema = h.Offset, h.IsProtobuf, h.Translated
	attributes := d.standInsOf(h)
	framed := false
	record.paths = d.paths
	for range maxEnvelopes {
		if rest, found := cutRegistryHeader(value); found {
			value, framed = rest, true
		}
		value = bytes.TrimPrefix(value, byteOrderMark)
		var env envelope
		if fault := d.open(value, record.paths, raw, &env); fault != nil {
			return explain(fault, value, framed)
		}
		inner, isEnvelope := env.inner()
		isConnects := env.isConnects() && d.rules.Format.ReadsSchemas()
		if !isEnvelope || !isConnects && d.holdsEvent(raw) {
			raw.standIns = attributes
			raw.object, record.mayBeChange = value, env.mayBeChange
			d.takeOuterConditions(raw)
			return nil
		}
		if isConnects {
			var fault *Fault
			inner, fault = d.enterPayload(raw, record, &env)
			if fault != nil {
				return fault
			}
		}
		if env.cloudEvent {
			attributes = env.standIns
		}
		d.leaveEnvelope(raw)
		value = inner
	}
	return malformed("the event is inside too many envelopes")
}

var byteOrderMark = []byte("\ufeff")

// cutRegistryHeader takes off a schema registry's magic byte and schema id.
func cutRegistryHeader(value []byte) (rest []byte, found bool) {
	if len(value) > 5 && value[0] == 0 {
		return value[5:], true
	}
	return value, false
}

// holdsEvent reports whether an object that could be an envelope is itself the event.
func (d *Decoder) holdsEvent(raw *Raw) bool {
	hasList := d.HasEach() && raw.operand(d.list).written()
	if hasList || d.hasSourceOf(raw, SellerID) || d.hasSourceOf(raw, SKU) {
		return true
	}
	for _, operation := range d.operations {
		wasRead := !d.rules.Upgraded || !operation.field.isNew()
		if wasRead && d.hasSourceOf(raw, operation.field) {
			return true
		}
	}
	// An outbox row often has a seller_id beside its payload, but no quantity. In
	// an upgraded flow, format 1 has opened such envelopes whatever they had.
	asksForOperation := func(s fieldValue) bool { return s.field.Operation() != nil }
	return !d.rules.Upgraded && slices.ContainsFunc(raw.respelled, asksForOperation)
}

// An envelope is what a JSON value holds besides an event's fields.
type envelope struct {
	standIns
	cloudEvent                  bool
	text, payload, data, data64 Value
	schema                      Value
	members                     int
	mayBeChange                 bool
}

// inner returns the wrapped value, if there is one.
func (e *envelope) inner() ([]byte, bool) {
	switch {
	case e.text.written():
		return e.text.Bytes, true
	case e.cloudEvent && e.data.written():
		return e.data.Bytes, true
	case e.cloudEvent && e.data64.written():
		data, err := base64.StdEncoding.AppendDecode(nil, e.data64.Bytes)
		if err != nil {
			return e.data64.Bytes, true
		}
		return data, true
	}
	return e.payload.Bytes, e.payload.written()
}

// open reads one JSON value: an object's fields, or the text of a string.
func (d *Decoder) open(value []byte, paths []path, raw *Raw, env *envelope) *Fault {
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	var err error
	switch j.Next() {
	case jx.Object:
		err = d.readObject(j, paths, raw, env)
	case jx.String:
		env.text, err = readValue(j)
	case jx.Array:
		return malformed("the value is a JSON array: send one event in each record")
	default:
		return malformed("the value is not a JSON object")
	}
	if err != nil {
		if fault, ok := errors.AsType[*Fault](err); ok {
			return fault
		}
		return malformed(fmt.Sprintf("the value is not valid JSON: %.120s", err))
	}
	if !atEnd(j) {
		return malformed("the value goes on after its JSON: send one event in each record")
	}
	return nil
}

// readObject reads the outermost object, which may be an event or an envelope.
func (d *Decoder) readObject(j *jx.Decoder, paths []path, raw *Raw, env *envelope) error {
	return j.ObjBytes(func(j *jx.Decoder, name []byte) error {
		v, err := readValue(j)
		if err != nil {
			return err
		}
		env.note(name, v)
		if fault := d.takeMember(paths, name, v, raw); fault != nil {
			return fault
		}
		return nil
	})
}

func (e *envelope) note(key []byte, v Value) {
	e.members++
	switch string(key) {
	case "op", "__op", "__deleted":
		e.mayBeChange = true
	case "schema":
		e.schema = v
	case "specversion":
		e.cloudEvent = true
	case "id":
		e.id = v
	case "time":
		e.time = v
	case "source":
		e.source = v
	case payloadName:
		e.payload = v
	case "data":
		e.data = v
	case "data_base64":
		e.data64 = v
	}
}

// explain names the likely format of a value that is not JSON.
func explain(fault *Fault, value []byte, framed bool) *Fault {
	switch {
	case fault.Reason != ledger.Malformed || bytes.HasPrefix(value, []byte("{")) && utf8.Valid(value):
		return fault
	case len(value) == 0:
		return malformed("the record has no value. A change stream's tombstones are ignored if the mapping " +
			"reads after.COLUMN; in one that is flattened, have the transform drop them")
	case framed:
		return malformed("the value has a schema registry header and is not JSON: it is probably Avro or Protobuf, " +
			"which are read only with --schema-registry, in a flow of format 2")
	case bytes.HasPrefix(value, []byte("Obj\x01")) || bytes.HasPrefix(value, []byte{0xc3, 0x01}):
		return malformed("the value is Avro, which is read only with a schema registry's id")
	case !utf8.Valid(value) || bytes.ContainsFunc(value[:min(len(value), 8)], isControl):
		return malformed("the value is binary: it is probably Protobuf or Avro, " +
			"which are read only with a schema registry's id")
	}
	return fault
}

func isControl(r rune) bool { return r < ' ' }
