package revert

import "hash/maphash"

// A share is the entries of a partition that one pass deals with. It can be cut by
// key, and also by event, since one key may have millions of reversals.
type share struct{ keys, targets fraction }

// A fraction is the hashes that leave one remainder.
type fraction struct{ remainder, of uint32 }

var whole = fraction{of: 1}

func (f fraction) has(hash uint32) bool { return hash%f.of == f.remainder }

func (f fraction) halves() (first, second fraction) {
	return fraction{remainder: f.remainder, of: 2 * f.of}, fraction{remainder: f.remainder + f.of, of: 2 * f.of}
}

// keySeed makes a hash that is unrelated to the one which gave the keys their partition.
var keySeed = maphash.MakeSeed()

func hashOfKey(key []byte) uint64 { return maphash.Bytes(keySeed, key) }

func (s share) hasKey(key []byte) bool { return s.keys.has(uint32(hashOfKey(key))) }

func (s share) hasTarget(target targetID) bool { return s.targets.has(target.hash()) }
