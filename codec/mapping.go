// Package codec reads events in every form that producers send them, and
// reads and writes the records of stockledger's own topics.
package codec

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a flow's time zone must load on every machine

	"github.com/stockledger/stockledger/ledger"
)

// A Mapping says how to read events that are not shaped like stockledger's.
// The zero Mapping reads the plain form.
type Mapping struct {
	// Fields reads a field from another column or dotted JSON path. A leading "-" negates a
	// quantity and "*1000" scales it, "+" joins the sources of a text or a time, and an empty
	// source leaves an optional field unread.
	Fields map[string]string `json:"fields,omitempty"`
	// Set gives a field a constant.
	Set map[string]string `json:"set,omitempty"`
	// Each is the path of an array, and makes an event of each element. A source is looked for in the
	// element and then in the record, and one that starts with "$." only in the record.
	Each string `json:"each,omitempty"`
	// Where has conditions, SOURCE=VALUE or SOURCE!=VALUE. A record that fails one is ignored. Of
	// several "=" on one source, any will do.
	Where []string `json:"where,omitempty"`
	// DeriveIDs gives an event without an id the one from DeriveID.
	DeriveIDs bool `json:"deriveIds,omitempty"`
	// Timezone is the IANA zone of times that name none. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
}

// Equal reports whether two mappings say the same.
func (m Mapping) Equal(o Mapping) bool {
	sameZone := strings.TrimSuffix(m.Timezone, "UTC") == strings.TrimSuffix(o.Timezone, "UTC")
	sameRecords := m.Each == o.Each && slices.Equal(sorted(m.Where), sorted(o.Where))
	sameFields := maps.Equal(m.Fields, o.Fields) && maps.Equal(m.Set, o.Set)
	return sameZone && sameRecords && sameFields && m.DeriveIDs == o.DeriveIDs
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// ForPlainEvents returns what applies of the mapping to events that have
// stockledger's own field names: its time zone, derived ids and unread fields.
func (m Mapping) ForPlainEvents() Mapping {
	unread := maps.Clone(m.Fields)
	maps.DeleteFunc(unread, func(_, source string) bool { return source != "" })
	delete(unread, ledger.FieldDeltaQuantity.Name) // a flow whose topic has only counts still takes adjustments
	delete(unread, ledger.FieldEventID.Name)
	return Mapping{Fields: unread, DeriveIDs: m.DeriveIDs, Timezone: m.Timezone}
}

// Rules are the part of decoding that a flow's format fixes.
type Rules struct {
	Format ledger.Format
	// Upgraded says that the flow began in format 1. Whatever that format reads as
	// an event then keeps its key, its id and its time.
	Upgraded bool
	// Unread names fields of which no more is read than format 1 reads, unless a mapping
	// gives them a source or a constant.
	Unread []string
}

// LatestRules are those of a new flow.
var LatestRules = Rules{Format: ledger.LatestFormat}

// A Decoder reads events by one Mapping. It is safe for concurrent use.
type Decoder struct {
	rules Rules
	// readers has one for each Field.
	readers    []fieldReader
	operations []operationReader
	paths      []path
	operands   []Operand
	// assembled are the fields that have operands.
	assembled  []Field
	conditions []condition
	// list is the operand of Mapping.Each, or noList.
	list int
	// readsChanges says that the mapping names the columns of a change stream.
	readsChanges bool
	// constants are the fields that have one.
	constants []Field
	// spellings finds the fields that are also read under other spellings, by their folded names.
	spellings map[string]Field
	// tooNew finds the fields that only a later format reads, by their folded names.
	tooNew    map[string]Field
	deriveIDs bool
	zone      *time.Location
	// format1 builds an event as the flow did before its upgrade. It is nil in other flows.
	format1 *Decoder
	// plain reads the events that stockledger itself wrote.
	plain *Decoder
}

// A fieldReader says where one field comes from.
type fieldReader struct {
	// source is a column or a path. Without one the field is its constant, if any.
	source   string
	constant Value
	negate   bool
	// operands are the parts of a source that joins or scales, and scale is its factor, if any.
	operands []int
	scale    *big.Rat
	// isMapped says that the mapping gives the source or the constant.
	isMapped bool
	// isName says that the field's text is made canonical.
	isName bool
}

// An operationReader is one operation that the format has, with its fields.
type operationReader struct {
	field Field
	// fields are all that its events can have, and required those that they must.
	fields, required fieldSet
	// foreign are the options that only other operations have.
	foreign  fieldSet
	hasCheck bool
}

// Plain reads events under their own field names, as a new flow does.
var Plain, _ = NewDecoder(Mapping{})

// NewDecoder checks a mapping and returns its decoder for a new flow.
func NewDecoder(m Mapping) (*Decoder, error) { return LatestRules.NewDecoder(m) }

// NewDecoder checks a mapping and returns its decoder under these rules.
func (r Rules) NewDecoder(m Mapping) (*Decoder, error) {
	d, err := r.newDecoder(m)
	if err != nil {
		return nil, err
	}
	if err := d.checkMapping(m); err != nil {
		return nil, err
	}
	// What stockledger writes has been decoded once, so it has no unrelated field to leave unread.
	r.Unread = nil
	d.plain, err = r.newDecoder(Mapping{})
	return d, err
}

// checkMapping refuses a mapping that cannot do what it says.
func (d *Decoder) checkMapping(m Mapping) error {
	for f := range FieldCount {
		if f.Declared().Since > d.rules.Format && m.gives(f) {
			return NeedsUpgrade(f)
		}
	}
	isRead := func(o operationReader) bool { return d.Source(o.field) != "" || d.IsMapped(o.field) }
	if !slices.ContainsFunc(d.operations, isRead) {
		return fmt.Errorf("field %s has no source", d.operations[0].field)
	}
	return d.checkConstants()
}

func (r Rules) newDecoder(m Mapping) (*Decoder, error) {
	zone, err := time.LoadLocation(m.Timezone)
	if err != nil || m.Timezone == "Local" {
		return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as Europe/London", m.Timezone)
	}
	named := slices.Concat(slices.Sorted(maps.Keys(m.Fields)), slices.Sorted(maps.Keys(m.Set)), r.Unread)
	for _, name := range named {
		if _, err := fieldNamed(name); err != nil {
			return nil, err
		}
	}
	d := &Decoder{
		rules: r, spellings: map[string]Field{}, tooNew: map[string]Field{}, deriveIDs: m.DeriveIDs, zone: zone,
	}
	for f := range FieldCount {
		if err := d.addField(f, m); err != nil {
			return nil, err
		}
	}
	d.list = noList
	if m.Each != "" {
		d.list = d.addOperand(m.Each, NoField)
	}
	for _, text := range m.Where {
		if err := d.addCondition(text); err != nil {
			return nil, err
		}
	}
	// A name is looked for in this order, and most records have only the first format's fields.
	slices.SortStableFunc(d.paths, func(a, b path) int { return cmp.Compare(a.since(), b.since()) })
	if r.Upgraded {
		d.format1, err = Rules{Format: ledger.Format1}.newDecoder(m)
	}
	return d, err
}

func (d *Decoder) addField(f Field, m Mapping) error {
	reader, err := m.reader(f)
	if err != nil {
		return err
	}
	isUnread := slices.Contains(d.rules.Unread, f.String())
	switch {
	case f.Declared().Since > d.rules.Format:
		if reader.source != "" {
			d.tooNew[foldName(f.String())] = f
		}
		d.readers = append(d.readers, fieldReader{})
		return nil
	case f.isNew() && isUnread && !reader.isMapped:
		reader = fieldReader{}
	}
	reader.isName = d.rules.respellsNames() && f.Declared().Text != nil && f.Declared() != ledger.FieldReference
	d.readers = append(d.readers, reader)
	if operation := f.Operation(); operation != nil {
		d.operations = append(d.operations, newOperationReader(operation, d.rules.Format))
	}
	if reader.constant.written() {
		d.constants = append(d.constants, f)
	}
	if reader.source == "" {
		return nil
	}
	d.addSource(reader.source, func(p *path) { p.fields = append(p.fields, f) })
	d.readsChanges = d.readsChanges || isRowSource(reader.source) && d.rules.Format.ReadsSchemas()
	if reader.source == f.String() && d.rules.Format.ReadsOtherSpellings() && !isUnread {
		d.spellings[foldName(reader.source)] = f
	}
	return d.addOperandsOf(f)
}

func (m Mapping) reader(f Field) (r fieldReader, err error) {
	source, mapped := m.Fields[f.String()]
	constant, isConstant := m.Set[f.String()]
	switch {
	case mapped && isConstant:
		return r, fmt.Errorf("%s has both a source and a constant", f)
	case isConstant:
		return fieldReader{constant: Text(constant), isMapped: true}, nil
	case !mapped && f.isNew() && m.hasSource(f.String()): // as in deltaQuantity=countedQuantity
		return r, nil
	case !mapped:
		return fieldReader{source: f.String()}, nil
	}
	r.source, r.negate = strings.CutPrefix(source, "-")
	r.isMapped = r.source != ""
	isNeeded := f.Declared().Required && (f != EventID || !m.DeriveIDs)
	switch {
	case r.source == "" && (isNeeded || r.negate):
		return r, fmt.Errorf("field %s has no source", f)
	case r.negate && !f.Declared().IsNumber():
		return r, fmt.Errorf("%s cannot be negated: only a quantity can", f)
	}
	return r, nil
}

// gives reports whether the mapping has a source or a constant for a field.
func (m Mapping) gives(f Field) bool {
	_, isConstant := m.Set[f.String()]
	return isConstant || m.Fields[f.String()] != ""
}

// hasSource reports whether the mapping reads some field from this name, in any spelling.
func (m Mapping) hasSource(name string) bool {
	for _, source := range m.Fields {
		source, _ = cutScale(source)
		isName := func(part string) bool { return foldName(strings.TrimPrefix(part, recordPrefix)) == foldName(name) }
		if slices.ContainsFunc(strings.Split(source, "+"), isName) {
			return true
		}
	}
	return false
}

func newOperationReader(operation *ledger.Operation, format ledger.Format) operationReader {
	reader := operationReader{field: FieldOf(operation.Field), hasCheck: operation.Check != nil}
	for _, declared := range operation.Fields() {
		if declared.Since <= format {
			reader.fields.add(FieldOf(declared))
		}
		if declared.Required || declared == operation.Field {
			reader.required.add(FieldOf(declared))
		}
	}
	for _, declared := range ledger.FieldsExcept(operation.Fields()...) {
		if f := FieldOf(declared); declared.Since <= format && f.Operation() == nil {
			reader.foreign.add(f)
		}
	}
	return reader
}

// checkConstants fails now for a constant that would reject every event.
func (d *Decoder) checkConstants() error {
	var scratch ledger.Event
	for _, f := range d.constants {
		constant := d.readers[f].constant
		var fault *Fault
		if f == SchemaVersion {
			fault = checkVersion(constant)
		} else {
			fault = d.set(&scratch, f, constant, f.Declared().Required || f.Operation() != nil, new(texts))
		}
		if fault != nil {
			return fmt.Errorf("bad constant: %w", fault)
		}
	}
	return nil
}

// Source returns the column or path that f is read from, or "" if there is none.
func (d *Decoder) Source(f Field) string { return d.readers[f].source }

// IsMapped reports whether the mapping gives f a source or a constant.
func (d *Decoder) IsMapped(f Field) bool { return d.readers[f].isMapped }

// Format is the format that the decoder reads by.
func (d *Decoder) Format() ledger.Format { return d.rules.Format }

func foldName(name string) string { return string(appendFolded(nil, []byte(name))) }

// appendFolded appends a name in lower case, without its "_" and "-".
func appendFolded(dst, name []byte) []byte {
	for _, c := range name {
		switch {
		case c == '_' || c == '-':
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c-'A'+'a')
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
