package store

import (
	"os"
	"strings"
)

// Names returns the names of the folder's stores that start with a prefix.
func (d *Dir) Names(prefix string) (names []string) {
	stores, _ := os.ReadDir(d.storePath("")) // a new folder has none
	for _, entry := range stores {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// HasOtherLayout reports whether a store was written by a release with another layout.
func (d *Dir) HasOtherLayout(name string, layout Layout) bool {
	return len(d.layoutFiles(name)) > 0 && !d.HasLayout(name, layout)
}

// HasLayout reports whether a store is of a layout, so that Open would not replace it for that.
func (d *Dir) HasLayout(name string, layout Layout) bool {
	db := &DB{dir: d, name: name, layout: layout}
	_, err := os.Stat(db.layoutPath())
	return err == nil
}
