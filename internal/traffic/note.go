// Package traffic counts what a partition's owner has seen lately, and turns it
// into a note that any server can read.
package traffic

import (
	"cmp"
	"slices"
	"time"
)

// A Note is stored beside an input offset, so that any server can show
// what that partition's owner sees.
type Note struct {
	// At is when the owner took the note.
	At time.Time `json:"at"`
	// Rates are events a second over the last few seconds.
	Accepted   float64 `json:"accepted"`
	Duplicates float64 `json:"duplicates"`
	Rejected   float64 `json:"rejected"`
	// Storm describes the duplicates of the last minute or two.
	Storm Storm `json:"storm,omitzero"`
}

// A Storm says where duplicates come from.
type Storm struct {
	// Redelivered counts the very record that was accepted, read again after a
	// rewind or a crash. Resent counts copies that a producer wrote again.
	Redelivered int64 `json:"redelivered"`
	Resent      int64 `json:"resent"`
	// Sellers are the ones with the most duplicates; the counts are lower bounds.
	Sellers []SellerCount `json:"sellers,omitempty"`
}

// A SellerCount is one seller's share of a Storm.
type SellerCount struct {
	SellerID   string `json:"sellerId"`
	Duplicates int64  `json:"duplicates"`
}

// StormSellers is how many sellers a Storm names.
const StormSellers = 5

// Add counts another storm's duplicates into s.
func (s *Storm) Add(o Storm) {
	s.Redelivered += o.Redelivered
	s.Resent += o.Resent
	for _, seller := range o.Sellers {
		i := slices.IndexFunc(s.Sellers, func(c SellerCount) bool { return c.SellerID == seller.SellerID })
		if i >= 0 {
			s.Sellers[i].Duplicates += seller.Duplicates
		} else {
			s.Sellers = append(s.Sellers, seller)
		}
	}
}

// Trim keeps the sellers with the most duplicates, largest first.
func (s *Storm) Trim() {
	slices.SortFunc(s.Sellers, func(a, b SellerCount) int {
		return cmp.Or(cmp.Compare(b.Duplicates, a.Duplicates), cmp.Compare(a.SellerID, b.SellerID))
	})
	s.Sellers = s.Sellers[:min(len(s.Sellers), StormSellers)]
}

// Cause names what most of the duplicates come from.
func (s *Storm) Cause() string {
	if s.Redelivered >= s.Resent {
		return "a rewind or a restart"
	}
	return "a producer that sends events again"
}

// Add counts another partition's traffic into t.
func (t *Note) Add(o Note) {
	t.Accepted += o.Accepted
	t.Duplicates += o.Duplicates
	t.Rejected += o.Rejected
	t.Storm.Add(o.Storm)
}
