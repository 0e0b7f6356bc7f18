// Package erasure knows the sellers who have been erased from a ledger, without knowing their names.
package erasure

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// A Seller is what is kept of an erased seller: enough to know the name when it comes again.
type Seller struct {
	// SHA256 is the Tag of the sellerId, and Bytes its length.
	SHA256 string `json:"sha256"`
	Bytes  int    `json:"bytes"`
}

// Sellers is a set of erased sellers.
type Sellers []Seller

// Tag returns the SHA-256 of a sellerId, in hexadecimal.
func Tag(sellerID string) string {
	sum := sha256.Sum256([]byte(sellerID))
	return hex.EncodeToString(sum[:])
}

// With returns the set with some more sellers in it.
func (all Sellers) With(sellerIDs ...string) Sellers {
	all = slices.Clone(all)
	for _, id := range sellerIDs {
		if !all.Has(id) {
			all = append(all, Seller{SHA256: Tag(id), Bytes: len(id)})
		}
	}
	return all
}

// Without returns those that are not in another set.
func (all Sellers) Without(other Sellers) Sellers {
	return slices.DeleteFunc(slices.Clone(all), func(s Seller) bool { return slices.Contains(other, s) })
}

// Tags returns each seller's Tag.
func (all Sellers) Tags() (tags []string) {
	for _, seller := range all {
		tags = append(tags, seller.SHA256)
	}
	return tags
}

// Has reports whether a seller is in the set. It goes by the hash alone: a false length must not hide one.
func (all Sellers) Has(sellerID string) bool {
	return len(all) > 0 && all.hasName([]byte(sellerID))
}

func (all Sellers) hasName(name []byte) bool {
	sum := sha256.Sum256(name)
	var tag [2 * sha256.Size]byte
	hex.Encode(tag[:], sum[:])
	return slices.ContainsFunc(all, func(s Seller) bool { return s.SHA256 == string(tag[:]) })
}

// AreWellFormed reports whether each seller has a hash and a length.
func (all Sellers) AreWellFormed() bool {
	return !slices.ContainsFunc(all, func(s Seller) bool { return !IsSHA256(s.SHA256) || s.Bytes <= 0 })
}

// IsSHA256 reports whether a text is a SHA-256, in lower-case hexadecimal.
func IsSHA256(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}
