package revert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/cluster"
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
	// Offsets, unless nil, are those of a dry run's Report. An entry that came after them is then left alone.
	Offsets []cluster.Span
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
	// EventIDs are whole ids, of which an entry must have one. A list that is empty but not nil is refused.
	EventIDs []string `json:"eventIds,omitempty"`
	// Except are entries that do not match, whatever the other members say. It is no filter by itself.
	Except []Exception `json:"except,omitempty"`
}

// MaxEventIDs bounds the ids of a Filter.
const MaxEventIDs = 1000

// ErrNoFilter refuses a request that would match the whole ledger.
var ErrNoFilter = errors.New("a revert needs a filter, or it would undo the whole ledger")

// Check returns what is wrong with the request, whatever the flow.
func (r *Request) Check() error {
	hasTime := !r.AcceptedFrom.IsZero() || !r.AcceptedTo.IsZero()
	if !hasTime && r.SellerID+r.SKU+r.IDPrefix+r.Reference == "" && r.EventIDs == nil {
		return ErrNoFilter
	}
	if err := cmp.Or(r.checkTimes(), r.checkEventIDs(), r.checkTexts(), r.checkExceptions()); err != nil {
		return err
	}
	if r.Reason == "" {
		return nil
	}
	return evidence.CheckReason(r.Reason)
}

func (f *Filter) checkTimes() error {
	const lastYear = 9999 // a report could not be written as JSON with a later one
	switch {
	case f.AcceptedFrom.Year() > lastYear || f.AcceptedTo.Year() > lastYear:
		return fmt.Errorf("an acceptance time is after the year %d", lastYear)
	case !f.AcceptedTo.IsZero() && f.AcceptedTo.Before(f.AcceptedFrom):
		return errors.New("the range of acceptance times ends before it starts")
	}
	return nil
}

func (f *Filter) checkEventIDs() error {
	switch {
	case f.EventIDs != nil && len(f.EventIDs) == 0:
		return errors.New("the list of event ids is empty")
	case len(f.EventIDs) > MaxEventIDs:
		return fmt.Errorf("a filter has at most %d event ids", MaxEventIDs)
	case slices.Contains(f.EventIDs, ""):
		return errors.New("an event id is empty")
	}
	return nil
}

func (f *Filter) checkTexts() error {
	for _, text := range append([]string{f.SellerID, f.SKU, f.IDPrefix, f.Reference}, f.EventIDs...) {
		if len(text) > ledger.MaxTextBytes {
			return fmt.Errorf("the filter %.40q is over %d bytes, so no entry can match it", text, ledger.MaxTextBytes)
		}
		if text != "" && strings.TrimSpace(text) == "" {
			return errors.New("a filter is only white space")
		}
	}
	return nil
}

// spelledBy returns the filter with its texts as a flow stores them, and its ids sorted.
// A prefix is no whole id: "deploy 7 " without its last space would also match "deploy 71".
func (f Filter) spelledBy(rules codec.Rules) Filter {
	const restOfID = "x"
	f.SellerID = rules.Canonical(f.SellerID)
	f.SKU = rules.Canonical(f.SKU)
	f.IDPrefix = strings.TrimSuffix(rules.Canonical(f.IDPrefix+restOfID), restOfID)
	f.EventIDs = slices.Clone(f.EventIDs)
	for i, id := range f.EventIDs {
		f.EventIDs[i] = rules.Canonical(id)
	}
	slices.Sort(f.EventIDs)
	f.EventIDs = slices.Compact(f.EventIDs)
	f.Except = spellExceptions(f.Except, rules)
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
		(f.Reference == "" || e.Reference == f.Reference) &&
		f.allowsID(e.EventID) &&
		!f.leavesOut(e)
}

// allowsID needs the ids in order, as spelledBy leaves them.
func (f *Filter) allowsID(eventID string) bool {
	_, isListed := slices.BinarySearch(f.EventIDs, eventID)
	return isListed || f.EventIDs == nil
}
