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

// Successor is the name of the store that is built to replace the named one.
func Successor(name string) string { return name + buildingSuffix }

// Promote makes a store's successor the one that Open gives. Both must be closed.
func (d *Dir) Promote(name string) error {
	return d.DiskError(os.Rename(d.storePath(Successor(name)), d.storePath(name+builtSuffix)))
}

// latest returns the name under which a store lies until it is next opened.
func (d *Dir) latest(name string) string {
	if _, err := os.Stat(d.storePath(name + builtSuffix)); err == nil {
		return name + builtSuffix
	}
	return name
}

// finishSwap completes or undoes a swap.
func (d *Dir) finishSwap(name string) error {
	if err := d.Discard(Successor(name)); err != nil {
		return err
	}
	built := d.storePath(name + builtSuffix)
	if _, err := os.Stat(built); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.Discard(name); err != nil {
		return err
	}
	return d.DiskError(os.Rename(built, d.storePath(name)))
}
