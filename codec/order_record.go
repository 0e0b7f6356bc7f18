package codec

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// AppendOrder appends an order, or an action on one, in the plain form. A zero eventTime is left out.
func AppendOrder(dst []byte, r *ledger.OrderRequest) []byte {
	return append(object(dst).text(`{"orderId":`, r.OrderID).request(r), '}')
}

// request appends all but the orderId.
func (o object) request(r *ledger.OrderRequest) object {
	o = o.optionalTime(`,"eventTime":`, r.EventTime)
	o = o.optional(`,"action":`, string(r.Action))
	o = o.optionalNumber(`,"holdSeconds":`, r.HoldSeconds)
	if len(r.Lines) == 0 {
		return o
	}
	o = append(o, `,"lines":[`...)
	for _, line := range r.Lines {
		o = append(o.line(line), "},"...)
	}
	return append(o[:len(o)-1], ']')
}

// line leaves its object open.
func (o object) line(line ledger.OrderLine) object {
	o = o.text(`{"sellerId":`, line.SellerID)
	o = o.text(`,"sku":`, line.SKU)
	o = o.optional(`,"locationId":`, line.LocationID)
	return o.number(`,"quantity":`, line.Quantity)
}

func (o object) faults(faults []ledger.LineFault) object {
	if len(faults) == 0 {
		return o
	}
	o = append(o, `,"faults":[`...)
	for _, fault := range faults {
		o = o.line(fault.OrderLine).text(`,"reason":`, string(fault.Reason))
		o = append(o.number(`,"available":`, fault.Available), "},"...)
	}
	return append(o[:len(o)-1], ']')
}

func (o object) optionalTime(name string, t time.Time) object {
	if t.IsZero() {
		return o
	}
	return o.time(name, t)
}

// AppendOrderRecord appends the value of a record of the orders topic.
func AppendOrderRecord(dst []byte, r *ledger.OrderRecord) []byte {
	o := object(dst).number(`{"v":`, int64(r.V))
	o = o.text(`,"orderId":`, r.OrderID)
	o = o.number(`,"seq":`, r.Seq)
	o = o.optional(`,"state":`, string(r.State))
	o = o.request(&r.OrderRequest)
	o = o.optional(`,"reason":`, string(r.Reason))
	o = o.faults(r.Faults)
	o = o.optionalTime(`,"expiresAt":`, r.ExpiresAt)
	o = o.optionalTime(`,"arrivedAt":`, r.ArrivedAt)
	o = o.sharedTime(`,"acceptedAt":`, r.AcceptedAt)
	o = o.number(`,"source":{"partition":`, int64(r.Source.Partition))
	o = o.number(`,"offset":`, r.Source.Offset)
	return append(o, "}}"...)
}

// DecodeOrderRecord reads the value of a record of the orders topic into r. It fails at a
// version, a state or an action that this release does not know.
func DecodeOrderRecord(value []byte, r *ledger.OrderRecord) error {
	*r = ledger.OrderRecord{}
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	err := j.ObjBytes(func(j *jx.Decoder, name []byte) error { return readOrderMember(j, name, r) })
	switch {
	case r.V != ledger.OrderRecordVersion && r.V != 0:
		return fmt.Errorf("the record has format version %d, and this release reads %d", r.V, ledger.OrderRecordVersion)
	case len(value) == 0:
		return errors.New("the record has no value")
	case err != nil:
		return fmt.Errorf("the record is not valid JSON: %.200s", err.Error())
	case r.V == 0 || r.Seq <= 0 || r.OrderID == "" || r.AcceptedAt.IsZero() || !atEnd(j):
		return errors.New("the record lacks one of v, orderId, seq and acceptedAt")
	case r.State != ledger.OrderUnknown && !slices.Contains(ledger.OrderStates, r.State):
		return fmt.Errorf("the record has state %.40q, which this release does not know", r.State)
	case !r.HasRequest():
		return nil
	}
	if fault := checkOrder(&r.OrderRequest); fault != nil {
		return fmt.Errorf("the record's request is invalid: %w", fault)
	}
	return nil
}

func readOrderMember(j *jx.Decoder, name []byte, r *ledger.OrderRecord) (err error) {
	switch string(name) {
	case "v":
		r.V, err = j.Int()
	case "orderId":
		r.OrderID, err = j.Str()
	case "seq":
		r.Seq, err = j.Int64()
	case "state":
		r.State, err = readWord(j, ledger.OrderPending)
	case "eventTime":
		r.EventTime, err = readTime(j)
	case "action":
		r.Action, err = readWord(j, ledger.ConfirmOrder)
	case "holdSeconds":
		r.HoldSeconds, err = j.Int64()
	case "lines":
		err = j.Arr(func(j *jx.Decoder) error {
			line, err := readLineFault(j)
			r.Lines = append(r.Lines, line.OrderLine)
			return err
		})
	case "reason":
		r.Reason, err = readWord(j, ledger.Conflict)
	case "faults":
		err = j.Arr(func(j *jx.Decoder) error {
			fault, err := readLineFault(j)
			r.Faults = append(r.Faults, fault)
			return err
		})
	case "expiresAt":
		r.ExpiresAt, err = readTime(j)
	case "arrivedAt":
		r.ArrivedAt, err = readTime(j)
	case "acceptedAt":
		r.AcceptedAt, err = readTime(j)
	case "source":
		r.Source, err = readSource(j)
	default:
		err = j.Skip()
	}
	return err
}

// readLineFault also reads a line, which has fewer members.
func readLineFault(j *jx.Decoder) (f ledger.LineFault, err error) {
	err = j.ObjBytes(func(j *jx.Decoder, name []byte) (err error) {
		switch string(name) {
		case "sellerId":
			f.SellerID, err = j.Str()
		case "sku":
			f.SKU, err = j.Str()
		case "locationId":
			f.LocationID, err = j.Str()
		case "quantity":
			f.Quantity, err = j.Int64()
		case "reason":
			f.Reason, err = readWord(j, ledger.BelowMinimum)
		case "available":
			f.Available, err = j.Int64()
		default:
			err = j.Skip()
		}
		return err
	})
	return f, err
}
