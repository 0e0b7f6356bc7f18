package revert

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// MaxExceptions bounds the entries that a Filter leaves out.
const MaxExceptions = 500

// An Exception names one entry that a Filter leaves out. An eventId could not: several SKUs
// and locations may have the same one.
type Exception struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	Seq      int64  `json:"seq"`
}

// String gives the ledger key and the seq, as in "acme:MUG@12".
func (e Exception) String() string { return fmt.Sprintf("%s@%d", ledger.Key(e.SellerID, e.SKU), e.Seq) }

// ParseException reads what Exception.String gives.
func ParseException(text string) (Exception, error) {
	at := strings.LastIndexByte(text, '@')
	seq, err := strconv.ParseInt(text[at+1:], 10, 64)
	if at < 0 || err != nil || !strings.Contains(text[:at], ":") {
		return Exception{}, fmt.Errorf("%.60q is not SELLER:SKU@SEQ", text)
	}
	sellerID, sku := ledger.SplitKey(text[:at])
	return Exception{SellerID: sellerID, SKU: sku, Seq: seq}, nil
}

func (e Exception) compare(other Exception) int {
	return cmp.Or(cmp.Compare(e.Seq, other.Seq), cmp.Compare(e.SKU, other.SKU), cmp.Compare(e.SellerID, other.SellerID))
}

func (f *Filter) checkExceptions() error {
	if len(f.Except) > MaxExceptions {
		return fmt.Errorf("a filter leaves out at most %d entries", MaxExceptions)
	}
	for _, e := range f.Except {
		isTooLong := max(len(e.SellerID), len(e.SKU)) > ledger.MaxTextBytes
		if e.SellerID == "" || e.SKU == "" || e.Seq < 1 || isTooLong {
			return fmt.Errorf("%.60q is to be left out, and cannot be an entry", e.String())
		}
	}
	return nil
}

// spellExceptions returns a sorted copy, with the names as a flow stores them.
func spellExceptions(exceptions []Exception, rules codec.Rules) []Exception {
	spelled := slices.Clone(exceptions)
	for i, e := range spelled {
		spelled[i].SellerID, spelled[i].SKU = rules.Canonical(e.SellerID), rules.Canonical(e.SKU)
	}
	slices.SortFunc(spelled, Exception.compare)
	return spelled
}

// leavesOut needs the exceptions in order, as spelledBy leaves them.
func (f *Filter) leavesOut(e *ledger.Entry) bool {
	entry := Exception{SellerID: e.SellerID, SKU: e.SKU, Seq: e.Seq}
	_, isListed := slices.BinarySearchFunc(f.Except, entry, Exception.compare)
	return isListed
}
