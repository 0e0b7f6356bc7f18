package store

import (
	"encoding/binary"

	"github.com/stockledger/stockledger/ledger"
)

// A Filter is a Bloom filter of a fixed size that touches one cache line for
// an id, using the id's own bits as its hashes. When it is crowded it proves
// less, and more look-ups go to LevelDB.
type Filter struct {
	blocks [][2]uint64
	// Complete says that every stored id has been added.
	Complete bool
	// zero keeps the compiler from dropping the write of Warm.
	zero uint64
}

// NewFilter returns a filter that proves nothing until it is Complete.
func NewFilter(bytes int) *Filter { return &Filter{blocks: make([][2]uint64, bytes/16)} }

func (f *Filter) block(id ledger.ID) *[2]uint64 {
	return &f.blocks[uint64(binary.LittleEndian.Uint32(id[:]))*uint64(len(f.blocks))>>32]
}

// mask has one bit for each of four bytes.
func mask(b []byte) uint64 { return 1<<(b[0]&63) | 1<<(b[1]&63) | 1<<(b[2]&63) | 1<<(b[3]&63) }

// Add puts an id in the filter.
func (f *Filter) Add(id ledger.ID) {
	block := f.block(id)
	block[0] |= mask(id[8:])
	block[1] |= mask(id[12:])
}

// ProvesNew reports whether an id was certainly never added.
func (f *Filter) ProvesNew(id ledger.ID) bool {
	block := f.block(id)
	unsetBits := mask(id[8:])&^block[0] | mask(id[12:])&^block[1]
	return f.Complete && unsetBits != 0
}

// Warm draws an id's block into the CPU's cache. It writes, because a new page
// that is read first costs the system two faults.
func (f *Filter) Warm(id ledger.ID) { f.block(id)[0] |= f.zero }
