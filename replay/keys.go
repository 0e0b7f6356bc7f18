package replay

import (
	"crypto/sha256"
	"hash/maphash"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// The memory that a key takes besides its text, and that each copy of it adds.
const (
	keyStateBytes  = 240
	copyStateBytes = 64
)

var hashSeed = maphash.MakeSeed()

// A keyRange is the keys whose 32-bit hashes are from one number up to another.
type keyRange struct{ from, to uint64 }

var everyKey = keyRange{to: 1 << 32}

func (r keyRange) has(name []byte) bool {
	if r == everyKey {
		return true
	}
	hash := maphash.Bytes(hashSeed, name) >> 32
	return r.from <= hash && hash < r.to
}

// keyName returns a key as it is, or a short stand-in for one that is too long for the ledger.
func keyName(key []byte) []byte {
	if len(key) <= ledger.MaxKeyBytes {
		return key
	}
	sum := sha256.Sum256(key)
	return slices.Concat(key[:ledger.MaxKeyBytes], sum[:])
}

// A keyTable holds the state of a range of keys, by their names, within a size.
type keyTable struct {
	keyRange
	states          map[string]*keyState
	copies          int
	bytes, maxBytes int
}

func (t *keyTable) state(name []byte) *keyState {
	k := t.states[string(name)]
	if k == nil {
		k = &keyState{copies: make([]copyState, t.copies)}
		t.states[string(name)] = k
		t.bytes += t.size(len(name), k)
	}
	return k
}

func (t *keyTable) size(nameBytes int, k *keyState) int {
	bytes := nameBytes + keyStateBytes + t.copies*copyStateBytes + cap(k.stockValue)
	if k.locations != nil {
		bytes += k.locations.bytes
	}
	return bytes
}

func (t *keyTable) remove(name string) {
	if k := t.states[name]; k != nil {
		t.bytes -= t.size(len(name), k)
		delete(t.states, name)
	}
}

func (t *keyTable) setStockValue(k *keyState, value []byte) {
	t.bytes += cap(value) - cap(k.stockValue)
	k.stockValue = value
}

// isFull is false if no split can help, as when one key has very many locations.
func (t *keyTable) isFull() bool { return t.bytes > t.maxBytes && len(t.states) > 1 && t.to-t.from > 1 }

// split gives up half of the table's range, and returns that half.
func (t *keyTable) split() keyRange {
	upper := keyRange{from: t.from + (t.to-t.from)/2, to: t.to}
	t.to = upper.from
	for name := range t.states {
		if upper.has([]byte(name)) {
			t.remove(name)
		}
	}
	return upper
}
