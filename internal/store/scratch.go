package store

import (
	"os"
	"path/filepath"
)

// scratchDir holds files that are of no use once their process has ended.
const scratchDir = "scratch"

// NewScratchFile makes a file that the caller should remove. What a kill leaves is
// removed when the folder is next opened.
func (d *Dir) NewScratchFile() (*os.File, error) {
	folder := filepath.Join(d.path, scratchDir)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, d.DiskError(err)
	}
	file, err := os.CreateTemp(folder, "")
	return file, d.DiskError(err)
}

// clearScratch only frees space, so it may fail.
func (d *Dir) clearScratch() { _ = os.RemoveAll(filepath.Join(d.path, scratchDir)) }
