package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// DecodeOrder reads a record's value as an order or an action on one, and reports whether
// it is one. Only a record that is not a valid event may be given to it. With a fault, the
// request still has its OrderID, if that could be read.
//
// A flow with a mapping reads another program's records, which may look like orders by
// chance. There, only a record that is marked as plain can be one.
func (d *Decoder) DecodeOrder(r *ledger.OrderRequest, value []byte, h Headers) (isOrder bool, fault *Fault) {
	if h.Plain {
		d = d.plain
	}
	if !d.rules.Format.HasOrders() || len(value) > h.maxBytes() || d.hasMapping() {
		return false, nil
	}
	var raw rawOrder
	if raw.unwrap(value, h) != nil || !raw.isOrder() {
		return false, nil
	}
	if h.IsProtobuf {
		raw.dropUnsetZeros()
	}
	if h.Translated {
		raw.action = actionOfSymbol(raw.action)
	}
	*r = ledger.OrderRequest{}
	return true, d.buildOrder(r, &raw)
}

// DecodeOrderBody reads the body of an HTTP request into r, whose OrderID and Action the
// route has set. r keeps its EventTime if the body has none. An action's body may be empty.
func (d *Decoder) DecodeOrderBody(r *ledger.OrderRequest, body []byte) *Fault {
	if len(body) > ledger.MaxEventBytes {
		return ledger.Faultf(ledger.TooLarge, "the order is over the limit of %d bytes", ledger.MaxEventBytes)
	}
	var raw rawOrder
	body = bytes.TrimSpace(bytes.TrimPrefix(body, byteOrderMark))
	switch {
	case len(body) == 0:
	case body[0] != '{':
		return malformed("the body is not a JSON object")
	default:
		if err := raw.read(body, new(envelope)); err != nil {
			return malformed(fmt.Sprintf("the body is not valid JSON: %.120s", err))
		}
	}
	route := *r
	if raw.orderID.Missing() {
		raw.orderID = Text(route.OrderID)
	}
	if raw.action.Missing() {
		raw.action = Text(string(route.Action))
	}
	if fault := d.buildOrder(r, &raw); fault != nil {
		return fault
	}
	if r.OrderID != d.rules.Canonical(route.OrderID) || r.Action != route.Action {
		return ledger.Faultf(ledger.Invalid, "the body has another orderId or action than the path")
	}
	return nil
}

// CheckOrder returns a request as the flow reads it, or its fault. The request needs an EventTime.
func (d *Decoder) CheckOrder(r ledger.OrderRequest) (ledger.OrderRequest, *Fault) {
	checked := ledger.OrderRequest{OrderID: r.OrderID, Action: r.Action}
	fault := d.DecodeOrderBody(&checked, AppendOrder(nil, &r))
	return checked, fault
}

func (d *Decoder) hasMapping() bool {
	for f, reader := range d.readers {
		if reader.constant.written() || reader.negate || reader.source != "" && reader.source != Field(f).String() {
			return true
		}
	}
	return d.HasEach()
}

// buildOrder keeps r's EventTime if raw has none.
func (d *Decoder) buildOrder(r *ledger.OrderRequest, raw *rawOrder) *Fault {
	values := orderValues{decoder: d, fault: raw.fault}
	r.OrderID = values.text("orderId", raw.orderID)
	r.Action = ledger.OrderAction(values.text("action", raw.action))
	if !raw.eventTime.Missing() {
		r.EventTime = values.time("eventTime", raw.eventTime)
	}
	if !raw.holdSeconds.Missing() {
		r.HoldSeconds = values.number("holdSeconds", raw.holdSeconds)
		values.fail(ledger.CheckHoldSeconds(&r.HoldSeconds))
	}
	r.Lines = values.lines(raw.lines)
	if fault := cmp.Or(checkVersion(raw.schemaVersion), values.fault); fault != nil {
		return fault
	}
	if fault := checkOrder(r); fault != nil {
		return fault
	}
	return checkOrderSize(r)
}

// checkOrder has the rules that do not depend on how the request was written.
func checkOrder(r *ledger.OrderRequest) *Fault {
	actions := []ledger.OrderAction{ledger.PlaceOrder, ledger.ConfirmOrder, ledger.ReleaseOrder, ledger.ExtendOrder}
	isOrder := r.Action == ledger.PlaceOrder
	switch {
	case r.OrderID == "":
		return ledger.Faultf(ledger.Invalid, "orderId is missing")
	case !slices.Contains(actions, r.Action):
		return ledger.Faultf(ledger.Invalid, "action %.40q is not confirm, release or extend", r.Action)
	case r.EventTime.IsZero():
		return ledger.Faultf(ledger.Invalid, "eventTime is missing")
	case isOrder && len(r.Lines) == 0:
		return ledger.Faultf(ledger.Invalid, "an order needs at least one line in lines, or else an action")
	case len(r.Lines) > ledger.MaxOrderLines:
		return tooManyLines()
	case !isOrder && len(r.Lines) > 0:
		return ledger.Faultf(ledger.Invalid, "lines cannot be given with an action, which acts on all of them")
	case !isOrder && r.Action != ledger.ExtendOrder && r.HoldSeconds != 0:
		return ledger.Faultf(ledger.Invalid, "holdSeconds cannot be given with the action %s", r.Action)
	}
	return nil
}

