package view

import (
	"slices"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A subject is a seller and SKU that a rejection is about. Either is empty if it could not be read.
type subject struct{ sellerID, sku string }

// subjectsOf returns the subject of each line of a rejected order, or else the rejection's own.
func subjectsOf(r *ledger.Rejection) []subject {
	var lines []subject
	if mayBeOfOrder(r) {
		lines = subjectsOfLines(r.Original)
	}
	if len(lines) == 0 {
		return []subject{{sellerID: r.SellerID, sku: r.SKU}}
	}
	return lines
}

func namesASeller(subjects []subject) bool {
	return slices.ContainsFunc(subjects, func(s subject) bool { return s.sellerID != "" })
}

func mayBeOfOrder(r *ledger.Rejection) bool {
	return r.EventID != "" && r.SellerID == "" && r.SKU == ""
}

// subjectsOfLines reads as far as it can, because the original of a large order is cut short.
func subjectsOfLines(order []byte) (subjects []subject) {
	readLine := func(j *jx.Decoder) error {
		var line subject
		err := j.ObjBytes(line.readField)
		if err == nil {
			subjects = append(subjects, line)
		}
		return err
	}
	_ = jx.DecodeBytes(order).ObjBytes(func(j *jx.Decoder, key []byte) error {
		if string(key) != "lines" {
			return j.Skip()
		}
		return j.Arr(readLine)
	})
	return subjects
}

func (s *subject) readField(j *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "sellerId":
		s.sellerID, err = j.Str()
	case "sku":
		s.sku, err = j.Str()
	default:
		err = j.Skip()
	}
	return err
}
