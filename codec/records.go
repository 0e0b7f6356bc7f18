package codec

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// AppendEvent appends an event in the plain form.
func AppendEvent(dst []byte, e *ledger.Event) []byte {
	return append(object(dst).text(`{"eventId":`, e.EventID).event(e), '}')
}

func (o object) event(e *ledger.Event) object {
	o = o.text(`,"sellerId":`, e.SellerID).text(`,"sku":`, e.SKU).
		number(`,"deltaQuantity":`, e.DeltaQuantity).time(`,"eventTime":`, e.EventTime)
	if e.MinQuantity != nil {
		o = o.number(`,"minQuantity":`, *e.MinQuantity)
	}
	return o.optional(`,"reference":`, e.Reference)
}

// AppendEntry appends a changelog record's value.
func AppendEntry(dst []byte, e *ledger.Entry) []byte {
	o := object(dst).number(`{"v":`, int64(e.V)).text(`,"kind":`, string(e.Kind)).
		number(`,"seq":`, e.Seq).number(`,"quantity":`, e.Quantity).
		optional(`,"eventId":`, e.EventID).event(&e.Event).sharedTime(`,"acceptedAt":`, e.AcceptedAt).
		number(`,"source":{"partition":`, int64(e.Source.Partition)).number(`,"offset":`, e.Source.Offset)
	return append(append(o, '}').optional(`,"reason":`, string(e.Reason)).optional(`,"replayId":`, e.ReplayID), '}')
}

// AppendStock appends a stock record's value.
func AppendStock(dst []byte, s *ledger.Stock) []byte {
	return append(object(dst).text(`{"sellerId":`, s.SellerID).text(`,"sku":`, s.SKU).
		number(`,"quantity":`, s.Quantity).number(`,"seq":`, s.Seq).sharedTime(`,"updatedAt":`, s.UpdatedAt), '}')
}

// DecodeEntry reads a changelog record's value into e. It fails at a version
// or kind that this release does not know.
func DecodeEntry(value []byte, e *ledger.Entry) error {
	*e = ledger.Entry{}
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(value)
	var texts [4][]byte
	numbers := 0 // zero is a valid quantity, so a missing one must be counted
	err := j.ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "v":
			e.V, err = j.Int()
		case "kind":
			e.Kind, err = readKind(j)
		case "seq":
			e.Seq, err = j.Int64()
		case "quantity":
			e.Quantity, err = j.Int64()
			numbers++
		case "eventId":
			texts[0], err = j.StrBytes()
		case "sellerId":
			texts[1], err = j.StrBytes()
		case "sku":
			texts[2], err = j.StrBytes()
		case "reference":
			texts[3], err = j.StrBytes()
		case "deltaQuantity":
			e.DeltaQuantity, err = j.Int64()
			numbers++
		case "eventTime":
			e.EventTime, err = readTime(j)
		case "minQuantity":
			e.MinQuantity = new(int64)
			*e.MinQuantity, err = j.Int64()
		case "acceptedAt":
			e.AcceptedAt, err = readTime(j)
		case "source":
			e.Source, err = readSource(j)
		case "reason":
			var reason string
			reason, err = j.Str()
			e.Reason = ledger.Reason(reason)
		case "replayId":
			e.ReplayID, err = j.Str()
		default:
			err = j.Skip()
		}
		return err
	})
	setTexts(&e.Event, texts)
	switch {
	case e.V != ledger.Version && e.V != 0:
		return fmt.Errorf("the entry has format version %d and this release reads %d: upgrade stockledger", e.V, ledger.Version)
	case err != nil:
		return fmt.Errorf("the entry is not valid JSON: %w", err)
	case e.V == 0 || e.Seq < 1 || numbers != 2 || e.SellerID == "" || e.SKU == "" || e.AcceptedAt.IsZero() || !atEnd(j):
		return errors.New("the entry lacks one of v, seq, quantity, sellerId, sku, deltaQuantity and acceptedAt")
	case e.Kind != ledger.Applied && e.Kind != ledger.Refused && e.Kind != ledger.Correction:
		return fmt.Errorf("the entry has kind %.40q, which this release does not know: upgrade stockledger", e.Kind)
	case e.Kind != ledger.Correction && (e.EventID == "" || e.EventTime.IsZero()):
		return errors.New("the entry lacks its eventId or eventTime")
	}
	return nil
}

// DecodeStock reads a stock record's value.
func DecodeStock(value []byte) (s ledger.Stock, err error) {
	err = jx.DecodeBytes(value).ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "sellerId":
			s.SellerID, err = j.Str()
		case "sku":
			s.SKU, err = j.Str()
		case "quantity":
			s.Quantity, err = j.Int64()
		case "seq":
			s.Seq, err = j.Int64()
		case "updatedAt":
			s.UpdatedAt, err = readTime(j)
		default:
			err = j.Skip()
		}
		return err
	})
	if err != nil {
		return s, fmt.Errorf("the stock record is not valid JSON: %w", err)
	}
	if s.SellerID == "" || s.SKU == "" || s.Seq < 1 {
		return s, errors.New("the stock record lacks one of sellerId, sku and seq")
	}
	return s, nil
}

func readKind(j *jx.Decoder) (ledger.Kind, error) {
	kind, err := j.StrBytes()
	if string(kind) == string(ledger.Applied) { // spares an allocation for nearly every entry
		return ledger.Applied, err
	}
	return ledger.Kind(kind), err
}

func readTime(j *jx.Decoder) (t time.Time, err error) {
	text, err := j.StrBytes()
	if err == nil {
		err = t.UnmarshalText(text)
	}
	return t, err
}

func readSource(j *jx.Decoder) (s ledger.Source, err error) {
	err = j.ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "partition":
			s.Partition, err = j.Int32()
		case "offset":
			s.Offset, err = j.Int64()
		default:
			err = j.Skip()
		}
		return err
	})
	return s, err
}
