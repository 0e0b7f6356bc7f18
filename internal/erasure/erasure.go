// Package erasure knows the sellers who have been erased from a ledger, without knowing their names.
package erasure

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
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

// Has reports whether a seller is in the set.
func (all Sellers) Has(sellerID string) bool {
	return len(all) > 0 && all.hasName([]byte(sellerID))
}

func (all Sellers) hasName(name []byte) bool {
	if !slices.ContainsFunc(all, func(s Seller) bool { return s.Bytes == len(name) }) {
		return false
	}
	sum := sha256.Sum256(name)
	var tag [2 * sha256.Size]byte
	hex.Encode(tag[:], sum[:])
	return slices.ContainsFunc(all, func(s Seller) bool { return s.SHA256 == string(tag[:]) })
}

// AreNamedIn reports whether some text or junk has the name of any of the sellers, other than as
// part of a longer word.
func (all Sellers) AreNamedIn(text []byte) bool {
	for _, seller := range all {
		for start := 0; start+seller.Bytes <= len(text); start++ {
			end := start + seller.Bytes
			if isWordEdge(text, start) && isWordEdge(text, end) && all.hasName(text[start:end]) {
				return true
			}
		}
	}
	return false
}

func isWordEdge(text []byte, at int) bool {
	return at == 0 || at == len(text) || !isWordByte(text[at-1]) || !isWordByte(text[at])
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
