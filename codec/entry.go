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
	o = o.fields(&e.Event, ledger.Fields)
	o = o.sharedTime(`,"acceptedAt":`, e.AcceptedAt)
	o = o.number(`,"source":{"partition":`, int64(e.Source.Partition))
	o = o.number(`,"offset":`, e.Source.Offset)
	o = append(o, '}')
	o = o.optional(`,"reason":`, string(e.Reason))
	o = o.optional(`,"replayId":`, e.ReplayID)
	return append(o, '}')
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
		var text []byte
		text, err = j.StrBytes()
		r.texts.add(f.Text(event), text)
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
