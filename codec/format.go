package codec

import (
	"slices"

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
	exact := Raw{values: slices.Clone(raw.values), given: raw.given, standIns: raw.standIns}
	e := new(ledger.Event)
	if d.format1.build(e, &exact) != nil {
		return
	}
	raw.byFormat1 = e
	raw.respelled = slices.DeleteFunc(raw.respelled, func(s respelled) bool { return s.field.Declared().Required })
}
