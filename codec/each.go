package codec

import (
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// MaxElements is how many events Mapping.Each may make of one record.
const MaxElements = 5000

// noList is the Decoder's list if its mapping has no Each.
const noList = -1

// HasEach reports whether the mapping makes an event of each element of a list.
func (d *Decoder) HasEach() bool { return d.list != noList }

// unfoldElements yields once for a record, or with Mapping.Each once for each of its elements.
func (d *Decoder) unfoldElements(raw *Raw, yield func(*Fault) bool) (more bool) {
	if !d.HasEach() {
		return yield(d.Assemble(raw))
	}
	elements, fault := d.elementsOf(raw)
	if fault != nil {
		return yield(fault)
	}
	record := raws.Get().(*Raw)
	defer raws.Put(record)
	record.Reset()
	d.inherit(record, raw, anyField)
	clear(raw.siblings)
	for i, element := range elements {
		raw.element, raw.elementJSON = i+1, element.Bytes
		if !yield(d.inElement(raw, d.readElement(raw, element, record))) {
			return false
		}
	}
	return true
}

func (d *Decoder) elementsOf(raw *Raw) ([]Value, *Fault) {
	list, name := raw.operand(d.list), d.operands[d.list].Source
	if list.Type != jx.Array {
		// A condition whose source the record lacks may be meant for the elements.
		isOfOtherKind := func(c condition) bool { return raw.operand(c.operand).written() && !c.isMetBy(raw) }
		if slices.ContainsFunc(d.conditions, isOfOtherKind) {
			return nil, Ignored
		}
		return nil, ledger.Faultf(ledger.Invalid, "the record has no array %q for --each", name)
	}
	var elements []Value
	j := jx.DecodeBytes(list.Bytes)
	for iterator, _ := j.ArrIter(); iterator.Next(); { // it has been read once, so it is valid
		if len(elements) == MaxElements {
			return nil, ledger.Faultf(ledger.TooLarge, "%q has over %d elements, which is the limit", name, MaxElements)
		}
		element, _ := readValue(j)
		elements = append(elements, element)
	}
	if len(elements) == 0 {
		return nil, Ignored
	}
	return elements, nil
}

// readElement gives raw an element's values, and the record's for the sources that the element lacks.
func (d *Decoder) readElement(raw *Raw, element Value, record *Raw) *Fault {
	raw.clearValues()
	if element.Type != jx.Object {
		return ledger.Faultf(ledger.Invalid, "it is not an object")
	}
	if fault := d.open(element.Bytes, d.paths, raw, new(envelope)); fault != nil {
		return fault
	}
	// A record's quantity is likely to be the total of its elements.
	d.inherit(raw, record, func(f Field) bool { return f == NoField || f.Operation() == nil })
	for i, operand := range d.operands {
		if operand.ofRecord {
			raw.SetOperand(i, record.operand(i))
		}
	}
	return d.Assemble(raw)
}

// inElement says in a fault which element it is of.
func (d *Decoder) inElement(raw *Raw, fault *Fault) *Fault {
	if fault == nil || fault == Ignored || raw.element == 0 {
		return fault
	}
	fault.Detail = fmt.Sprintf("element %d of %q: %s", raw.element, d.operands[d.list].Source, fault.Detail)
	return fault
}

// A sibling is what tells the events of one record apart.
type sibling struct{ sellerID, sku, eventID, locationID, origin string }

func (r *Raw) noteSibling(s sibling, number int) {
	if r.siblings == nil {
		r.siblings = map[sibling]int{}
	}
	r.siblings[s] = number
}

// checkSiblings refuses an element with the id of an earlier one, which would pass for its duplicate.
func (d *Decoder) checkSiblings(raw *Raw, e *ledger.Event) *Fault {
	s := sibling{sellerID: e.SellerID, sku: e.SKU, eventID: e.EventID, locationID: e.LocationID, origin: e.Origin}
	if earlier := raw.siblings[s]; earlier > 0 {
		const detail = "it has the SKU and the eventId %.40q of element %d: " +
			"give each element its own id, as with --field 'eventId=$.id+id'"
		return ledger.Faultf(ledger.Invalid, detail, e.EventID, earlier)
	}
	raw.noteSibling(s, raw.element)
	return nil
}

// deriveElementID counts the identical elements of a record, as a file counts its rows.
func (r *Raw) deriveElementID(e *ledger.Event) string {
	s := sibling{eventID: r.DeriveID(e, 1), locationID: e.LocationID}
	occurrence := r.siblings[s] + 1
	r.noteSibling(s, occurrence)
	return r.DeriveID(e, int64(occurrence))
}
