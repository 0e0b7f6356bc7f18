package disk

import (
	"fmt"
	"os"
)

// A TempFile holds what does not fit in memory.
type TempFile struct{ *os.File }

// NewTempFile makes one in dir or, if that is empty, in the system's folder for them.
func NewTempFile(dir string) (*TempFile, error) {
	file, err := os.CreateTemp(dir, "stockledger-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file (TMPDIR chooses the disk): %w", err)
	}
	// Where an open file can be removed, even a kill leaves nothing behind.
	_ = os.Remove(file.Name())
	return &TempFile{File: file}, nil
}

func (f *TempFile) Write(b []byte) (int, error) {
	n, err := f.File.Write(b)
	if err != nil {
		return n, fmt.Errorf("write a temporary file (TMPDIR chooses the disk): %w", err)
	}
	return n, nil
}

// Discard closes and removes the file.
func (f *TempFile) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
