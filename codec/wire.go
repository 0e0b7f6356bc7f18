package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// Headers is what a record's Kafka headers say about its value.
type Headers struct {
	// ID and Time are a binary CloudEvent's ce_id and ce_time.
	ID, Time []byte
	// Plain marks an event that stockledger itself wrote, which is read
	// without the flow's mapping.
	Plain bool
}

// maxEnvelopes is more than any chain of real producers puts around an event.
const maxEnvelopes = 6

func malformed(detail string) *Fault { return &Fault{ledger.Malformed, detail} }

// Extract opens the envelopes around value and puts the event's fields in raw,
// which may then point into value.
func (d *Decoder) Extract(raw *Raw, value []byte, h Headers) *Fault {
	if len(value) > ledger.MaxEventBytes {
		return &Fault{ledger.TooLarge, fmt.Sprintf("the value has %d bytes; the limit is %d", len(value), ledger.MaxEventBytes)}
	}
	id, at := Value{jx.String, h.ID}, Value{jx.String, h.Time}
	framed := false
	for range maxEnvelopes {
		if len(value) > 5 && value[0] == 0 { // a schema registry's magic byte and schema id
			value, framed = value[5:], true
		}
		value = bytes.TrimPrefix(value, []byte("\ufeff"))
		*raw = Raw{}
		var env envelope
		if fault := d.open(value, raw, &env); fault != nil {
			return explain(fault, value, framed)
		}
		inner, isEnvelope := env.inner(raw)
		if !isEnvelope {
			if raw[EventID].Missing() {
				raw[EventID] = id
			}
			if raw[EventTime].Missing() {
				raw[EventTime] = at
			}
			return nil
		}
		if env.cloudEvent {
			id, at = env.id, env.time
		}
		value = inner
	}
	return malformed("the event is inside too many envelopes")
}

// An envelope is what a JSON value holds besides an event's fields.
type envelope struct {
	cloudEvent                  bool
	id, time                    Value
	text, payload, data, data64 Value
}

// inner returns the wrapped value, unless this level is itself the event.
func (e *envelope) inner(raw *Raw) ([]byte, bool) {
	switch {
	case raw[SellerID].Type != jx.Invalid || raw[SKU].Type != jx.Invalid || raw[DeltaQuantity].Type != jx.Invalid:
		return nil, false
	case e.text.Type != jx.Invalid:
		return e.text.Bytes, true
	case e.cloudEvent && e.data.Type != jx.Invalid:
		return e.data.Bytes, true
	case e.cloudEvent && e.data64.Type != jx.Invalid:
		data, err := base64.StdEncoding.AppendDecode(nil, e.data64.Bytes)
		if err != nil {
			return e.data64.Bytes, true
		}
		return data, true
	}
	return e.payload.Bytes, e.payload.Type != jx.Invalid
}

// open reads one JSON value: an object's fields, or the text of a string.
func (d *Decoder) open(value []byte, raw *Raw, env *envelope) *Fault {
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	var err error
	switch j.Next() {
	case jx.Object:
		err = walk(j, d.paths, raw, env)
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

func walk(j *jx.Decoder, paths []path, raw *Raw, env *envelope) error {
	return j.ObjBytes(func(j *jx.Decoder, key []byte) error {
		v, err := readValue(j)
		if err != nil {
			return err
		}
		env.note(key, v)
		for i := range paths {
			if p := &paths[i]; p.name == string(key) {
				return p.take(v, raw)
			}
		}
		return nil
	})
}

func (p *path) take(v Value, raw *Raw) error {
	for _, f := range p.fields {
		if raw[f].Type != jx.Invalid && !bytes.Equal(raw[f].Bytes, v.Bytes) {
			return invalid(f, Value{}, "is given twice, with different values")
		}
		raw[f] = v
	}
	if len(p.next) == 0 || v.Type != jx.Object {
		return nil
	}
	return walk(jx.DecodeBytes(v.Bytes), p.next, raw, new(envelope))
}

func (e *envelope) note(key []byte, v Value) {
	switch string(key) {
	case "specversion":
		e.cloudEvent = true
	case "id":
		e.id = v
	case "time":
		e.time = v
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
		return malformed("the value has a schema registry header and is not JSON: it is probably Avro or Protobuf, and only JSON is read")
	case bytes.HasPrefix(value, []byte("Obj\x01")) || bytes.HasPrefix(value, []byte{0xc3, 0x01}):
		return malformed("the value is Avro, and only JSON is read")
	case !utf8.Valid(value) || bytes.ContainsFunc(value[:min(len(value), 8)], func(r rune) bool { return r < ' ' }):
		return malformed("the value is binary: it is probably Protobuf or Avro, and only JSON is read")
	}
	return fault
}
