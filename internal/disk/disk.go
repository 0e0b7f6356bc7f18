// Package disk makes files outlast a power cut, and tells one boot from the
// next, on each operating system.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Sync returns once a file's content, or a folder's list of names, is on the disk.
func Sync(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// Windows flushes only a handle that can write, and cannot flush a folder. NTFS journals its names itself.
	access := os.O_RDONLY
	if runtime.GOOS == "windows" {
		if info.IsDir() {
			return nil
		}
		access = os.O_WRONLY
	}
	f, err := os.OpenFile(path, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// WriteFile writes a private file, and returns once it and its name are on the disk.
func WriteFile(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return errors.Join(Sync(path), Sync(filepath.Dir(path)))
}

// Remove deletes a file if it exists, and returns once the disk knows.
func Remove(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}
