package codec

import (
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

var fieldsButDelta = ledger.FieldsExcept(ledger.FieldDeltaQuantity)

// AppendAllFields is AppendEvent for an event that no Decoder has checked. It also
// writes the fields of a second operation, so that a Decoder refuses them.
func AppendAllFields(dst []byte, e *ledger.Event) []byte {
	fields := ledger.Fields
	if e.DeltaQuantity == 0 && ledger.OperationOf(e) != ledger.Adjust {
		fields = fieldsButDelta
	}
	o := object(dst).fields(e, fields)
	o[len(dst)] = '{' // in place of the first field's comma
	return append(o, '}')
}

// Reread returns events that a program has made as the flow will read them, and calls
// bad for each that it will not read in full.
func (d *Decoder) Reread(events []ledger.Event, bad func(index int, fault *Fault)) []ledger.Event {
	read := make([]ledger.Event, len(events))
	var encoded []byte
	for i := range events {
		encoded = AppendAllFields(encoded[:0], &events[i])
		fault := d.DecodeInto(&read[i], encoded, Headers{Plain: true})
		isTooNew := func(f *ledger.Field) bool { return f.Since > d.rules.Format && f.IsSet(&events[i]) }
		if tooNew := slices.IndexFunc(ledger.Fields, isTooNew); tooNew >= 0 {
			fault = NeedsUpgrade(Field(tooNew))
		}
		if fault != nil {
			bad(i, fault)
		}
	}
	return read
}
