package codec

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A rawOrder holds an order's fields before they are checked.
type rawOrder struct {
	orderID, eventTime, action, holdSeconds, schemaVersion Value

	lines    []rawLine
	hasLines bool
	// hasEventField says that the object has a SKU or asks for an operation, as only an event does.
	hasEventField bool
	// fault is the first one in the object's shape.
	fault *Fault
}

type rawLine struct{ sellerID, sku, locationID, quantity Value }

// eventOnlyFields has the folded names of the fields that make an object an event.
var eventOnlyFields = func() map[string]bool {
	names := map[string]bool{ledger.FieldSKU.Name: true}
	for _, operation := range ledger.Operations {
		names[string(appendFolded(nil, []byte(operation.Field.Name)))] = true
	}
	return names
}()

func (raw *rawOrder) isOrder() bool {
	return (raw.orderID.written() || raw.hasLines) && !raw.hasEventField
}

// dropUnsetZeros is for Protobuf. None of these fields can be zero.
func (raw *rawOrder) dropUnsetZeros() {
	for _, v := range []*Value{&raw.orderID, &raw.eventTime, &raw.holdSeconds, &raw.schemaVersion} {
		if isUnsetZero(*v) {
			*v = Value{}
		}
	}
}

// actionOfSymbol reads an enum's symbol, such as CONFIRM, ACTION_CONFIRM or ACTION_UNSPECIFIED.
func actionOfSymbol(symbol Value) Value {
	action := strings.ToLower(string(symbol.withoutMembers()))
	action = strings.TrimPrefix(strings.TrimPrefix(action, "order_"), "action_")
	if symbol.Missing() || action == "unspecified" {
		return Value{}
	}
	return Text(action)
}

// unwrap reads the innermost object, through the envelopes that an event can have.
func (raw *rawOrder) unwrap(value []byte, h Headers) error {
	standInTime := Value{Type: jx.String, Bytes: h.Time}
	for range maxEnvelopes {
		value, _ = cutRegistryHeader(value)
		var env envelope
		if err := raw.read(bytes.TrimPrefix(value, byteOrderMark), &env); err != nil {
			return err
		}
		inner, isEnvelope := env.inner()
		if !isEnvelope || raw.hasLines || raw.hasEventField {
			if raw.eventTime.Missing() {
				raw.eventTime = standInTime
			}
			return nil
		}
		if env.isConnects() {
			var fault *Fault
			inner, _, fault = env.typedPayload()
			if fault != nil {
				return fault
			}
		}
		if env.cloudEvent {
			standInTime = env.time
		}
		value = inner
	}
	return errors.New("there are too many envelopes")
}

func (raw *rawOrder) read(value []byte, env *envelope) (err error) {
	*raw = rawOrder{}
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	if j.Next() == jx.String {
		env.text, err = readValue(j)
	} else {
		err = j.ObjBytes(func(j *jx.Decoder, name []byte) error { return raw.readMember(j, name, env) })
	}
	if err == nil && !atEnd(j) {
		return errors.New("it goes on after its JSON")
	}
	return err
}

func (raw *rawOrder) readMember(j *jx.Decoder, name []byte, env *envelope) error {
	folded := appendFolded(make([]byte, 0, 64), name)
	if string(folded) == "lines" && j.Next() != jx.Null {
		return raw.readLines(j)
	}
	v, err := readValue(j)
	switch string(folded) {
	case "orderid":
		raw.set("orderId", &raw.orderID, v)
	case "eventtime":
		raw.set("eventTime", &raw.eventTime, v)
	case "action":
		raw.set("action", &raw.action, v)
	case "holdseconds":
		raw.set("holdSeconds", &raw.holdSeconds, v)
	case "confirmquantity":
		if !v.Missing() {
			raw.fail(ledger.Faultf(ledger.Invalid, "confirmQuantity does not go with an order, which is taken whole"))
		}
	case "schemaversion":
		raw.set("schemaVersion", &raw.schemaVersion, v)
	default:
		env.note(name, v)
		raw.hasEventField = raw.hasEventField || !v.Missing() && eventOnlyFields[string(folded)]
	}
	return err
}

func (raw *rawOrder) fail(fault *Fault) { raw.fault = cmp.Or(raw.fault, fault) }

func (raw *rawOrder) set(name string, field *Value, v Value) {
	switch {
	case field.Missing():
		*field = v
	case !v.Missing() && !bytes.Equal(field.Bytes, v.Bytes):
		raw.fail(ledger.Faultf(ledger.Invalid, "%s is given twice, with different values", name))
	}
}

func (raw *rawOrder) readLines(j *jx.Decoder) error {
	if raw.hasLines {
		raw.fail(ledger.Faultf(ledger.Invalid, "lines is given twice"))
	}
	raw.hasLines = true
	if j.Next() != jx.Array {
		raw.fail(ledger.Faultf(ledger.Invalid, "lines is not an array"))
		return j.Skip()
	}
	const usualLines = 4
	raw.lines = make([]rawLine, 0, usualLines)
	return j.Arr(func(j *jx.Decoder) error {
		switch {
		case len(raw.lines) == ledger.MaxOrderLines:
			raw.fail(tooManyLines())
		case j.Next() != jx.Object:
			raw.fail(ledger.Faultf(ledger.Invalid, "line %d is not an object", len(raw.lines)+1))
		default:
			raw.lines = append(raw.lines, rawLine{})
			return j.ObjBytes(raw.readLineMember)
		}
		return j.Skip()
	})
}

func (raw *rawOrder) readLineMember(j *jx.Decoder, name []byte) error {
	line := &raw.lines[len(raw.lines)-1]
	folded := appendFolded(make([]byte, 0, 64), name)
	v, err := readValue(j)
	switch string(folded) {
	case "sellerid":
		raw.set("a line's sellerId", &line.sellerID, v)
	case "sku":
		raw.set("a line's sku", &line.sku, v)
	case "locationid":
		raw.set("a line's locationId", &line.locationID, v)
	case "quantity":
		raw.set("a line's quantity", &line.quantity, v)
	}
	return err
}
