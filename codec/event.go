package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A Fault says why a record is not an event.
type Fault = ledger.Fault

func invalid(f Field, v Value, problem string) *Fault {
	if !v.written() {
		return ledger.Faultf(ledger.Invalid, "%s %s", f, problem)
	}
	if why := whyUnreadable(v); why != "" {
		return ledger.Faultf(ledger.Invalid, "%s cannot be read: %.120s", f, why)
	}
	return ledger.Faultf(ledger.Invalid, "%s %.40q %s", f, v.withoutMembers(), problem)
}

// whyUnreadable explains the objects that stand for a schema's values which are neither text nor a number.
func whyUnreadable(v Value) (why string) {
	if v.Type != jx.Object {
		return ""
	}
	eachMember(v.Bytes, func(name string, member Value) {
		switch name {
		case "unreadable":
			why = string(member.withoutMembers())
		case "bytes":
			why = "it is bytes, of no type that the schema names"
		}
	})
	return why
}

func givenTwice(f Field) *Fault { return invalid(f, Value{}, "is given twice, with different values") }

var raws = sync.Pool{New: func() any { return NewRaw() }}

// Decode reads a record's value that holds one event. With a fault, the event still
// holds whichever of its id, seller and SKU could be read.
func (d *Decoder) Decode(value []byte, h Headers) (e ledger.Event, fault *Fault) {
	fault = d.DecodeInto(&e, value, h)
	return e, fault
}

// DecodeInto is Decode for a caller that has the event's memory.
func (d *Decoder) DecodeInto(e *ledger.Event, value []byte, h Headers) (fault *Fault) {
	events := 0
	d.decodeEach(e, value, &h, func(each *Fault) bool {
		fault = each
		events++
		return events == 1
	})
	if events > 1 {
		return ledger.Faultf(ledger.Invalid, "the record holds more than one event")
	}
	return fault
}

// Events reads each of a record's events into e, and yields nil, its fault or Ignored. It yields at least once.
func (d *Decoder) Events(e *ledger.Event, value []byte, h Headers) iter.Seq[*Fault] {
	return func(yield func(*Fault) bool) { d.decodeEach(e, value, &h, yield) }
}

func (d *Decoder) decodeEach(e *ledger.Event, value []byte, h *Headers, yield func(*Fault) bool) {
	if h.Plain {
		d = d.plain
	}
	raw := raws.Get().(*Raw)
	defer raws.Put(raw)
	d.unfold(raw, value, h, func(fault *Fault) bool {
		if fault == nil {
			fault = d.buildWithID(e, raw)
		} else {
			*e = ledger.Event{}
		}
		if fault != nil && fault != Ignored && raw.element > 0 {
			fault.Element = raw.element
			fault.Excerpt, _ = d.writtenFields(raw)
		}
		return yield(fault)
	})
}

func (d *Decoder) buildWithID(e *ledger.Event, raw *Raw) *Fault {
	fault := d.Build(e, raw)
	switch {
	case e.EventID != "" || fault != nil && !fault.ValidInFormat1:
	case raw.element > 0:
		e.EventID = raw.deriveElementID(e)
	default:
		e.EventID = raw.DeriveID(e, 1)
	}
	return fault
}

// Build checks raw fields and makes an event of them. If the mapping derives
// ids, it leaves a missing id empty for the caller to fill with Raw.DeriveID.
func (d *Decoder) Build(e *ledger.Event, raw *Raw) *Fault {
	var fault *Fault
	if raw.change != nil && !raw.hasSchema {
		fault = raw.Rewrite(refuseBareDecimal)
	}
	fault = cmp.Or(fault, d.combineParts(raw))
	isReadOtherwise := len(raw.respelled) > 0 || raw.asWritten != nil
	if isReadOtherwise && d.rules.Upgraded {
		d.keepFormat1Identity(raw)
	}
	fault = cmp.Or(fault, raw.mergeRespelled())
	var unset fieldSet
	if raw.isProtobuf {
		var ambiguous *Fault
		unset, ambiguous = d.takeUnsetZeros(raw)
		fault = cmp.Or(fault, ambiguous)
	}
	if raw.change != nil {
		fault = cmp.Or(fault, d.applyChange(raw))
	}
	fault = cmp.Or(fault, d.build(e, raw))
	if fault == nil && unset != 0 {
		keepUnsetGuards(e, unset)
	}
	if fault == nil && raw.element > 0 && e.EventID != "" {
		fault = d.checkSiblings(raw, e)
	}
	if fault == nil {
		return nil
	}
	if !isReadOtherwise && d.rules.Upgraded { // the fault may be in a field that format 1 does not read
		d.keepFormat1Identity(raw)
	}
	if raw.byFormat1 != nil {
		*e = *raw.byFormat1
		fault.ValidInFormat1 = true
	}
	return d.inElement(raw, fault)
}

func (r *Raw) mergeRespelled() (fault *Fault) {
	for _, s := range r.respelled {
		own := r.values[s.field]
		switch {
		case own.Missing():
			r.Set(s.field, s.value)
		case !s.value.Missing() && !bytes.Equal(own.Bytes, s.value.Bytes):
			fault = givenTwice(s.field)
		}
	}
	return fault
}

// build sets every field that is valid, and returns the first fault.
func (d *Decoder) build(e *ledger.Event, raw *Raw) *Fault {
	d.complete(raw)
	*e = ledger.Event{}
	operation, first := d.operation(raw)
	var pending texts
	for rest := operation.fields & (operation.required | raw.given); rest != 0; {
		f := rest.takeFirst()
		required := operation.required.has(f)
		if fault := d.set(e, f, raw.values[f], required, &pending); first == nil {
			first = fault
		}
	}
	pending.flush()
	if fault := checkVersion(raw.values[SchemaVersion]); fault != nil {
		return fault
	}
	if first == nil && raw.given&operation.foreign != 0 {
		first = d.checkNoForeignOption(operation, raw)
	}
	if first == nil && operation.hasCheck {
		return ledger.Check(e)
	}
	return first
}

