package ledger

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// MaxExactMoments is how many different event times a Chart is sure to count exactly.
const MaxExactMoments = 250_000

// A momentCounter counts different times in bounded memory. When it has too many, it keeps only those whose hash
// ends in one more zero bit, and each then stands for twice as many. That estimate is right to within 1%.
type momentCounter struct {
	// sample may have a time more than once, until it is compacted.
	sample   []int64
	zeroBits int
}

func (c *momentCounter) add(nanos int64) {
	if c.leavesOut(nanos) {
		return
	}
	c.sample = append(c.sample, nanos)
	if len(c.sample) < 2*MaxExactMoments {
		return
	}
	c.compact()
	for len(c.sample) > MaxExactMoments {
		c.zeroBits++
		c.sample = slices.DeleteFunc(c.sample, c.leavesOut)
	}
}

func (c *momentCounter) leavesOut(nanos int64) bool {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], uint64(nanos))
	return bits.TrailingZeros64(xxhash.Sum64(encoded[:])) < c.zeroBits
}

func (c *momentCounter) compact() {
	slices.Sort(c.sample)
	c.sample = slices.Compact(c.sample)
}

func (c *momentCounter) total() (moments int64, isEstimate bool) {
	c.compact()
	return int64(len(c.sample)) << c.zeroBits, c.zeroBits > 0
}
