// Package codec reads events in every form that producers send them, and
// reads and writes the records of stockledger's own topics.
package codec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a flow's time zone must load on every machine

	"github.com/stockledger/stockledger/ledger"
)

// A Mapping says how to read events that are not shaped like stockledger's.
// The zero Mapping reads the plain form.
type Mapping struct {
	// Fields reads a field from another column or dotted JSON path. A leading
	// "-" negates a quantity, and an empty source leaves an optional field unread.
	Fields map[string]string `json:"fields,omitempty"`
	// Set gives a field a constant.
	Set map[string]string `json:"set,omitempty"`
	// DeriveIDs gives an event without an id the one from DeriveID.
	DeriveIDs bool `json:"deriveIds,omitempty"`
	// Timezone is the IANA zone of times that name none. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
}

// Equal reports whether two mappings say the same.
func (m Mapping) Equal(o Mapping) bool {
	sameZone := strings.TrimSuffix(m.Timezone, "UTC") == strings.TrimSuffix(o.Timezone, "UTC")
	return sameZone && m.DeriveIDs == o.DeriveIDs && maps.Equal(m.Fields, o.Fields) && maps.Equal(m.Set, o.Set)
}

// ForPlainEvents returns what applies of the mapping to events that have
// stockledger's own field names: its time zone, derived ids and unread fields.
func (m Mapping) ForPlainEvents() Mapping {
	unread := maps.Clone(m.Fields)
	maps.DeleteFunc(unread, func(_, source string) bool { return source != "" })
	return Mapping{Fields: unread, DeriveIDs: m.DeriveIDs, Timezone: m.Timezone}
}

// Rules are the part of decoding that a flow's format fixes.
type Rules struct {
	Format ledger.Format
	// Upgraded says that the flow began in format 1. Whatever that format reads as
	// an event then keeps its key, its id and its time.
	Upgraded bool
	// Unread names fields of which no more is read than format 1 reads.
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
	// spellings finds the fields that are also read under other spellings, by their folded names.
	spellings map[string]Field
	deriveIDs bool
	zone      *time.Location
	// plain reads the events that stockledger itself wrote.
	plain *Decoder
}

// A fieldReader says where one field comes from.
type fieldReader struct {
	// source is a column or a path. Without one the field is its constant, if any.
	source   string
	constant Value
	negate   bool
}

// An operationReader is one operation that the format has, with its fields.
type operationReader struct {
	field  Field
	fields []Field
}

// A path is one step of the JSON paths that a Decoder reads.
type path struct {
	name   string
	fields []Field
	next   []path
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
	d.plain, err = r.newDecoder(Mapping{})
	return d, err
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
	d := &Decoder{rules: r, spellings: map[string]Field{}, deriveIDs: m.DeriveIDs, zone: zone}
	for f := range FieldCount {
		if err := d.addField(f, m); err != nil {
			return nil, err
		}
	}
	return d, d.checkConstants()
}

func (d *Decoder) addField(f Field, m Mapping) error {
	format := d.rules.Format
	if slices.Contains(d.rules.Unread, f.String()) {
		format = ledger.Format1
	}
	if f.Declared().Since > format {
		d.readers = append(d.readers, fieldReader{})
		return nil
	}
	reader, err := m.reader(f)
	if err != nil {
		return err
	}
	d.readers = append(d.readers, reader)
	if operation := f.Operation(); operation != nil {
		d.operations = append(d.operations, newOperationReader(operation))
	}
	if reader.source == "" {
		return nil
	}
	d.paths = addPath(d.paths, strings.Split(reader.source, "."), f)
	if strings.Contains(reader.source, ".") { // a flattened record has the dots in its key
		d.paths = addPath(d.paths, []string{reader.source}, f)
	}
	if reader.source == f.String() && format.ReadsOtherSpellings() {
		d.spellings[string(appendFolded(nil, []byte(reader.source)))] = f
	}
	return nil
}

func (m Mapping) reader(f Field) (r fieldReader, err error) {
	source, mapped := m.Fields[f.String()]
	constant, isConstant := m.Set[f.String()]
	switch {
	case mapped && isConstant:
		return r, fmt.Errorf("%s has both a source and a constant", f)
	case isConstant:
		return fieldReader{constant: Text(constant)}, nil
	case !mapped:
		return fieldReader{source: f.String()}, nil
	}
	r.source, r.negate = strings.CutPrefix(source, "-")
	needed := f.Declared().Required || f.Declared() == ledger.Operations[0].Field
	switch {
	case r.source == "" && (needed || r.negate):
		return r, fmt.Errorf("field %s has no source", f)
	case r.negate && !f.Declared().IsNumber():
		return r, fmt.Errorf("%s cannot be negated: only a quantity can", f)
	}
	return r, nil
}

func newOperationReader(operation *ledger.Operation) operationReader {
	reader := operationReader{field: FieldOf(operation.Field)}
	for _, declared := range operation.Fields() {
		reader.fields = append(reader.fields, FieldOf(declared))
	}
	return reader
}

// checkConstants fails now for a constant that would reject every event.
func (d *Decoder) checkConstants() error {
	var scratch ledger.Event
	for f := range FieldCount {
		constant := d.readers[f].constant
		var fault *Fault
		switch {
		case !constant.written():
		case f == SchemaVersion:
			fault = checkVersion(constant)
		default:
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

// Format is the format that the decoder reads by.
func (d *Decoder) Format() ledger.Format { return d.rules.Format }

func addPath(paths []path, steps []string, f Field) []path {
	i := slices.IndexFunc(paths, func(p path) bool { return p.name == steps[0] })
	if i < 0 {
		i = len(paths)
		paths = append(paths, path{name: steps[0]})
	}
	if len(steps) == 1 {
		paths[i].fields = append(paths[i].fields, f)
	} else {
		paths[i].next = addPath(paths[i].next, steps[1:], f)
	}
	return paths
}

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
