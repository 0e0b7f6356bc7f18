package codec

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// An Operand is a column or a path that a mapping reads, and that is not a field as it stands: a part
// of a joined source, a number to scale, or what a condition looks at.
type Operand struct {
	Source string
	// Field is the one that it goes into, or NoField.
	Field Field
	// IsCondition says that a condition looks at it.
	IsCondition bool
	// ofRecord says that it is the record's own, and never an element's.
	ofRecord bool
}

// NoField is the Field of an operand that goes into none.
const NoField Field = -1

// recordPrefix starts a source that is the record's own.
const recordPrefix = "$."

// Operands returns the decoder's operands, by the index that Raw.SetOperand takes. A field needs its
// operands only in a record that lacks its source as written: a column may be called "size+colour".
func (d *Decoder) Operands() []Operand { return d.operands }

// Sources returns the parts of a field's source: itself, unless it joins or scales.
func (d *Decoder) Sources(f Field) (sources []string) {
	for _, i := range d.readers[f].operands {
		sources = append(sources, d.operands[i].Source)
	}
	if len(sources) == 0 && d.Source(f) != "" {
		return []string{d.Source(f)}
	}
	return sources
}

func (d *Decoder) addOperand(source string, f Field) (index int) {
	index = len(d.operands)
	source, ofRecord := strings.CutPrefix(source, recordPrefix)
	d.operands = append(d.operands, Operand{Source: source, Field: f, ofRecord: ofRecord})
	d.addSource(source, func(p *path) { p.operands = append(p.operands, index) })
	return index
}

// hasSourceOf reports whether a record has the source of a field, or some part of that source.
func (d *Decoder) hasSourceOf(raw *Raw, f Field) bool {
	isWritten := func(operand int) bool { return raw.operand(operand).written() }
	return raw.values[f].written() || slices.ContainsFunc(d.readers[f].operands, isWritten)
}

// addOperandsOf takes apart a field's source, if it joins, scales or names the record.
func (d *Decoder) addOperandsOf(f Field) error {
	reader := &d.readers[f]
	parts := []string{reader.source}
	if f.Declared().IsNumber() {
		parts[0], reader.scale = cutScale(reader.source)
	} else if joined := strings.Split(reader.source, "+"); !slices.Contains(joined, "") {
		parts = joined
	}
	if reader.scale != nil && reader.scale.Sign() == 0 {
		return fmt.Errorf("%s cannot be scaled by zero", f)
	}
	if parts[0] == reader.source && !strings.HasPrefix(reader.source, recordPrefix) {
		return nil
	}
	for _, part := range parts {
		reader.operands = append(reader.operands, d.addOperand(strings.TrimSpace(part), f))
	}
	d.assembled = append(d.assembled, f)
	return nil
}

// cutScale takes the factor off a source such as "kg*1000". It is nil if there is none.
func cutScale(source string) (rest string, factor *big.Rat) {
	star := strings.LastIndexByte(source, '*')
	if star <= 0 {
		return source, nil
	}
	factor, isNumber := parseDecimal([]byte(strings.TrimSpace(source[star+1:])))
	if !isNumber {
		return source, nil
	}
	return source[:star], factor
}

// Assemble is for a Raw that has been given a row's fields and operands. It returns Ignored if the row
// fails a condition, and otherwise readies the fields that are made of operands for Rewrite and Build.
func (d *Decoder) Assemble(raw *Raw) *Fault {
	for i := range d.conditions {
		if !d.conditions[i].isMetBy(raw) {
			return Ignored
		}
	}
	for _, f := range d.assembled {
		if raw.values[f].written() {
			continue
		}
		operands := d.readers[f].operands
		switch {
		case len(operands) == 1 && d.readers[f].scale == nil:
			raw.Set(f, raw.operand(operands[0]))
		case f.Declared().Time != nil:
			raw.Set(f, joinTime(raw, operands))
		default:
			for _, i := range operands {
				raw.parts = append(raw.parts, fieldValue{field: f, value: raw.operand(i)})
			}
		}
	}
	return nil
}

// joinTime gives no value if a part is missing, since a date without its time is another time.
func joinTime(raw *Raw, operands []int) Value {
	start := len(raw.scratch)
	for n, i := range operands {
		part := raw.operand(i)
		if part.Missing() {
			return Value{}
		}
		if n > 0 {
			raw.scratch = append(raw.scratch, ' ')
		}
		raw.scratch = append(raw.scratch, part.withoutMembers()...)
	}
	return Value{Type: jx.String, Bytes: raw.scratch[start:]}
}

// combineParts sets the texts that are joined and the numbers that are scaled.
func (d *Decoder) combineParts(raw *Raw) (first *Fault) {
	for rest := raw.parts; len(rest) > 0; {
		f := rest[0].field
		parts := rest[:len(d.readers[f].operands)]
		rest = rest[len(parts):]
		var v Value
		var fault *Fault
		if f.Declared().IsNumber() {
			v, fault = d.scale(raw, f, parts[0].value)
		} else {
			v, fault = d.joinText(raw, f, parts)
		}
		raw.Set(f, v)
		first = cmp.Or(first, fault)
	}
	raw.parts = raw.parts[:0]
	return first
}

func (d *Decoder) scale(raw *Raw, f Field, v Value) (Value, *Fault) {
	if v.Missing() || raw.isUnsetZero(v) {
		return v, nil
	}
	factor := d.readers[f].scale
	n, isNumber := parseDecimal(v.Bytes)
	if !isNumber {
		return v, invalid(f, v, "is not a number"+adviceOnNumber(v))
	}
	if !n.Mul(n, factor).IsInt() {
		digits, _ := factor.FloatPrec()
		return v, invalid(f, v, fmt.Sprintf("times %s %v", factor.FloatString(digits), errNotWhole))
	}
	start := len(raw.scratch)
	raw.scratch = n.Num().Append(raw.scratch, 10)
	return Value{Type: jx.Number, Bytes: raw.scratch[start:]}, nil
}

// joinText puts ":" between the parts, as a ledger key does, so that other parts never give the same
// text. Ids and keys are made so, which makes this a stored format.
func (d *Decoder) joinText(raw *Raw, f Field, parts []fieldValue) (Value, *Fault) {
	start, present := len(raw.scratch), 0
	var missing *Fault
	for n, part := range parts {
		text, fault := d.textOfPart(raw, f, part.value)
		switch {
		case fault != nil:
			return Value{}, fault
		case len(text) > 0:
			present++
		case f.Declared().Required && missing == nil:
			source := d.operands[d.readers[f].operands[n]].Source
			missing = invalid(f, Value{}, fmt.Sprintf("lacks its part %q", source))
		}
		if n == len(parts)-1 {
			raw.scratch = append(raw.scratch, text...)
		} else {
			raw.scratch = ledger.AppendKey(raw.scratch, string(text), "")
		}
	}
	if present == 0 || missing != nil {
		return Value{}, missing
	}
	return Value{Type: jx.String, Bytes: raw.scratch[start:]}, nil
}

func (d *Decoder) textOfPart(raw *Raw, f Field, v Value) ([]byte, *Fault) {
	switch {
	case v.Missing():
		return nil, nil
	case raw.isUnsetZero(v): // such as the first line of an order
		return zero.Bytes, nil
	case d.readers[f].isName && v.Type == jx.String:
		v.Bytes = canonical(v.Bytes)
	}
	return checkText(f, v)
}
