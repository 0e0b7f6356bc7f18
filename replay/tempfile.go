package replay

import (
	"fmt"
	"os"
)

// A tempFile holds what does not fit in a replay's memory.
type tempFile struct{ *os.File }

func newTempFile(dir string) (*tempFile, error) {
	file, err := os.CreateTemp(dir, "stockledger-replay-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file (TMPDIR chooses the disk): %w", err)
	}
	// Where an open file can be removed, even a kill leaves nothing behind.
	_ = os.Remove(file.Name())
	return &tempFile{File: file}, nil
}

func (f *tempFile) Write(b []byte) (int, error) {
	n, err := f.File.Write(b)
	if err != nil {
		return n, fmt.Errorf("write a temporary file (TMPDIR chooses the disk): %w", err)
	}
	return n, nil
}

func (f *tempFile) discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
