package codec

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// AppendEvent appends an event in the plain form.
func AppendEvent(dst []byte, e *ledger.Event) []byte {
	o := object(dst).fields(e, ledger.OperationOf(e).Fields())
	o[len(dst)] = '{' // in place of the first field's comma
	return append(o, '}')
}

// fields appends those of the given fields that the event has, each after a comma.
func (o object) fields(e *ledger.Event, fields []*ledger.Field) object {
	for _, f := range fields {
		switch {
		case f.Text != nil:
			o = o.optional(memberNames[f.Tag], *f.Text(e))
		case f.Time != nil:
			o = o.time(memberNames[f.Tag], *f.Time(e))
		case f.IsSet(e):
			o = o.number(memberNames[f.Tag], f.GetNumber(e))
		}
	}
	return o
}

// memberNames holds what is written in front of each field's value, by its tag.
var memberNames = func() (names [256]string) {
	for _, f := range ledger.Fields {
		names[f.Tag] = `,"` + f.Name + `":`
	}
	return names
}()

// AppendEntry appends a changelog record's value.
func AppendEntry(dst []byte, e *ledger.Entry) []byte {
	o := object(dst).number(`{"v":`, int64(e.V))
	o = o.text(`,"kind":`, string(e.Kind))
	o = o.optional(`,"operation":`, e.Operation)
	o = o.number(`,"seq":`, e.Seq)
	o = o.number(`,"quantity":`, e.Quantity)
	if e.Operation != "" || e.Held != 0 { // the entries of format 1 stay as they were
		o = o.number(`,"held":`, e.Held)
	}
	o = o.fields(&e.Event, e.Fields())
	o = o.effects(e)
	o = o.sharedTime(`,"acceptedAt":`, e.AcceptedAt)
	o = o.number(`,"source":{"partition":`, int64(e.Source.Partition))
	o = o.number(`,"offset":`, e.Source.Offset)
	o = append(o, '}')
	o = o.optional(`,"reason":`, string(e.Reason))
	o = o.optional(`,"replayId":`, e.ReplayID)
	return append(o, '}')
}

func (o object) effects(e *ledger.Entry) object {
	o = o.optional(`,"orderId":`, e.OrderID)
	o = o.optionalNumber(`,"toDeltaQuantity":`, e.ToDeltaQuantity)
	o = o.optionalNumber(`,"requestedQuantity":`, e.RequestedQuantity)
	if !e.RequestedTime.IsZero() {
		o = o.time(`,"requestedTime":`, e.RequestedTime)
	}
	o = o.optional(`,"holdId":`, e.HoldID)
	o = o.optionalNumber(`,"heldDelta":`, e.HeldDelta)
	if !e.ExpiresAt.IsZero() {
		o = o.time(`,"expiresAt":`, e.ExpiresAt)
	}
	return o
}

func (o object) optionalNumber(name string, n int64) object {
	if n == 0 {
		return o
	}
	return o.number(name, n)
}

// DecodeEntry reads a changelog record's value into e. It fails at a version
// or kind that this release does not know.
func DecodeEntry(value []byte, e *ledger.Entry) error {
	*e = ledger.Entry{}
	r := entryReaders.Get().(*entryReader)
	defer entryReaders.Put(r)
	r.entry, r.hasQuantity, r.hasDelta = e, false, false
	j := &r.json
	j.ResetBytes(value)
	err := j.ObjBytes(r.member)
	r.texts.flush()
	complete := r.hasQuantity && r.hasDelta && e.V != 0 && e.Seq > 0 && e.SellerID != "" && e.SKU != ""
	switch {
	case e.V != ledger.EntryVersion && e.V != 0:
		return fmt.Errorf("the entry has format version %d, and this release reads %d", e.V, ledger.EntryVersion)
	case len(value) == 0:
		return errors.New("the record has no value")
	case err != nil:
		return fmt.Errorf("the entry is not valid JSON: %.200s", err.Error())
	case !complete || e.AcceptedAt.IsZero() || !atEnd(j):
		return errors.New("the entry lacks one of v, seq, quantity, sellerId, sku, deltaQuantity and acceptedAt")
	case e.Kind != ledger.Applied && e.Kind != ledger.Refused && e.Kind != ledger.Correction:
		return fmt.Errorf("the entry has kind %.40q, which this release does not know", e.Kind)
	case e.Kind != ledger.Correction && (e.EventID == "" || e.EventTime.IsZero()):
		return errors.New("the entry lacks its eventId or eventTime")
	}
	return nil
}

