package codec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A Fault says why a record is not an event.
type Fault struct {
	Reason ledger.Reason
	Detail string
}

func (f *Fault) Error() string { return f.Detail }

func invalid(f Field, v Value, problem string) *Fault {
	if v.Type == jx.Invalid {
		return &Fault{ledger.Invalid, f.String() + " " + problem}
	}
	return &Fault{ledger.Invalid, fmt.Sprintf("%s %.40q %s", f, v.Bytes, problem)}
}

// A Value is a field as it was written: unquoted text, or any other JSON
// token. The zero Value is a field that is absent.
type Value struct {
	Type  jx.Type
	Bytes []byte
}

// Text returns s as a Value.
func Text(s string) Value { return Value{jx.String, []byte(s)} }

// Missing reports whether the field is absent, null or empty.
func (v Value) Missing() bool { return len(v.Bytes) == 0 || v.Type == jx.Null }

// Raw holds an event's fields before they are checked.
type Raw [FieldCount]Value

// Decode reads a record's value. With a fault, the event still holds whichever
// of its id, seller and SKU could be read.
func (d *Decoder) Decode(value []byte, h Headers) (ledger.Event, *Fault) {
	if h.Plain {
		d = Plain
	}
	var raw Raw
	if fault := d.Extract(&raw, value, h); fault != nil {
		return ledger.Event{}, fault
	}
	e, fault := d.Build(&raw)
	if fault == nil && e.EventID == "" {
		e.EventID = DeriveID(&e, 1)
	}
	return e, fault
}

// Build checks raw fields and makes an event of them. If the mapping derives
// ids, it leaves a missing id empty for the caller to fill.
func (d *Decoder) Build(raw *Raw) (ledger.Event, *Fault) {
	for f := range FieldCount {
		if d.sources[f] == "" {
			raw[f] = d.constants[f]
		}
	}
	var e ledger.Event
	fault := d.texts(raw, &e)
	if v := raw[SchemaVersion]; !v.Missing() {
		if n, err := parseWhole(v.Bytes); err != nil || n != 1 {
			return e, &Fault{ledger.UnsupportedVersion, fmt.Sprintf("schemaVersion %.40q is not supported: only 1 is", v.Bytes)}
		}
	}
	if fault != nil {
		return e, fault
	}
	if e.DeltaQuantity, fault = d.quantity(DeltaQuantity, raw[DeltaQuantity]); fault != nil {
		return e, fault
	}
	if !raw[MinQuantity].Missing() {
		minimum, fault := d.quantity(MinQuantity, raw[MinQuantity])
		if fault != nil {
			return e, fault
		}
		e.MinQuantity = &minimum
	}
	if raw[EventTime].Missing() {
		return e, d.missing(EventTime)
	}
	var err error
	if e.EventTime, err = ParseTime(raw[EventTime].Bytes, d.zone); err != nil {
		return e, invalid(EventTime, raw[EventTime], err.Error())
	}
	return e, nil
}

func (d *Decoder) missing(f Field) *Fault {
	if source := d.sources[f]; source != "" && source != f.String() {
		return invalid(f, Value{}, fmt.Sprintf("(read from %q) is missing", source))
	}
	return invalid(f, Value{}, "is missing")
}

// texts fills every text field that is valid and returns the first fault.
func (d *Decoder) texts(raw *Raw, e *ledger.Event) (first *Fault) {
	var parts [4][]byte
	for i, f := range [...]Field{EventID, SellerID, SKU, Reference} {
		var fault *Fault
		if parts[i], fault = d.text(f, raw[f]); first == nil {
			first = fault
		}
	}
	setTexts(e, parts)
	return first
}

// setTexts copies id, seller, SKU and reference with one allocation.
func setTexts(e *ledger.Event, parts [4][]byte) {
	var b strings.Builder
	b.Grow(len(parts[0]) + len(parts[1]) + len(parts[2]) + len(parts[3]))
	for _, part := range parts {
		b.Write(part)
	}
	all := b.String()
	e.EventID, all = all[:len(parts[0])], all[len(parts[0]):]
	e.SellerID, all = all[:len(parts[1])], all[len(parts[1]):]
	e.SKU, e.Reference = all[:len(parts[2])], all[len(parts[2]):]
}

func (d *Decoder) text(f Field, v Value) ([]byte, *Fault) {
	switch {
	case v.Missing() && (f == Reference || f == EventID && d.deriveIDs):
		return nil, nil
	case v.Missing():
		return nil, d.missing(f)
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

func (d *Decoder) quantity(f Field, v Value) (int64, *Fault) {
	if v.Missing() {
		return 0, d.missing(f)
	}
	n, err := parseWhole(v.Bytes)
	if d.negate[f] {
		if n == math.MinInt64 {
			err = errRange
		}
		n = -n
	}
	if err != nil {
		return 0, invalid(f, v, err.Error())
	}
	return n, nil
}

// DeriveID returns the id of an event that has none. occurrence counts the
// identical rows of one file from 1, and is 1 for a record on a topic.
//
// This recipe is a stored format: a change would count old events again.
func DeriveID(e *ledger.Event, occurrence int64) string {
	minimum := ""
	if e.MinQuantity != nil {
		minimum = strconv.FormatInt(*e.MinQuantity, 10)
	}
	b := make([]byte, 0, 256)
	for _, part := range [...]string{
		e.SellerID, e.SKU, strconv.FormatInt(e.DeltaQuantity, 10), strconv.FormatInt(e.EventTime.UnixMilli(), 10),
		minimum, e.Reference, strconv.FormatInt(occurrence, 10),
	} {
		b = append(strconv.AppendInt(b, int64(len(part)), 10), ':')
		b = append(append(b, part...), ',')
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// ValidText reports whether s can be an id, a seller or a SKU.
func ValidText(s string) bool {
	_, fault := Plain.text(SKU, Text(s))
	return fault == nil
}
