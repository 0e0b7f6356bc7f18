package history

import (
	"context"

	"github.com/stockledger/stockledger/internal/store"
)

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
	recent := s.keys.recentPages()
	for _, page := range recent.pages {
		scan.visitPage(page)
	}
	finished, err := s.scanInOrder(ctx, scan, recent.end()*orderedKeysPerPage)
	if finished || err != nil {
		return err
	}
	return s.db.Scan(ctx, []byte{keyListRow}, nil, func(_, page []byte) bool {
		scan.visitPage(page)
		return true
	})
}

// scanInOrder reads up to maxKeys of the levels on disk, and reports whether that was enough.
func (s *Store) scanInOrder(ctx context.Context, scan KeyScan, maxKeys int) (finished bool, err error) {
	read := 0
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