// checkNoForeignOption keeps a guard or a destination from being dropped in silence. A
// mapping's constant is meant for the operations that have it.
func (d *Decoder) checkNoForeignOption(operation *operationReader, raw *Raw) *Fault {
	for rest := raw.given & operation.foreign; rest != 0; {
		f := rest.takeFirst()
		if !raw.values[f].Missing() && !slices.Contains(d.constants, f) {
			return ledger.Faultf(ledger.Invalid, "%s does not go with %s", f, operation.field)
		}
	}
	return nil
}

// complete puts in the fields that do not come from the record's data.
func (d *Decoder) complete(raw *Raw) {
	d.takeStandIns(raw)
	for _, f := range d.constants {
		raw.Set(f, d.readers[f].constant)
	}
}

// operation returns the one whose field the record has. With a fault it returns one whose fields are worth reading.
func (d *Decoder) operation(raw *Raw) (*operationReader, *Fault) {
	var found *operationReader
	for i := range d.operations {
		candidate := &d.operations[i]
		if !raw.given.has(candidate.field) || raw.values[candidate.field].Missing() {
			continue
		}
		if found != nil {
			const problem = "%s cannot be given together with %s: an event has one operation"
			return found, ledger.Faultf(ledger.Invalid, problem, candidate.field, found.field)
		}
		found = candidate
	}
	if found != nil {
		return found, nil
	}
	return d.meantOperation(raw), raw.tooNewOperation()
}

// meantOperation chooses the field that a record with no operation is said to lack:
// one that the mapping names, or that is there and blank.
func (d *Decoder) meantOperation(raw *Raw) *operationReader {
	i := slices.IndexFunc(d.operations, func(o operationReader) bool {
		return d.IsMapped(o.field) || raw.values[o.field].written()
	})
	return &d.operations[max(i, 0)]
}

func checkVersion(v Value) *Fault {
	if v.Missing() {
		return nil
	}
	if n, err := parseWhole(v.Bytes); err != nil || n != 1 {
		version := v.withoutMembers()
		return ledger.Faultf(ledger.UnsupportedVersion, "schemaVersion %.40q is not supported: only 1 is", version)
	}
	return nil
}

// set checks one value and gives it to its field. A text waits in pending.
func (d *Decoder) set(e *ledger.Event, f Field, v Value, required bool, pending *texts) *Fault {
	declared := f.Declared()
	if d.readers[f].isName && v.Type == jx.String {
		v.Bytes = canonical(v.Bytes)
	}
	switch {
	case v.Missing() && (!required || f == EventID && d.deriveIDs):
	case v.Missing():
		return d.missing(f)
	case declared.Text != nil:
		text, fault := checkText(f, v)
		pending.add(declared.Text(e), text)
		return fault
	case declared.Time != nil:
		t, err := ParseTime(v.Bytes, d.zone)
		if err != nil {
			return invalid(f, v, explainTime(v, err))
		}
		*declared.Time(e) = t
	default:
		n, err := d.number(f, v)
		if err != nil {
			return invalid(f, v, err.Error()+adviceOnNumber(v))
		}
		declared.SetNumber(e, n)
	}
	return nil
}

func (d *Decoder) missing(f Field) *Fault {
	if source := d.Source(f); source != "" && source != f.String() {
		return invalid(f, Value{}, fmt.Sprintf("(read from %q) is missing", source))
	}
	return invalid(f, Value{}, "is missing")
}

func (d *Decoder) number(f Field, v Value) (int64, error) {
	n, err := parseWhole(v.Bytes)
	switch {
	case !d.readers[f].negate:
		return n, err
	case n == math.MinInt64:
		return 0, errRange
	}
	return -n, err
}

func checkText(f Field, v Value) ([]byte, *Fault) {
	switch {
	case len(v.Bytes) > ledger.MaxTextBytes:
		return nil, invalid(f, Value{}, fmt.Sprintf("has %d bytes; the limit is %d", len(v.Bytes), ledger.MaxTextBytes))
	case v.Type == jx.Number:
		// An exponent or a fraction means that a float held the id and may have rounded it.
		digits, fraction, _ := strings.Cut(string(v.Bytes), ".")
		if strings.Trim(fraction, "0") != "" || strings.ContainsAny(digits, "eE") {
			return nil, invalid(f, v, "is a number that is not plain digits: send it as a string")
		}
		return v.Bytes[:len(digits)], nil
	case v.Type != jx.String:
		return nil, invalid(f, v, "is not text")
	case !utf8.Valid(v.Bytes):
		return nil, invalid(f, v, "is not valid UTF-8")
	}
	return v.Bytes, nil
}

// ValidText reports whether s can be an id, a seller or a SKU.
func ValidText(s string) bool {
	_, fault := checkText(SKU, Text(s))
	return s != "" && fault == nil
}

// texts copies several strings with one allocation.
type texts struct {
	targets [6]*string
	values  [6][]byte
	count   int
}

func (t *texts) add(target *string, value []byte) {
	if t.count == len(t.targets) {
		t.flush()
	}
	t.targets[t.count], t.values[t.count] = target, value
	t.count++
}

// flush sets the strings that were added.
func (t *texts) flush() {
	joined := make([]byte, 0, 4*32)
	for _, value := range t.values[:t.count] {
		joined = append(joined, value...)
	}
	rest := string(joined)
	for i, value := range t.values[:t.count] {
		*t.targets[i], rest = rest[:len(value)], rest[len(value):]
	}
	t.count = 0
}
