package codec

import (
	"slices"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// NeedsUpgrade is the fault of a field that is given to a flow whose format is too old for it.
func NeedsUpgrade(f Field) *Fault {
	const detail = "%s needs a flow of format %d: run `stockledger upgrade`"
	return ledger.Faultf(ledger.Invalid, detail, f, f.Declared().Since)
}

// TooNew returns the field of this name, in any spelling, if only a later format reads it.
func (d *Decoder) TooNew(name string) (f Field, isTooNew bool) {
	f, isTooNew = d.tooNew[foldName(name)]
	return f, isTooNew
}

// tooNewOperation returns the fault of a record that asks for an operation of a later format, or nil.
func (r *Raw) tooNewOperation() *Fault {
	for _, f := range r.TooNew {
		if f.Operation() != nil {
			return NeedsUpgrade(f)
		}
	}
	return nil
}

// keepFormat1Identity sees to it that an event which format 1 can read has the
// same key, id and time after an upgrade. Otherwise a repeat could count again.
func (d *Decoder) keepFormat1Identity(raw *Raw) {
	if raw.change != nil && raw.change.op == deleteOp { // format 1 never read its row
		return
	}
	e := raw.asWritten
	if e != nil {
		raw.setIdentity(e)
	} else {
		e = new(ledger.Event)
		exact := Raw{values: slices.Clone(raw.values), given: raw.given, ofRecord: raw.ofRecord}
		if d.format1.build(e, &exact) != nil {
			return
		}
	}
	raw.byFormat1 = e
	raw.respelled = slices.DeleteFunc(raw.respelled, func(s fieldValue) bool { return s.field.Declared().Required })
}

func (r *Raw) setIdentity(e *ledger.Event) {
	for _, f := range []Field{EventID, SellerID, SKU, reference} {
		if text := *f.Declared().Text(e); text != "" {
			r.Set(f, Text(text))
		}
	}
	r.Set(EventTime, Text(e.EventTime.Format(time.RFC3339Nano)))
}

// readAsWritten returns the event that a decoder of format 1 reads in a value, with no derived id, or nil.
func (d *Decoder) readAsWritten(value []byte, h *Headers) *ledger.Event {
	raw, e := NewRaw(), new(ledger.Event)
	if d.HasEach() || d.extract(raw, new(opened), value, h) != nil || d.Build(e, raw) != nil {
		return nil
	}
	return e
}