var entryReaders = sync.Pool{New: func() any { return new(entryReader) }}

type entryReader struct {
	json  jx.Decoder
	entry *ledger.Entry
	texts texts
	// Zero is a valid quantity, so a missing one has to be noted.
	hasQuantity, hasDelta bool
	// lastAccepted spares parsing the acceptance time that a whole batch shares.
	lastAccepted stamp
}

func (r *entryReader) member(j *jx.Decoder, name []byte) (err error) {
	switch e := r.entry; string(name) {
	case "v":
		e.V, err = j.Int()
	case "kind":
		e.Kind, err = readWord(j, ledger.Applied)
	case "operation":
		e.Operation, err = readWord(j, ledger.Operations[0].Name)
	case "seq":
		e.Seq, err = j.Int64()
	case "quantity":
		e.Quantity, err = j.Int64()
		r.hasQuantity = true
	case "held":
		e.Held, err = j.Int64()
	case "orderId":
		err = r.text(j, &e.OrderID)
	case "toDeltaQuantity":
		e.ToDeltaQuantity, err = j.Int64()
	case "requestedQuantity":
		e.RequestedQuantity, err = j.Int64()
	case "requestedTime":
		e.RequestedTime, err = readTime(j)
	case "holdId":
		err = r.text(j, &e.HoldID)
	case "heldDelta":
		e.HeldDelta, err = j.Int64()
	case "expiresAt":
		e.ExpiresAt, err = readTime(j)
	case "acceptedAt":
		e.AcceptedAt, err = r.readAccepted(j)
	case "source":
		e.Source, err = readSource(j)
	case "reason":
		e.Reason, err = readWord(j, ledger.BelowMinimum)
	case "replayId":
		e.ReplayID, err = j.Str()
	default:
		for _, f := range ledger.Fields {
			if f.Name == string(name) {
				return r.field(j, f)
			}
		}
		err = j.Skip()
	}
	return err
}

func (r *entryReader) field(j *jx.Decoder, f *ledger.Field) (err error) {
	switch event := &r.entry.Event; {
	case f.Text != nil:
		err = r.text(j, f.Text(event))
	case f.Time != nil:
		*f.Time(event), err = readTime(j)
	default:
		var n int64
		n, err = j.Int64()
		f.SetNumber(event, n)
		r.hasDelta = r.hasDelta || f == ledger.FieldDeltaQuantity
	}
	return err
}

// text reads a string, which reaches its target when the texts are flushed.
func (r *entryReader) text(j *jx.Decoder, target *string) error {
	text, err := j.StrBytes()
	r.texts.add(target, text)
	return err
}

func (r *entryReader) readAccepted(j *jx.Decoder) (time.Time, error) {
	text, err := j.StrBytes()
	last := &r.lastAccepted
	if err != nil || bytes.Equal(text, last.json) {
		return last.at, err
	}
	var t time.Time
	if err := t.UnmarshalText(text); err != nil {
		return t, err
	}
	last.at, last.json = t, append(last.json[:0], text...)
	return t, nil
}

// readWord reads a string, with no allocation if it is the usual one.
func readWord[Word ~string](j *jx.Decoder, usual Word) (Word, error) {
	word, err := j.StrBytes()
	if string(word) == string(usual) {
		return usual, err
	}
	return Word(word), err
}

func readTime(j *jx.Decoder) (t time.Time, err error) {
	text, err := j.StrBytes()
	if err == nil {
		err = t.UnmarshalText(text)
	}
	return t, err
}

func readSource(j *jx.Decoder) (s ledger.Source, err error) {
	err = j.ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "partition":
			s.Partition, err = j.Int32()
		case "offset":
			s.Offset, err = j.Int64()
		default:
			err = j.Skip()
		}
		return err
	})
	return s, err
}
