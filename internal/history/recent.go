package history

import (
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// newRows is the entries and ids of one cut.
type newRows struct{ entries, ids *recentRows }

func noNewRows() newRows {
	return newRows{entries: newRecentRows(ledgerKeyOf), ids: newRecentRows(idOf)}
}

func (n *newRows) bytes() int { return n.entries.bytes() + n.ids.bytes() }

// unwritten returns the cuts that the disk may lack, the newest first. The caller holds s.changing.
func (s *Store) unwritten() []newRows {
	if sealed := s.sealed.Load(); sealed != nil {
		return []newRows{s.filling, *sealed}
	}
	return []newRows{s.filling}
}

// recentEntries returns a key's entries in memory. A read of the disk after it gets all the others.
func (s *Store) recentEntries(key string) (groups []recentGroup) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for _, cut := range s.unwritten() {
		groups = append(groups, cut.entries.group(key))
	}
	return groups
}

// recentIDs is recentEntries for the rows of an id.
func (s *Store) recentIDs(id ledger.ID) (groups []recentGroup) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for _, cut := range s.unwritten() {
		groups = append(groups, cut.ids.group(string(id[:])))
	}
	return groups
}

// recentRows is the rows of one kind that have come since a cut. It finds them by group: the
// start of the row key that a read asks for. Only a read makes the index, so a view that
// is being built pays nothing for it.
type recentRows struct {
	log     store.RowLog
	groupOf func(rowKey []byte) []byte

	places map[string][]uint32
	// indexed is how many rows are in places, and lastPlace is that of the last one.
	indexed   int
	lastPlace uint32
}

func newRecentRows(groupOf func(rowKey []byte) []byte) *recentRows {
	return &recentRows{groupOf: groupOf, places: map[string][]uint32{}}
}

// indexBytesPerRow is about what the index takes for a row that has a group to itself.
const indexBytesPerRow = 80

func (r *recentRows) bytes() int { return r.log.Bytes() + r.indexed*indexBytesPerRow }

// A recentGroup is the rows that a group had at some moment. Later rows do not disturb it.
type recentGroup struct {
	log    store.RowLog
	places []uint32
}

func (r *recentRows) group(name string) recentGroup {
	r.index()
	places := r.places[name]
	if len(places) == 0 {
		return recentGroup{}
	}
	return recentGroup{log: store.RowLog{Pages: slices.Clone(r.log.Pages)}, places: places}
}

func (r *recentRows) index() {
	for place, rowKey := range r.log.From(r.lastPlace) {
		if r.indexed > 0 && place == r.lastPlace {
			continue
		}
		name := string(r.groupOf(rowKey))
		r.places[name] = append(r.places[name], place)
		r.lastPlace = place
		r.indexed++
	}
}

// newestFirst visits the rows until visit returns false, and reports whether it never did.
func (g recentGroup) newestFirst(visit func(rowKey, value []byte) (more bool)) bool {
	for _, place := range slices.Backward(g.places) {
		if !visit(g.log.At(place)) {
			return false
		}
	}
	return true
}
