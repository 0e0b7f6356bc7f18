package replay

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A Scope selects entries, and with them their keys. The zero Scope selects
// everything. A selected key is always rebuilt from its first entry.
type Scope struct {
	SellerID string `json:"sellerId,omitempty"`
	SKU      string `json:"sku,omitempty"`
	// From and To are event times. Both ends are included, as with the offsets.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Partitions and the offsets are the changelog's.
	Partitions []int32 `json:"partitions,omitempty"`
	FromOffset int64   `json:"fromOffset,omitempty"`
	ToOffset   *int64  `json:"toOffset,omitempty"`
}

// Everything reports whether the scope sets no limit.
func (s *Scope) Everything() bool {
	return s.SellerID == "" && s.SKU == "" && len(s.Partitions) == 0 && s.wholeHistory()
}

func (s *Scope) wholeHistory() bool {
	return s.From.IsZero() && s.To.IsZero() && s.FromOffset == 0 && s.ToOffset == nil
}

func (s *Scope) String() string {
	var parts []string
	add := func(set bool, text string) {
		if set {
			parts = append(parts, text)
		}
	}
	add(s.Everything(), "everything")
	add(s.SellerID != "", fmt.Sprintf("seller %q", s.SellerID))
	add(s.SKU != "", fmt.Sprintf("SKU %q", s.SKU))
	add(!s.From.IsZero(), "from "+s.From.UTC().Format(time.RFC3339))
	add(!s.To.IsZero(), "to "+s.To.UTC().Format(time.RFC3339))
	add(len(s.Partitions) > 0, fmt.Sprintf("partitions %v", s.Partitions))
	add(s.FromOffset > 0, fmt.Sprintf("from offset %d", s.FromOffset))
	if s.ToOffset != nil {
		add(true, fmt.Sprintf("to offset %d", *s.ToOffset))
	}
	return strings.Join(parts, ", ")
}

// Describe gives the scope, and keeps a replay that skips the audit from passing for a full one.
func (r *Request) Describe() string {
	if r.NoAudit {
		return r.String() + ", without the audit"
	}
	return r.String()
}

// These keep a request, and so its evidence, small.
const (
	maxViews      = 64
	maxViewBytes  = 256
	maxPartitions = 10_000
)

// Check returns what is wrong with the request, whatever the flow.
func (r *Request) Check() error {
	switch {
	case r.SellerID != "" && !codec.ValidText(r.SellerID) || r.SKU != "" && !codec.ValidText(r.SKU):
		return fmt.Errorf("a seller or a SKU is at most %d bytes of UTF-8", ledger.MaxTextBytes)
	case !r.To.IsZero() && r.To.Before(r.From):
		return errors.New("the time window ends before it starts")
	case r.FromOffset < 0 || r.ToOffset != nil && *r.ToOffset < r.FromOffset:
		return errors.New("the offset range is negative or ends before it starts")
	case len(r.Partitions) > 0 && slices.Min(r.Partitions) < 0:
		return errors.New("a partition cannot be negative")
	case r.Reset && (!r.Publish || len(r.Views) == 0):
		return errors.New("a reset rebuilds views, so it needs publish and at least one view")
	case len(r.Views)+len(r.RetireViews) > maxViews:
		return fmt.Errorf("a replay names at most %d views", maxViews)
	case len(r.Partitions) > maxPartitions:
		return fmt.Errorf("a scope names at most %d partitions", maxPartitions)
	}
	for _, view := range slices.Concat(r.Views, r.RetireViews) {
		if view == "" || len(view) > maxViewBytes {
			return fmt.Errorf("a view's URL or id is 1 to %d bytes", maxViewBytes)
		}
		if u, err := url.Parse(view); err == nil && u.User != nil {
			return errors.New("a view's URL goes into the evidence, so it cannot hold a password: use a token")
		}
	}
	return nil
}

// partitions returns the changelog partitions that can hold selected keys.
func (s *Scope) partitions(count int32) (selected []int32, err error) {
	if len(s.Partitions) > 0 && slices.Max(s.Partitions) >= count {
		return nil, fmt.Errorf("the changelog has partitions 0 to %d, not %d", count-1, slices.Max(s.Partitions))
	}
	for p := range count {
		oneKey := s.SellerID != "" && s.SKU != ""
		elsewhere := oneKey && p != ledger.Owner([]byte(ledger.Key(s.SellerID, s.SKU)), count)
		if !elsewhere && (len(s.Partitions) == 0 || slices.Contains(s.Partitions, p)) {
			selected = append(selected, p)
		}
	}
	return selected, nil
}

func (s *Scope) hasKey(key []byte) bool {
	if s.SellerID == "" && s.SKU == "" {
		return true
	}
	colon := bytes.IndexByte(key, ':')
	return colon >= 0 && (s.SKU == "" || string(key[colon+1:]) == s.SKU) &&
		(s.SellerID == "" || bytes.HasPrefix(key, ledger.AppendKey(make([]byte, 0, 64), s.SellerID, "")))
}

func (s *Scope) hasTime(t time.Time) bool {
	return (s.From.IsZero() || !t.Before(s.From)) && (s.To.IsZero() || !t.After(s.To))
}

func (s *Scope) hasOffset(offset int64) bool {
	return offset >= s.FromOffset && (s.ToOffset == nil || offset <= *s.ToOffset)
}

// hasEntry reports whether the scope selects an entry of one of its keys.
func (s *Scope) hasEntry(e *ledger.Logged) bool {
	return s.hasTime(e.EventTime) && s.hasOffset(e.Offset)
}
