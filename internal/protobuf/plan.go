package protobuf

import (
	"cmp"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/stockledger/stockledger/internal/logical"
)

// A message is the plan for reading one message type. It keeps no descriptor, which would take far more memory.
type message struct {
	name   protoreflect.Name
	shape  shape
	fields []field
	oneofs int
	// lowNumbers finds a field by its number without hashing. highNumbers has those beyond it.
	lowNumbers  []*field
	highNumbers map[protowire.Number]*field
}

type cardinality uint8

const (
	single cardinality = iota
	list
	keyed // a map
)

type field struct {
	name protoreflect.Name
	// member is the name as JSON, with its colon.
	member string
	// whenAbsent is the JSON of the field when it is not on the wire. If empty, the field is left out.
	whenAbsent  string
	index       int
	oneof       int // or noOneof
	kind        protoreflect.Kind
	wireType    protowire.Type
	cardinality cardinality
	message     *message
	symbols     symbols
}

const noOneof = -1

// symbols has the JSON of an enum's values.
type symbols map[protoreflect.EnumNumber]string

func (m *message) field(number protowire.Number) *field {
	if int(number) < len(m.lowNumbers) {
		return m.lowNumbers[number]
	}
	return m.highNumbers[number]
}

// A planner plans each type once, so that a type can contain itself.
type planner struct {
	messages map[protoreflect.FullName]*message
	enums    map[protoreflect.FullName]symbols
}

func newPlanner() *planner {
	return &planner{messages: map[protoreflect.FullName]*message{}, enums: map[protoreflect.FullName]symbols{}}
}

func (p *planner) declarations(descriptors protoreflect.MessageDescriptors) (planned declarations) {
	for i := range descriptors.Len() {
		descriptor := descriptors.Get(i)
		if descriptor.IsMapEntry() && descriptor.Parent() != descriptor.ParentFile() {
			planned.mapEntries++
			continue
		}
		declared := declaration{message: p.message(descriptor), nested: p.declarations(descriptor.Messages())}
		planned.list = append(planned.list, declared)
	}
	return planned
}

func (p *planner) message(descriptor protoreflect.MessageDescriptor) *message {
	if planned := p.messages[descriptor.FullName()]; planned != nil {
		return planned
	}
	count := descriptor.Fields().Len()
	m := &message{
		name:        descriptor.Name(),
		shape:       shapeOf(descriptor),
		fields:      make([]field, count),
		oneofs:      descriptor.Oneofs().Len(),
		lowNumbers:  make([]*field, 2*count+1),
		highNumbers: map[protowire.Number]*field{},
	}
	p.messages[descriptor.FullName()] = m
	for i := range count {
		declared := descriptor.Fields().Get(i)
		m.fields[i] = p.field(declared)
		if descriptor.IsMapEntry() || m.shape == wrapper {
			// That the message is there says that its value is meant, so here a zero is known to be one.
			m.fields[i].whenAbsent = m.fields[i].defaultJSON(declared)
		}
		if int(declared.Number()) < len(m.lowNumbers) {
			m.lowNumbers[declared.Number()] = &m.fields[i]
		} else {
			m.highNumbers[declared.Number()] = &m.fields[i]
		}
	}
	m.showAbsentBesideZeros()
	return m
}

// showAbsentBesideZeros has a message with plain numbers write its other absent fields as null. Whether
// a number that is not on the wire was meant depends on what else the message could have said.
func (m *message) showAbsentBesideZeros() {
	isPlainNumber := func(f field) bool { return f.whenAbsent == logical.UnsetZero }
	if m.shape != object || !slices.ContainsFunc(m.fields, isPlainNumber) {
		return
	}
	for i := range m.fields {
		m.fields[i].whenAbsent = cmp.Or(m.fields[i].whenAbsent, "null")
	}
}

func (p *planner) field(descriptor protoreflect.FieldDescriptor) field {
	f := field{
		name:     descriptor.Name(),
		member:   strconv.Quote(string(descriptor.Name())) + ":",
		index:    descriptor.Index(),
		oneof:    noOneof,
		kind:     descriptor.Kind(),
		wireType: wireTypeOf(descriptor.Kind()),
	}
	if oneof := descriptor.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = oneof.Index()
	}
	if descriptor.IsMap() {
		f.cardinality = keyed
	} else if descriptor.IsList() {
		f.cardinality = list
	}
	if descriptor.Message() != nil {
		f.message = p.message(descriptor.Message())
	}
	if descriptor.Enum() != nil {
		f.symbols = p.symbols(descriptor.Enum())
	}
	f.whenAbsent = f.absentJSON(descriptor)
	return f
}

func (p *planner) symbols(enum protoreflect.EnumDescriptor) symbols {
	if planned := p.enums[enum.FullName()]; planned != nil {
		return planned
	}
	planned := symbols{}
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		if _, isAlias := planned[value.Number()]; !isAlias {
			planned[value.Number()] = strconv.Quote(string(value.Name()))
		}
	}
	if enum.FullName() == "google.protobuf.NullValue" {
		planned[0] = "null"
	}
	p.enums[enum.FullName()] = planned
	return planned
}

func (f *field) absentJSON(descriptor protoreflect.FieldDescriptor) string {
	if descriptor.HasPresence() && (!descriptor.HasDefault() || f.oneof != noOneof) {
		return ""
	}
	json := f.defaultJSON(descriptor)
	if json == "0" && !descriptor.HasDefault() {
		return logical.UnsetZero
	}
	return json
}

// defaultJSON is empty for a message.
func (f *field) defaultJSON(descriptor protoreflect.FieldDescriptor) string {
	switch {
	case f.cardinality == list:
		return "[]"
	case f.cardinality == keyed:
		return "{}"
	case f.message != nil:
		return ""
	}
	value := descriptor.Default()
	switch f.kind {
	case protoreflect.EnumKind:
		return f.symbols[value.Enum()]
	case protoreflect.StringKind:
		return string(logical.AppendString(nil, value.String()))
	case protoreflect.BytesKind:
		return string(logical.AppendBytes(nil, value.Bytes()))
	case protoreflect.FloatKind:
		return string(logical.AppendFloat(nil, value.Float(), 32))
	case protoreflect.DoubleKind:
		return string(logical.AppendFloat(nil, value.Float(), 64))
	}
	return value.String() // an integer or a bool
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}
