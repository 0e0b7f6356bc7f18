package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// Ignored stands in for the fault of a record that the mapping passes over. Such a record is not rejected.
var Ignored = &Fault{Detail: "the mapping passes over this record"}

// A condition is all that Mapping.Where says of one source with one sign.
type condition struct {
	source string
	// isNot says that the source must have none of the values, and not one of them.
	isNot   bool
	values  []string
	operand int
}

// HasConditions reports whether the mapping has any.
func (d *Decoder) HasConditions() bool { return len(d.conditions) > 0 }

func (d *Decoder) addCondition(text string) error {
	source, value, hasSign := strings.Cut(text, "=")
	source, isNot := strings.CutSuffix(source, "!")
	source = strings.TrimSpace(source)
	if !hasSign || source == "" {
		return fmt.Errorf("the condition %q is neither SOURCE=VALUE nor SOURCE!=VALUE", text)
	}
	i := slices.IndexFunc(d.conditions, func(c condition) bool { return c.source == source && c.isNot == isNot })
	if i < 0 {
		i = len(d.conditions)
		d.conditions = append(d.conditions, condition{
			source: source, isNot: isNot, operand: d.addOperand(source, NoField),
		})
		d.operands[d.conditions[i].operand].IsCondition = true
	}
	d.conditions[i].values = append(d.conditions[i].values, strings.TrimSpace(value))
	return nil
}

func (c *condition) isMetBy(raw *Raw) bool { return c.names(raw.operand(c.operand)) != c.isNot }

// names reports whether a value is one of the condition's. One that is absent or null is the empty text.
func (c *condition) names(v Value) bool {
	if v.Missing() {
		return slices.Contains(c.values, "")
	}
	return slices.ContainsFunc(c.values, func(value string) bool {
		return value == string(v.Bytes) || v.Type == jx.Number && isSameNumber(value, v.Bytes)
	})
}

func isSameNumber(text string, number []byte) bool {
	a, aIsNumber := parseDecimal([]byte(text))
	if !aIsNumber {
		return false
	}
	b, bIsNumber := parseDecimal(number)
	return bIsNumber && a.Cmp(b) == 0
}

// readHeaderConditions looks for each condition's source among the record's headers, as the outermost envelope.
func (d *Decoder) readHeaderConditions(raw *Raw, header func(name string) []byte) {
	for i := range d.conditions {
		name := d.operands[d.conditions[i].operand].Source
		text := header(name)
		if text == nil {
			text = header("ce_" + name)
		}
		if text != nil {
			raw.SetOperand(d.conditions[i].operand, Value{Type: jx.String, Bytes: text})
		}
	}
}

// takeOuterConditions lets an envelope answer a condition. A CloudEvent and its data may both
// have a "type", so either counts if the condition names it.
func (d *Decoder) takeOuterConditions(raw *Raw) {
	for i := range min(len(d.conditions), len(raw.outer)) {
		c, outer := &d.conditions[i], raw.outer[i]
		if outer.written() && (c.names(outer) || !raw.operand(c.operand).written()) {
			raw.SetOperand(c.operand, outer)
		}
	}
}

// leaveEnvelope keeps what an envelope says of the conditions, and clears the rest for what is inside it.
func (d *Decoder) leaveEnvelope(raw *Raw) {
	d.takeOuterConditions(raw)
	raw.outer = raw.outer[:0]
	for i := range d.conditions {
		raw.outer = append(raw.outer, raw.operand(d.conditions[i].operand))
	}
	raw.clearValues()
}
