package codec

import (
	"errors"
	"fmt"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// AppendStock appends a stock record's value.
func AppendStock(dst []byte, s *ledger.Stock) []byte {
	o := object(dst).text(`{"sellerId":`, s.SellerID)
	o = o.text(`,"sku":`, s.SKU)
	o = o.number(`,"quantity":`, s.Quantity)
	o = o.number(`,"held":`, s.Held)
	o = o.number(`,"available":`, s.Available)
	o = o.number(`,"seq":`, s.Seq)
	o = o.sharedTime(`,"updatedAt":`, s.UpdatedAt)
	return append(o, '}')
}

// DecodeStock reads a stock record's value.
func DecodeStock(value []byte) (s ledger.Stock, err error) {
	hasQuantity, hasAvailable := false, false
	err = jx.DecodeBytes(value).ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "sellerId":
			s.SellerID, err = j.Str()
		case "sku":
			s.SKU, err = j.Str()
		case "quantity":
			s.Quantity, err = j.Int64()
			hasQuantity = true
		case "held":
			s.Held, err = j.Int64()
		case "available":
			s.Available, err = j.Int64()
			hasAvailable = true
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
	if s.SellerID == "" || s.SKU == "" || !hasQuantity || s.Seq < 1 {
		return s, errors.New("the stock record lacks one of sellerId, sku, quantity and seq")
	}
	if !hasAvailable { // a processor of format 1 wrote it
		s.Available = s.Quantity - s.Held
	}
	return s, nil
}
