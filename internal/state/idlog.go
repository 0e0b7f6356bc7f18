package state

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// An idLog is a log of id rows that can be searched. Its index holds no ids, only
// their places, and is filled only by a search, which a restore never makes.
type idLog struct {
	store.RowLog
	// expectedRows sizes the index, which is filled again each time that it grows.
	expectedRows int
	// slots is a hash table of places plus one. It covers the first indexed
	// rows, of which the last is at lastPlace.
	slots     []uint32
	indexed   int
	lastPlace uint32
}

// bytes is the memory that the rows and their index take.
func (l *idLog) bytes() int {
	const usualSlotBytes = 12
	return l.Bytes() + l.Rows*usualSlotBytes
}

// scatter keeps a producer from choosing ids that crowd into one part of a table.
var scatter = rand.Uint64() | 1

// home is the slot at which the search for an id starts.
func (l *idLog) home(id []byte) int {
	slotBits := bits.TrailingZeros(uint(len(l.slots)))
	return int(binary.LittleEndian.Uint64(id) * scatter >> (64 - slotBits))
}

func (l *idLog) after(slot int) int { return (slot + 1) & (len(l.slots) - 1) }

func (l *idLog) index() {
	if 2*l.Rows > len(l.slots) {
		l.slots = make([]uint32, 1<<bits.Len(uint(2*max(l.Rows, l.expectedRows))))
		l.indexed, l.lastPlace = 0, 0
	}
	for place, id := range l.From(l.lastPlace) {
		if l.indexed > 0 && place == l.lastPlace {
			continue
		}
		slot := l.home(id)
		for l.slots[slot] != 0 {
			slot = l.after(slot)
		}
		l.slots[slot] = place + 1
		l.lastPlace = place
		l.indexed++
	}
}

// find returns the value of an id's latest row, or nil.
func (l *idLog) find(id ledger.ID) (latest []byte) {
	if l.Rows == 0 {
		return nil
	}
	if l.indexed < l.Rows {
		l.index()
	}
	for slot := l.home(id[:]); l.slots[slot] != 0; slot = l.after(slot) {
		if key, value := l.At(l.slots[slot] - 1); ledger.ID(key) == id {
			latest = value
		}
	}
	return latest
}