func tooManyLines() *Fault {
	return ledger.Faultf(ledger.Invalid, "an order can have at most %d lines", ledger.MaxOrderLines)
}

// checkOrderSize refuses an order that would be too large to read once it is forwarded in the plain form.
func checkOrderSize(r *ledger.OrderRequest) *Fault {
	const longestLineBytes = 3*len(`\u0000`)*ledger.MaxTextBytes + 80
	mayBeTooLarge := (len(r.Lines)+1)*longestLineBytes > ledger.MaxEventBytes
	if mayBeTooLarge && len(AppendOrder(nil, r)) > ledger.MaxEventBytes {
		return ledger.Faultf(ledger.TooLarge, "the order is over the limit of %d bytes", ledger.MaxEventBytes)
	}
	return nil
}

// orderValues checks an order's values, and keeps the first fault.
type orderValues struct {
	decoder *Decoder
	fault   *Fault
}

func (o *orderValues) fail(fault *Fault) { o.fault = cmp.Or(o.fault, fault) }

func (o *orderValues) invalid(name string, v Value, problem error) {
	o.fail(ledger.Faultf(ledger.Invalid, "%s %.40q %v", name, v.withoutMembers(), problem))
}

// text reads a value by the rules of a SKU. It is empty if it is missing.
func (o *orderValues) text(name string, v Value) string {
	if v.Missing() {
		return ""
	}
	if v.Type == jx.String && o.decoder.rules.respellsNames() {
		v.Bytes = canonical(v.Bytes)
	}
	text, fault := checkText(SKU, v)
	if fault != nil {
		o.fail(ledger.Faultf(fault.Reason, "%s%s", name, fault.Detail[len(SKU.String()):]))
	}
	return string(text)
}

func (o *orderValues) number(name string, v Value) int64 {
	n, err := parseWhole(v.Bytes)
	if err != nil {
		o.invalid(name, v, err)
	}
	return n
}

func (o *orderValues) time(name string, v Value) time.Time {
	t, err := ParseTime(v.Bytes, o.decoder.zone)
	if err != nil {
		o.invalid(name, v, err)
	}
	return t
}

// lines adds up those of one SKU and location, in the place of the first.
func (o *orderValues) lines(raw []rawLine) []ledger.OrderLine {
	if o.fault != nil || len(raw) == 0 {
		return nil
	}
	lines := make([]ledger.OrderLine, 0, len(raw))
	for i := range raw {
		line := o.line(&raw[i])
		same := slices.IndexFunc(lines, func(other ledger.OrderLine) bool {
			return other.SKU == line.SKU && other.SellerID == line.SellerID && other.LocationID == line.LocationID
		})
		switch {
		case o.fault != nil:
		case same < 0:
			lines = append(lines, line)
		case line.Quantity > math.MaxInt64-lines[same].Quantity:
			o.fail(ledger.Faultf(ledger.Invalid, "the quantities of this SKU and location do not fit in 64 bits"))
		default:
			lines[same].Quantity += line.Quantity
		}
		if o.fault != nil {
			o.fault = ledger.Faultf(o.fault.Reason, "line %d: %s", i+1, o.fault.Detail)
			return nil
		}
	}
	return lines
}

func (o *orderValues) line(raw *rawLine) ledger.OrderLine {
	line := ledger.OrderLine{
		SellerID:   o.text("sellerId", raw.sellerID),
		SKU:        o.text("sku", raw.sku),
		LocationID: o.text("locationId", raw.locationID),
	}
	if !raw.quantity.Missing() {
		line.Quantity = o.number("quantity", raw.quantity)
	}
	switch {
	case line.SellerID == "":
		o.fail(ledger.Faultf(ledger.Invalid, "sellerId is missing"))
	case line.SKU == "":
		o.fail(ledger.Faultf(ledger.Invalid, "sku is missing"))
	case raw.quantity.Missing():
		o.fail(ledger.Faultf(ledger.Invalid, "quantity is missing"))
	case line.Quantity < 1:
		o.fail(ledger.Faultf(ledger.Invalid, "quantity is %d, and must be at least 1", line.Quantity))
	}
	return line
}
