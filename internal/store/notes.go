package store

import (
	"os"
	"path/filepath"

	"github.com/stockledger/stockledger/internal/disk"
)

// Path returns the folder's path.
func (d *Dir) Path() string { return d.path }

// ReadNote returns a small file that lies beside the stores.
func (d *Dir) ReadNote(name string) ([]byte, error) { return os.ReadFile(filepath.Join(d.path, name)) }

// WriteNote replaces such a file. A kill or a power cut leaves either the old one or the new.
func (d *Dir) WriteNote(name string, content []byte) error {
	d.writingNote.Lock()
	defer d.writingNote.Unlock()
	path := filepath.Join(d.path, name)
	if err := disk.WriteFile(path+buildingSuffix, content); err != nil {
		return d.DiskError(err)
	}
	return d.DiskError(os.Rename(path+buildingSuffix, path))
}
