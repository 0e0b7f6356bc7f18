package store

import (
	"hash/maphash"
	"math/rand/v2"

	"github.com/stockledger/stockledger/ledger"
)

// A keyHash stands for a ledger key in memory, where strings would cost the
// garbage collector a pointer each. Its seeds are random and secret, and it is
// never zero.
type keyHash [3]uint32

var keySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashKey(key string) keyHash {
	h := maphash.String(keySeeds[0], key)
	return keyHash{uint32(h), uint32(h >> 32), uint32(maphash.String(keySeeds[1], key)) | 1}
}

type levelSlot struct {
	hash keyHash
	// cut is the last cut that changed the level, which is pinned until that is on disk.
	cut   uint32
	level ledger.Level
}

const levelSlotBytes = 56

func (s *levelSlot) used() bool { return s.hash[2] != 0 }

// A levelCache is a hash table of levels, in half the memory of a map.
type levelCache struct {
	slots []levelSlot
	count int
	// limit is the most slots, unless pinned levels need more.
	limit int
	// Once it has loaded the disk's levels, and until it evicts one, a key that
	// it lacks is new.
	loaded, evicted bool
}

func (c *levelCache) home(hash uint64) int {
	return int(uint64(uint32(hash)) * uint64(len(c.slots)) >> 32)
}

// find returns a key's slot, or the unused one where it would go.
func (c *levelCache) find(h keyHash) *levelSlot {
	for i := c.home(uint64(h[0])); ; i++ {
		if i == len(c.slots) {
			i = 0
		}
		if s := &c.slots[i]; !s.used() || s.hash == h {
			return s
		}
	}
}

// add returns a key's slot, and whether it is new. Cuts up to written are on disk.
func (c *levelCache) add(h keyHash, written uint32) (*levelSlot, bool) {
	s := c.find(h)
	if s.used() {
		return s, false
	}
	if c.count >= len(c.slots)*3/4 {
		c.makeRoom(written)
		s = c.find(h)
	}
	s.hash = h
	c.count++
	return s, true
}

// makeRoom doubles the table or, at its limit, evicts a quarter of it.
func (c *levelCache) makeRoom(written uint32) {
	old, size := c.slots, min(2*len(c.slots), c.limit)
	if size <= len(old) {
		for i := range old {
			if s := &old[i]; s.used() && s.cut <= written && rand.N(4) == 0 {
				*s = levelSlot{}
				c.count--
			}
		}
		c.evicted, size = true, max(size, c.count*3/2)
	}
	c.slots = make([]levelSlot, size)
	for i := range old {
		if old[i].used() {
			*c.find(old[i].hash) = old[i]
		}
	}
}
