package protobuf

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/stockledger/stockledger/internal/logical"
)

// A shape says how a message is written. All but object are types that stand for one plain value.
type shape uint8

const (
	object  shape = iota
	wrapper       // its only field
	variant       // the field that it has, or null
	timestamp
	date
	timeOfDay
	textDecimal
	binaryDecimal
)

// A plainType has the kinds of its fields, which are numbered from 1.
type plainType struct {
	shape shape
	kinds string
}

var plainTypes = map[protoreflect.FullName]plainType{
	"google.protobuf.DoubleValue": {wrapper, "double"},
	"google.protobuf.FloatValue":  {wrapper, "float"},
	"google.protobuf.Int64Value":  {wrapper, "int64"},
	"google.protobuf.UInt64Value": {wrapper, "uint64"},
	"google.protobuf.Int32Value":  {wrapper, "int32"},
	"google.protobuf.UInt32Value": {wrapper, "uint32"},
	"google.protobuf.BoolValue":   {wrapper, "bool"},
	"google.protobuf.StringValue": {wrapper, "string"},
	"google.protobuf.BytesValue":  {wrapper, "bytes"},
	"google.protobuf.Struct":      {wrapper, "repeated message"},
	"google.protobuf.ListValue":   {wrapper, "repeated message"},
	"google.protobuf.Value":       {variant, "enum,double,string,bool,message,message"},
	"google.protobuf.Timestamp":   {timestamp, "int64,int32"},
	"google.type.Date":            {date, "int32,int32,int32"},
	"google.type.TimeOfDay":       {timeOfDay, "int32,int32,int32,int32"},
	"google.type.Decimal":         {textDecimal, "string"},
	"confluent.type.Decimal":      {binaryDecimal, "bytes,uint32,int32"},
}

// shapeOf checks the fields too, since a schema can declare a type of its own under any name.
func shapeOf(descriptor protoreflect.MessageDescriptor) shape {
	plain, isKnown := plainTypes[descriptor.FullName()]
	if !isKnown {
		return object
	}
	var kinds []string
	for i := range descriptor.Fields().Len() {
		declared := descriptor.Fields().Get(i)
		if int(declared.Number()) != i+1 {
			return object
		}
		kind := declared.Kind().String()
		if declared.Cardinality() == protoreflect.Repeated {
			kind = "repeated " + kind
		}
		kinds = append(kinds, kind)
	}
	if strings.Join(kinds, ",") != plain.kinds {
		return object
	}
	return plain.shape
}

// appendPlainValue writes a value that its type does not allow, such as a date with no year, as an
// object. The codec refuses that if a field is read from it, and otherwise the record still counts.
func (r *reader) appendPlainValue(dst []byte, m *message, slots []slot) ([]byte, error) {
	switch m.shape {
	case wrapper:
		return r.appendField(dst, &m.fields[0], slots[0])
	case variant:
		chosen := slices.IndexFunc(slots, func(s slot) bool { return s.first != none })
		if chosen < 0 {
			return append(dst, "null"...), nil
		}
		return r.appendField(dst, &m.fields[chosen], slots[chosen])
	case timestamp:
		return logical.AppendInstant(dst, r.integer(slots[0]), r.integer(slots[1])), nil
	case binaryDecimal:
		return logical.AppendDecimal(dst, r.content(slots[0]), int(r.integer(slots[2]))), nil
	case date:
		if days, isDate := daysOf(r.integer(slots[0]), r.integer(slots[1]), r.integer(slots[2])); isDate {
			return logical.AppendDate(dst, days), nil
		}
	case timeOfDay:
		if seconds, isTime := secondsOf(r.integer(slots[0]), r.integer(slots[1]), r.integer(slots[2])); isTime {
			return logical.AppendTimeOfDay(dst, seconds, r.integer(slots[3])), nil
		}
	case textDecimal:
		if number, isNumber := plainDecimal(string(r.content(slots[0]))); isNumber {
			return append(dst, number...), nil
		}
	}
	return r.appendObject(dst, m, slots)
}

func daysOf(year, month, day int64) (days int64, isDate bool) {
	midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	y, m, d := midnight.Date()
	isDate = year > 0 && int64(y) == year && int64(m) == month && int64(d) == day
	return midnight.Unix() / (24 * 60 * 60), isDate
}

func secondsOf(hour, minute, second int64) (seconds int64, isTime bool) {
	isTime = min(hour, minute, second) >= 0 && hour < 24 && minute < 60 && second < 60
	return (hour*60+minute)*60 + second, isTime
}

// decimalSyntax captures the fraction and the exponent. Its bounds keep the number cheap to write.
var decimalSyntax = regexp.MustCompile(`^[+-]?\d{0,64}(?:\.(\d{0,64}))?(?:[eE]([+-]?\d{1,2}))?$`)

// plainDecimal writes text such as "+.25e1" as a JSON number with no exponent.
func plainDecimal(text string) (number string, isNumber bool) {
	parts := decimalSyntax.FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	exact, isNumber := new(big.Rat).SetString(text)
	if !isNumber {
		return "", false
	}
	exponent, _ := strconv.Atoi(parts[2]) // 0 if there is none
	return exact.FloatString(max(len(parts[1])-exponent, 0)), true
}
