package revert

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/ledger"
)

// A Request asks for the applied entries that match a filter to be reversed.
type Request struct {
	Filter
	// Reason, if there is one, is kept in the evidence.
	Reason string
	// Execute sends the reversals; otherwise they are only worked out.
	Execute bool
}

// A Filter picks entries. An entry must match every member that is set, and at least one must be.
type Filter struct {
	// AcceptedFrom and AcceptedTo bound when the ledger accepted the entry. Both are inclusive.
	AcceptedFrom time.Time `json:"acceptedFrom,omitzero"`
	AcceptedTo   time.Time `json:"acceptedTo,omitzero"`
	SellerID     string    `json:"sellerId,omitempty"`
	SKU          string    `json:"sku,omitempty"`
	// IDPrefix is the start of the eventId.
	IDPrefix  string `json:"idPrefix,omitempty"`
	Reference string `json:"reference,omitempty"`
}

// ErrNoFilter refuses a request that would match the whole ledger.
var ErrNoFilter = errors.New("a revert needs a filter, or it would undo the whole ledger")

// Check returns what is wrong with the request, whatever the flow.
func (r *Request) Check() error {
	if r.AcceptedFrom.IsZero() && r.AcceptedTo.IsZero() && r.SellerID+r.SKU+r.IDPrefix+r.Reference == "" {
		return ErrNoFilter
	}
	if !r.AcceptedTo.IsZero() && r.AcceptedTo.Before(r.AcceptedFrom) {
		return errors.New("the range of acceptance times ends before it starts")
	}
	for _, text := range []string{r.SellerID, r.SKU, r.IDPrefix, r.Reference} {
		if len(text) > ledger.MaxTextBytes {
			return fmt.Errorf("the filter %.40q is over %d bytes, so no entry can match it", text, ledger.MaxTextBytes)
		}
		if text != "" && strings.TrimSpace(text) == "" {
			return errors.New("a filter is only white space")
		}
	}
	if r.Reason == "" {
		return nil
	}
	return evidence.CheckReason(r.Reason)
}

// spelledBy returns the filter with its texts as a flow stores them. A prefix is no whole
// id: "deploy 7 " without its last space would also match "deploy 71".
func (f Filter) spelledBy(rules codec.Rules) Filter {
	const restOfID = "x"
	f.SellerID = rules.Canonical(f.SellerID)
	f.SKU = rules.Canonical(f.SKU)
	f.IDPrefix = strings.TrimSuffix(rules.Canonical(f.IDPrefix+restOfID), restOfID)
	return f
}

// matchesKey is the part of the filter that needs no decoded entry.
func (f *Filter) matchesKey(key string) bool {
	sellerID, sku := ledger.SplitKey(key)
	return (f.SellerID == "" || sellerID == f.SellerID) && (f.SKU == "" || sku == f.SKU)
}

// matchesEntry is the rest of the filter.
func (f *Filter) matchesEntry(e *ledger.Entry) bool {
	return e.Kind == ledger.Applied &&
		!e.AcceptedAt.Before(f.AcceptedFrom) &&
		(f.AcceptedTo.IsZero() || !e.AcceptedAt.After(f.AcceptedTo)) &&
		strings.HasPrefix(e.EventID, f.IDPrefix) &&
		(f.Reference == "" || e.Reference == f.Reference)
}
