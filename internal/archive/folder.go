package archive

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/refusal"
)

// Names in an export's folder that are not part of the export.
const (
	// unfinishedName marks a folder whose first run has not ended, which tells it from one that has lost its manifest.
	unfinishedName  = "first-run-unfinished"
	nextName        = manifestName + ".next"
	windowsLockName = "lock"
)

// A Folder is an export that one process is adding a run to. If it is new, its Run is zero.
type Folder struct {
	*Export
	lock *flock.Flock
}

// Lock opens a folder for a run, and makes it if it is missing. It removes what a killed run has left.
func Lock(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &Folder{lock: flock.New(dir, flock.SetFlag(os.O_RDONLY))}
	if runtime.GOOS == "windows" { // it cannot lock a folder
		f.lock = flock.New(filepath.Join(dir, windowsLockName))
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, refusal.New("Wait for it to end", "another export is writing to %s", dir)
	}
	if err := f.open(dir); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close lets another process add a run.
func (f *Folder) Close() { _ = f.lock.Unlock() }

func (f *Folder) open(dir string) error {
	listed, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range listed {
		if entry.Name() != windowsLockName && entry.Name() != "lost+found" { // a volume of its own has that
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 || IsUnfinished(dir) {
		f.Export = &Export{dir: dir, Manifest: &Manifest{V: Version, ID: strings.ToLower(rand.Text())}}
		return errors.Join(f.removeLeftovers(), disk.WriteFile(f.pathOf(unfinishedName), nil))
	}
	f.Export, err = Open(dir)
	if errors.Is(err, ErrNoExport) {
		return refusal.New("Name an empty folder, or a new one", "%s has other files, and no export", dir)
	}
	if err != nil {
		return err
	}
	// Adding to an export that has lost a file would report a good backup.
	for _, file := range f.Files {
		if err := f.checkSize(file); err != nil {
			return err
		}
	}
	return f.removeLeftovers()
}

// IsUnfinished reports whether a folder's first run has begun, and not ended.
func IsUnfinished(dir string) bool {
	_, errMark := os.Stat(filepath.Join(dir, unfinishedName))
	_, errManifest := os.Stat(filepath.Join(dir, manifestName))
	return errMark == nil && errors.Is(errManifest, fs.ErrNotExist)
}

func (f *Folder) removeLeftovers() error {
	if err := f.checkUnlisted(); err != nil {
		return err
	}
	unlisted, err := f.unlisted()
	if f.Run > 0 {
		unlisted = append(unlisted, unfinishedName)
	}
	for _, name := range append(unlisted, nextName) {
		err = errors.Join(err, os.RemoveAll(f.pathOf(name)))
	}
	return err
}

// commit makes a run part of the export, in one step. Its files must be on the disk.
func (f *Folder) commit(next *Manifest) error {
	content, err := next.encode()
	if err != nil {
		return err
	}
	if err := disk.WriteFile(f.pathOf(nextName), content); err != nil {
		return err
	}
	if err := os.Rename(f.pathOf(nextName), f.pathOf(manifestName)); err != nil {
		return err
	}
	f.Manifest = next
	if err := disk.Sync(f.dir); err != nil {
		return fmt.Errorf("sync %s: %w", f.dir, err)
	}
	return f.removeLeftovers()
}
