package history

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
)

// The key list has each ledger key of a store once, in the order of their first entries, with
// many to a row. It is quicker to read than the levels, and traffic on known keys does not change it.

// newKeys is the pages of the key list that one cut writes. The first may have begun in an earlier cut.
type newKeys struct {
	firstPage uint64
	pages     []store.Page
	// addedBytes is zero if the disk has all of these pages, or soon will.
	addedBytes int
}

// endOfKeyList returns where a store that has just been opened goes on with its key list.
func endOfKeyList(db *store.DB) (newKeys, error) {
	lastRow, err := db.KeyAtOrBefore([]byte{keyListRow}, []byte{0xff})
	if lastRow == nil {
		return newKeys{}, err
	}
	return newKeys{firstPage: binary.BigEndian.Uint64(lastRow) + 1}, nil
}

func (n *newKeys) add(key []byte) {
	if len(n.pages) == 0 || len(n.pages[len(n.pages)-1]) >= store.PageBytes {
		n.pages = append(n.pages, nil)
	}
	last := &n.pages[len(n.pages)-1]
	*last = last.Add(key, nil)
	n.addedBytes += len(key)
}

// next returns those of the next cut. That fills up the last page, so that small cuts do not make small rows.
func (n *newKeys) next() newKeys {
	last := max(len(n.pages)-1, 0)
	return newKeys{firstPage: n.firstPage + uint64(last), pages: slices.Clone(n.pages[last:])}
}

func (n *newKeys) put(w *store.Write) {
	if n.addedBytes == 0 {
		return
	}
	for i, page := range n.pages {
		w.Put(keyListRow, binary.BigEndian.AppendUint64(nil, n.firstPage+uint64(i)), page)
	}
}

// A KeyScan asks for the first few ledger keys that pass some test.
type KeyScan struct {
	// Only keys that have the Prefix are tested, from Start on.
	Prefix, Start string
	// Visit is given keys in any order, and some more than once. Each is valid until it returns.
	// It returns false if it wants no key that sorts after this one.
	Visit func(key []byte) (wantsLater bool)
}

// orderedKeysPerPage is about how many levels can be read in the time of one page of the key list.
const orderedKeysPerPage = 32

// ScanKeys visits at least every key that the scan wants. It reads the levels in order, which is
// best if a few of them are enough. Once that has taken as long as the key list would, it reads that list.
// So one scan is quick, and so is a series in which each starts where the last has stopped.
func (s *Store) ScanKeys(ctx context.Context, scan KeyScan) error {
	// Memory comes first, since a key that leaves it meanwhile is then on disk.
	recent, pagesInList := s.recentKeys()
	for _, page := range recent {
		scan.visitPage(page)
	}
	finished, err := s.scanInOrder(ctx, scan, pagesInList*orderedKeysPerPage)
	if finished || err != nil {
		return err
	}
	return s.db.Scan(ctx, []byte{keyListRow}, nil, func(_, page []byte) bool {
		scan.visitPage(page)
		return true
	})
}

// recentKeys returns the pages of the key list that the disk may lack, and the length of the whole list.
func (s *Store) recentKeys() (recent []store.Page, pagesInList uint64) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for _, cut := range s.unwritten() {
		recent = append(recent, cut.keys.pages...)
	}
	return recent, s.filling.keys.firstPage + uint64(len(s.filling.keys.pages))
}

// scanInOrder reads up to maxKeys of the levels on disk, and reports whether that was enough.
func (s *Store) scanInOrder(ctx context.Context, scan KeyScan, maxKeys uint64) (finished bool, err error) {
	var read uint64
	err = s.levels.ScanKeys(ctx, max(scan.Prefix, scan.Start), func(key []byte) bool {
		read++
		return read <= maxKeys && scan.selects(key) && scan.Visit(key)
	})
	return read <= maxKeys, err
}

func (scan *KeyScan) visitPage(page store.Page) {
	for key := range page.All() {
		if scan.selects(key) {
			scan.Visit(key)
		}
	}
}

func (scan *KeyScan) selects(key []byte) bool {
	hasPrefix := len(key) >= len(scan.Prefix) && string(key[:len(scan.Prefix)]) == scan.Prefix
	return hasPrefix && string(key) >= scan.Start
}
