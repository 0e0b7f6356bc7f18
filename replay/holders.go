package replay

import (
	"cmp"
	"iter"
	"math"

	"github.com/stockledger/stockledger/ledger"
)

// A scopeHash stands for a ledger.Scope. A text that is absent has the hash zero, and every other an odd one.
type scopeHash struct{ location, origin uint64 }

// anyText is no text's hash.
const anyText = math.MaxUint64 - 1

func (s scopeHash) overlaps(other scopeHash) bool {
	return overlap(s.location, other.location) && overlap(s.origin, other.origin)
}

func overlap[Hash uint32 | uint64](a, b Hash) bool { return a == b || a == 0 || b == 0 }

// holders finds the entries that have taken an id. An id that is used once costs one row. Its
// further entries are listed by scope, so that a search does not grow with the id's locations.
type holders struct {
	first   map[ledger.ID]int32
	further map[scopedID][]int32
	entries []joinedEntry
}

type scopedID struct {
	id ledger.ID
	scopeHash
}

type joinedEntry struct {
	mark
	// earlier is how many of the holders came before this entry.
	earlier int32
}

func newHolders() holders {
	return holders{first: map[ledger.ID]int32{}, further: map[scopedID][]int32{}}
}

func (h *holders) clear() {
	clear(h.first)
	clear(h.further)
	h.entries = h.entries[:0]
}

func (h *holders) count() int32 { return int32(len(h.entries)) }

func (h *holders) add(m *mark) {
	index := h.count()
	h.entries = append(h.entries, joinedEntry{mark: *m, earlier: index})
	first, isTaken := h.first[m.id]
	if !isTaken {
		h.first[m.id] = index
		return
	}
	h.entries[first].set(hasFurther, true)
	for _, location := range []uint64{m.scope.location, anyText} {
		for _, origin := range []uint64{m.scope.origin, anyText} {
			list := scopedID{id: m.id, scopeHash: scopeHash{location: location, origin: origin}}
			h.further[list] = append(h.further[list], index)
		}
	}
}

// overlapping yields, in no order, those of the first so many holders that claim a mark's id.
func (h *holders) overlapping(m *mark, among int32) iter.Seq[*joinedEntry] {
	return func(yield func(*joinedEntry) bool) {
		index, isTaken := h.first[m.id]
		if !isTaken || index >= among {
			return
		}
		first := &h.entries[index]
		if first.scope.overlaps(m.scope) && !yield(first) || !first.is(hasFurther) {
			return
		}
		for _, scope := range m.scope.overlappingLists() {
			for _, index := range h.further[scopedID{id: m.id, scopeHash: scope}] {
				if index < among && !yield(&h.entries[index]) {
					return
				}
			}
		}
	}
}

// overlappingLists returns the scopes under which holders.further has all that overlap this one, each once.
func (s scopeHash) overlappingLists() []scopeHash {
	location, origin := cmp.Or(s.location, anyText), cmp.Or(s.origin, anyText)
	lists := append(make([]scopeHash, 0, 4), scopeHash{location: location, origin: origin})
	if s.location != 0 {
		lists = append(lists, scopeHash{origin: origin})
	}
	if s.origin != 0 {
		lists = append(lists, scopeHash{location: location})
	}
	if s.location != 0 && s.origin != 0 {
		lists = append(lists, scopeHash{})
	}
	return lists
}
