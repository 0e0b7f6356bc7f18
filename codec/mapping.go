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
)

// A Field is one of an event's fields.
type Field int

// The fields.
const (
	EventID Field = iota
	SellerID
	SKU
	DeltaQuantity
	EventTime
	MinQuantity
	Reference
	SchemaVersion
	FieldCount
)

var fieldNames = [FieldCount]string{"eventId", "sellerId", "sku", "deltaQuantity", "eventTime", "minQuantity", "reference", "schemaVersion"}

func (f Field) String() string { return fieldNames[f] }

// A Mapping says how to read events that are not shaped like stockledger's.
// The zero Mapping reads the plain form.
type Mapping struct {
	// Fields reads a field from another column or dotted JSON path. A leading
	// "-" negates a quantity.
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
	zone := func(m Mapping) string { return strings.TrimSuffix(m.Timezone, "UTC") }
	return maps.Equal(m.Fields, o.Fields) && maps.Equal(m.Set, o.Set) && m.DeriveIDs == o.DeriveIDs && zone(m) == zone(o)
}

// A Decoder reads events by one Mapping. It is safe for concurrent use.
type Decoder struct {
	sources   [FieldCount]string // empty for a constant
	negate    [FieldCount]bool
	constants Raw
	paths     []path
	deriveIDs bool
	zone      *time.Location
}

// A path is one step of the JSON paths that a Decoder reads.
type path struct {
	name   string
	fields []Field
	next   []path
}

// Plain reads events under their own field names.
var Plain, _ = NewDecoder(Mapping{})

// NewDecoder checks a mapping and returns its decoder.
func NewDecoder(m Mapping) (*Decoder, error) {
	zone, err := time.LoadLocation(m.Timezone)
	if err != nil || m.Timezone == "Local" {
		return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as Europe/London", m.Timezone)
	}
	d := &Decoder{sources: fieldNames, deriveIDs: m.DeriveIDs, zone: zone}
	for name, source := range m.Fields {
		f, err := fieldNamed(name)
		if err != nil {
			return nil, err
		}
		d.sources[f], d.negate[f] = strings.CutPrefix(source, "-")
		if d.sources[f] == "" {
			return nil, fmt.Errorf("field %s has no source", name)
		}
		if d.negate[f] && f != DeltaQuantity && f != MinQuantity {
			return nil, fmt.Errorf("%s cannot be negated: only a quantity can", name)
		}
	}
	for name, constant := range m.Set {
		f, err := fieldNamed(name)
		if err != nil {
			return nil, err
		}
		if _, both := m.Fields[name]; both {
			return nil, fmt.Errorf("%s has both a source and a constant", name)
		}
		d.sources[f], d.constants[f] = "", Text(constant)
	}
	for f, source := range d.sources {
		if source == "" {
			continue
		}
		d.paths = addPath(d.paths, strings.Split(source, "."), Field(f))
		if strings.Contains(source, ".") { // a flattened record has the dots in its key
			d.paths = addPath(d.paths, []string{source}, Field(f))
		}
	}
	return d, d.checkConstants()
}

// checkConstants fails now for a constant that would reject every event.
func (d *Decoder) checkConstants() error {
	raw := Raw{Text("id"), Text("seller"), Text("sku"), Text("0"), Text("2000-01-01")}
	if _, fault := d.Build(&raw); fault != nil {
		return fmt.Errorf("bad constant: %w", fault)
	}
	return nil
}

// Source returns the column or path that f is read from, or "" for a constant.
func (d *Decoder) Source(f Field) string { return d.sources[f] }

func fieldNamed(name string) (Field, error) {
	if i := slices.Index(fieldNames[:], name); i >= 0 {
		return Field(i), nil
	}
	return 0, fmt.Errorf("unknown event field %q: the fields are %s", name, strings.Join(fieldNames[:], ", "))
}

func addPath(paths []path, steps []string, f Field) []path {
	i := slices.IndexFunc(paths, func(p path) bool { return p.name == steps[0] })
	if i < 0 {
		i, paths = len(paths), append(paths, path{name: steps[0]})
	}
	if len(steps) == 1 {
		paths[i].fields = append(paths[i].fields, f)
	} else {
		paths[i].next = addPath(paths[i].next, steps[1:], f)
	}
	return paths
}
