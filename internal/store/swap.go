package store

import (
	"errors"
	"io/fs"
	"os"
)

// A rebuilt store grows beside the old one under the first suffix. Renaming it
// to the second is the moment at which it becomes the store, so a kill at any
// point leaves one whole copy.
const (
	buildingSuffix = ".building"
	builtSuffix    = ".built"
)

// Successor opens an empty store beside s, to be swapped for it.
func (s *Store) Successor() (*Store, error) {
	if err := s.db.dir.discard(s.db.name + buildingSuffix); err != nil {
		return nil, err
	}
	return s.db.dir.Open(s.db.name+buildingSuffix, s.options)
}

// Discard closes a store and removes it.
func (s *Store) Discard() error {
	_ = s.Close() // what it failed to write is about to go anyway
	return s.db.dir.discard(s.db.name)
}

// Swap closes s and its successor, and opens the successor under s's name.
// If that fails, so has s.
func (s *Store) Swap(successor *Store) (*Store, error) {
	dir, name := s.db.dir, s.db.name
	err := errors.Join(successor.Close(), successor.Err())
	_ = s.Close() // what it failed to write is about to go anyway
	if err == nil {
		err = dir.diskError(os.Rename(dir.storePath(name+buildingSuffix), dir.storePath(name+builtSuffix)))
	}
	var next *Store
	if err == nil {
		next, err = dir.Open(name, s.options)
	}
	return next, s.fail(err)
}

// finishSwap completes or undoes a swap.
func (d *Dir) finishSwap(name string) error {
	if err := d.discard(name + buildingSuffix); err != nil {
		return err
	}
	built := d.storePath(name + builtSuffix)
	if _, err := os.Stat(built); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.discard(name); err != nil {
		return err
	}
	return d.diskError(os.Rename(built, d.storePath(name)))
}
