package history

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/store"
)

// A keyList has each ledger key of a store once, in the order of their first entries, with many
// to a row. It is quicker to read than the levels, and traffic on known keys does not change it.
//
// It has a lock of its own, so that a search does not wait behind a fold that waits for the disk.
type keyList struct {
	mu sync.Mutex
	// recent is the pages that the disk may lack. The last page stays in it until
	// it is full, so that small cuts do not make small rows.
	recent keyPages
	// unwritten is the bytes of the keys that have come since the last seal.
	unwritten int
}

// keyPages is some pages of a keyList, and the number of the first.
type keyPages struct {
	first int
	pages []store.Page
}

func (k keyPages) end() int { return k.first + len(k.pages) }

func (k keyPages) clone() keyPages { return keyPages{first: k.first, pages: slices.Clone(k.pages)} }

func (k keyPages) put(w *store.Write) {
	for i, page := range k.pages {
		w.Put(keyListRow, binary.BigEndian.AppendUint64(nil, uint64(k.first+i)), page)
	}
}

func openKeyList(db *store.DB) (*keyList, error) {
	l := new(keyList)
	lastRow, err := db.KeyAtOrBefore([]byte{keyListRow}, []byte{0xff})
	if lastRow != nil {
		l.recent.first = int(binary.BigEndian.Uint64(lastRow)) + 1
	}
	return l, err
}

func (l *keyList) add(key []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.recent.pages); n == 0 || len(l.recent.pages[n-1]) >= store.PageBytes {
		l.recent.pages = append(l.recent.pages, nil)
	}
	last := &l.recent.pages[len(l.recent.pages)-1]
	*last = last.Add(key, nil)
	l.unwritten += len(key)
}

func (l *keyList) unwrittenBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unwritten
}

// seal returns the pages that have changed since the last seal, whose write must have ended.
func (l *keyList) seal() keyPages {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unwritten == 0 {
		return keyPages{}
	}
	l.unwritten = 0
	return l.recent.clone()
}

// written lets go of the sealed pages that are now on disk, but for the last.
func (l *keyList) written(sealed keyPages) {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := max(len(sealed.pages)-1, 0)
	l.recent.first += done
	l.recent.pages = slices.Delete(l.recent.pages, 0, done)
}

func (l *keyList) recentPages() keyPages {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.recent.clone()
}
