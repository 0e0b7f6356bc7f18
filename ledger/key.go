package ledger

import (
	"encoding/binary"
	"strings"
)

// MaxKeyBytes is the length of the longest ledger key: that of a seller whose every byte is escaped.
const MaxKeyBytes = 3*MaxTextBytes + 1 + MaxTextBytes

var unescapeSeller = strings.NewReplacer("%3A", ":", "%25", "%")

// AppendKey appends the ledger key "sellerId:sku". Inside the seller, % and :
// are escaped, so the first colon always ends it.
func AppendKey(dst []byte, sellerID, sku string) []byte {
	for i := range len(sellerID) {
		switch c := sellerID[i]; c {
		case '%':
			dst = append(dst, "%25"...)
		case ':':
			dst = append(dst, "%3A"...)
		default:
			dst = append(dst, c)
		}
	}
	return append(append(dst, ':'), sku...)
}

// Key returns the ledger key of a seller's SKU.
func Key(sellerID, sku string) string {
	return string(AppendKey(make([]byte, 0, 96), sellerID, sku))
}

// SplitKey undoes Key.
func SplitKey(key string) (sellerID, sku string) {
	sellerID, sku, _ = strings.Cut(key, ":")
	if strings.Contains(sellerID, "%") {
		sellerID = unescapeSeller.Replace(sellerID)
	}
	return sellerID, sku
}

// Owner returns the partition that Java's default partitioner picks for key.
func Owner(key []byte, partitions int32) int32 { return int32(Hash(key)) % partitions }

// Hash is Kafka's murmur2 with the top bit cleared.
func Hash(key []byte) uint32 {
	const m = 0x5bd1e995
	h := 0x9747b28c ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i, b := range key {
			h ^= uint32(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return (h ^ h>>15) & 0x7fffffff
}
