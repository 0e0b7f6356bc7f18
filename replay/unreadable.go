package replay

import (
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/stockledger/stockledger/internal/refusal"
)

// unreadableInput has the input records whose schemas this replay lacks. A processor may have had
// them, so such a record neither proves an entry nor shows it to be false.
type unreadableInput struct {
	mu sync.RWMutex
	// pages has a bit for each offset, by the first location of the page.
	pages map[location]*bitset.BitSet
}

const offsetsPerPage = 1 << 12

func (u *unreadableInput) add(source location) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pages == nil {
		u.pages = map[location]*bitset.BitSet{}
	}
	bit := source % offsetsPerPage
	if u.pages[source-bit] == nil {
		u.pages[source-bit] = new(bitset.BitSet)
	}
	u.pages[source-bit].Set(uint(bit))
}

// check is for a source that the audit is about to find fault with. It ends the replay if it could not read that.
func (u *unreadableInput) check(source location) error {
	u.mu.RLock()
	defer u.mu.RUnlock()
	bit := source % offsetsPerPage
	if page := u.pages[source-bit]; page == nil || !page.Test(uint(bit)) {
		return nil
	}
	return refusal.New("Check --schema-registry, and see docs/schemas.md#when-the-registry-fails",
		"the input record at partition %d offset %d cannot be audited without its schema",
		source.partition(), source.offset())
}
