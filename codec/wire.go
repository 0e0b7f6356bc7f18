package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// Headers is what a record's Kafka headers say about its value.
type Headers struct {
	// ID, Time and Source are a binary CloudEvent's ce_id, ce_time and ce_source.
	ID, Time, Source []byte
	// Plain marks an event that stockledger itself wrote, which is read
	// without the flow's mapping.
	Plain bool
}

// maxEnvelopes is more than any chain of real producers puts around an event.
const maxEnvelopes = 6

func malformed(detail string) *Fault { return &Fault{Reason: ledger.Malformed, Detail: detail} }

// Extract opens the envelopes around value and puts the event's fields in raw,
// which may then point into value.
func (d *Decoder) Extract(raw *Raw, value []byte, h Headers) *Fault {
	if len(value) > ledger.MaxEventBytes {
		// A reader may have cut the value short, so its length says no more than this.
		return ledger.Faultf(ledger.TooLarge, "the value is over the limit of %d bytes", ledger.MaxEventBytes)
	}
	attributes := h.standIns()
	framed := false
	for range maxEnvelopes {
		if rest, found := cutRegistryHeader(value); found {
			value, framed = rest, true
		}
		value = bytes.TrimPrefix(value, byteOrderMark)
		raw.Reset()
		var env envelope
		if fault := d.open(value, raw, &env); fault != nil {
			return explain(fault, value, framed)
		}
		inner, isEnvelope := env.inner()
		if !isEnvelope || d.holdsEvent(raw) {
			raw.standIns = attributes
			return nil
		}
		if env.cloudEvent {
			attributes = env.standIns
		}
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
	if raw.values[SellerID].written() || raw.values[SKU].written() {
		return true
	}
	for _, operation := range d.operations {
		wasRead := !d.rules.Upgraded || !operation.field.isNew()
		if wasRead && raw.values[operation.field].written() {
			return true
		}
	}
	// An outbox row often has a seller_id beside its payload, but no quantity. In
	// an upgraded flow, format 1 has opened such envelopes whatever they had.
	asksForOperation := func(s respelled) bool { return s.field.Operation() != nil }
	return !d.rules.Upgraded && slices.ContainsFunc(raw.respelled, asksForOperation)
}

// An envelope is what a JSON value holds besides an event's fields.
type envelope struct {
	standIns
	cloudEvent                  bool
	text, payload, data, data64 Value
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
func (d *Decoder) open(value []byte, raw *Raw, env *envelope) *Fault {
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	var err error
	switch j.Next() {
	case jx.Object:
		err = d.readObject(j, raw, env)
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
func (d *Decoder) readObject(j *jx.Decoder, raw *Raw, env *envelope) error {
	return j.ObjBytes(func(j *jx.Decoder, name []byte) error {
		v, err := readValue(j)
		if err != nil {
			return err
		}
		env.note(name, v)
		if p := findPath(d.paths, name); p != nil {
			return p.take(v, raw)
		}
		folded := appendFolded(make([]byte, 0, 64), name)
		if f, ours := d.spellings[string(folded)]; ours {
			raw.respelled = append(raw.respelled, respelled{field: f, value: v})
		}
		if f, ours := d.tooNew[string(folded)]; ours && !v.Missing() {
			raw.TooNew = append(raw.TooNew, f)
		}
		return nil
	})
}

func findPath(paths []path, name []byte) *path {
	for i := range paths {
		if paths[i].name == string(name) {
			return &paths[i]
		}
	}
	return nil
}

// take gives a value to the fields at this step, and looks in it for the next steps.
func (p *path) take(v Value, raw *Raw) error {
	for _, f := range p.fields {
		switch {
		case !raw.values[f].written() || bytes.Equal(raw.values[f].Bytes, v.Bytes):
			raw.Set(f, v)
		case f.isNew(): // Build finds this fault, once it knows what format 1 makes of the record
			raw.respelled = append(raw.respelled, respelled{field: f, value: v})
		default:
			return givenTwice(f)
		}
	}
	if len(p.next) == 0 || v.Type != jx.Object {
		return nil
	}
	return jx.DecodeBytes(v.Bytes).ObjBytes(func(j *jx.Decoder, name []byte) error {
		inner, err := readValue(j)
		if next := findPath(p.next, name); next != nil && err == nil {
			return next.take(inner, raw)
		}
		return err
	})
}

func (e *envelope) note(key []byte, v Value) {
	switch string(key) {
	case "specversion":
		e.cloudEvent = true
	case "id":
		e.id = v
	case "time":
		e.time = v
	case "source":
		e.source = v
	case "payload":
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
		return malformed("the record has no value")
	case framed:
		return malformed("the value has a schema registry header and is not JSON: " +
			"it is probably Avro or Protobuf, and only JSON is read")
	case bytes.HasPrefix(value, []byte("Obj\x01")) || bytes.HasPrefix(value, []byte{0xc3, 0x01}):
		return malformed("the value is Avro, and only JSON is read")
	case !utf8.Valid(value) || bytes.ContainsFunc(value[:min(len(value), 8)], isControl):
		return malformed("the value is binary: it is probably Protobuf or Avro, and only JSON is read")
	}
	return fault
}

func isControl(r rune) bool { return r < ' ' }
