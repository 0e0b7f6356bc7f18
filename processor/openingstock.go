package processor

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
)

// An Opening identifies a flow's opening stock.
type Opening struct {
	Keys   int64  `json:"keys"`
	Digest string `json:"digest"`
	// At is Setup.OpeningAt.
	At time.Time `json:"at,omitzero"`
}

// DescribeOpening checks a new flow's opening stock and identifies it, whatever its order.
func DescribeOpening(opening iter.Seq2[ledger.Stock, error]) (Opening, error) {
	described, err := Setup{Opening: opening}.describeOpening(codec.LatestRules)
	return Opening(described), err
}

func (s Setup) hasOpening() bool { return s.Opening != nil || s.OpeningByLocation != nil }

// checkOpening finds what is wrong with the settings of the opening stock, without reading it.
func (s Setup) checkOpening() error {
	switch {
	case s.Opening != nil && s.OpeningByLocation != nil:
		return errors.New("give the opening stock with locations or without, not both")
	case s.OpeningAt.IsZero():
		return nil
	case !s.hasOpening():
		return errors.New("there is a time for the opening stock, but no such stock")
	case s.OpeningAt.Year() < ledger.FirstYear || time.Until(s.OpeningAt) > ledger.MaxCountAhead:
		const problem = "the opening stock is dated %s, and must be from %d to now"
		return fmt.Errorf(problem, s.OpeningAt.Format(time.RFC3339), ledger.FirstYear)
	}
	return nil
}

// openingStock yields the opening stock as a flow with these rules spells it.
func (s Setup) openingStock(rules codec.Rules) iter.Seq2[ledger.Opening, error] {
	return func(yield func(ledger.Opening, error) bool) {
		yieldCanonical := func(o ledger.Opening, err error) bool {
			o.SellerID = rules.Canonical(o.SellerID)
			o.SKU = rules.Canonical(o.SKU)
			o.LocationID = rules.Canonical(o.LocationID)
			return yield(o, err)
		}
		if s.OpeningByLocation != nil {
			s.OpeningByLocation(yieldCanonical)
			return
		}
		s.Opening(func(stock ledger.Stock, err error) bool {
			unnamed := ledger.Opening{SellerID: stock.SellerID, SKU: stock.SKU, Quantity: stock.Quantity}
			return yieldCanonical(unnamed, err)
		})
	}
}

// describeOpening checks the opening stock and identifies it. It is zero if there is none.
func (s Setup) describeOpening(rules codec.Rules) (flow.Opening, error) {
	if !s.hasOpening() {
		return flow.Opening{}, nil
	}
	var digest openingDigest
	checker := openingChecker{rules: rules, listed: map[ledger.ID]bool{}, totals: map[ledger.ID]int64{}}
	for stock, err := range s.openingStock(rules) {
		if err != nil {
			return flow.Opening{}, err
		}
		if err := checker.add(stock); err != nil {
			return flow.Opening{}, err
		}
		digest.add(stock)
	}
	if len(checker.totals) == 0 {
		return flow.Opening{}, errors.New("the opening stock is empty")
	}
	return flow.Opening{Keys: int64(len(checker.totals)), Digest: digest.String(), At: s.OpeningAt.UTC()}, nil
}

// An openingChecker finds the rows of an opening stock that cannot become entries.
type openingChecker struct {
	rules codec.Rules
	// listed is by key and location, and totals by key.
	listed map[ledger.ID]bool
	totals map[ledger.ID]int64
}

func (c openingChecker) add(stock ledger.Opening) error {
	key := ledger.Key(stock.SellerID, stock.SKU)
	place := ledger.IDOfLocation(key, stock.LocationID)
	hash := ledger.NewID(key, "")
	total := c.totals[hash] + stock.Quantity
	hasLocation := stock.LocationID != ""
	switch {
	case !codec.ValidText(stock.SellerID) || !codec.ValidText(stock.SKU):
		return fmt.Errorf("the opening stock has the key %.80q, which is not a valid seller and SKU", key)
	case hasLocation && !codec.ValidText(stock.LocationID):
		return fmt.Errorf("the opening stock has the location %.80q, which is not valid", stock.LocationID)
	case hasLocation && c.rules.Format < ledger.FieldLocationID.Since:
		return fmt.Errorf("the opening stock has locations, and this flow was made with format %d", c.rules.Format)
	case c.listed[place] && hasLocation:
		return fmt.Errorf("the opening stock lists %q in %q twice: give each location one row", key, stock.LocationID)
	case c.listed[place]:
		return fmt.Errorf("the opening stock lists %q twice: give each seller and SKU one row", key)
	case total < c.totals[hash] != (stock.Quantity < 0):
		return fmt.Errorf("the opening stock of %q, over all its locations, does not fit in 64 bits", key)
	}
	c.listed[place] = true
	c.totals[hash] = total
	return nil
}

// An openingDigest is the sum of the SHA-256 of each row's quantity, key and location.
type openingDigest struct{ sum, row big.Int }

func (d *openingDigest) add(stock ledger.Opening) {
	hashed := binary.BigEndian.AppendUint64(nil, uint64(stock.Quantity))
	hashed = ledger.AppendKey(hashed, stock.SellerID, stock.SKU)
	if stock.LocationID != "" {
		hashed = append(append(hashed, 0xff), stock.LocationID...) // no UTF-8 has that byte
	}
	hash := sha256.Sum256(hashed)
	d.sum.Add(&d.sum, d.row.SetBytes(hash[:]))
}

func (d *openingDigest) String() string { return hex.EncodeToString(d.sum.Bytes()) }
