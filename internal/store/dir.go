// Package store is what the local stores are made of: a data folder, the
// goleveldb databases in it, and a table of levels. The stores are caches: each
// is a fold of a log, and is rebuilt when it is in doubt.
package store

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/syndtr/goleveldb/leveldb"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/refusal"
)

// Names inside a data folder.
const (
	storesDir   = "stores"
	lockFile    = "lock"
	flowFile    = "flow-id"
	runningFile = "running" // holds the boot id while the folder is open
)

// A Dir is one process's data folder for one flow.
type Dir struct {
	path string
	log  *slog.Logger
	lock *flock.Flock

	// batches are lent for writes, which bounds how many stores write at once.
	batches chan *leveldb.Batch
	// bound says that the folder was found to belong to the running flow.
	// Until then nothing in it is changed.
	bound bool

	writingNote sync.Mutex
}

// OpenDir locks a data folder.
func OpenDir(path string, log *slog.Logger) (*Dir, error) {
	d := &Dir{path: path, log: log, lock: flock.New(filepath.Join(path, lockFile))}
	d.batches = make(chan *leveldb.Batch, 2)
	for range cap(d.batches) {
		d.batches <- leveldb.MakeBatchWithConfig(&leveldb.BatchConfig{GrowLimit: 1 << 30})
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, d.DiskError(err)
	}
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		return nil, refusal.New("Give each process its own Config.DataDir", "another process is using %s", path)
	}
	if err == nil {
		d.clearScratch()
	}
	return d, d.DiskError(err)
}

// Check refuses a folder that belongs to a flow other than the one with this
// id, which is empty if the cluster has none. It may be that flow's last copy.
func (d *Dir) Check(flowID string) error {
	owner, err := os.ReadFile(filepath.Join(d.path, flowFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return d.DiskError(err)
	case len(owner) > 0 && string(owner) != flowID:
		const wayOut = "It may be the last copy, so it is kept: " +
			"check Kafka.Brokers and Config.Flow, or use another Config.DataDir"
		return refusal.New(wayOut, "%s belongs to a flow (id %s) that this cluster does not have", d.path, owner)
	}
	return nil
}

// Bound reports whether Bind has succeeded.
func (d *Dir) Bound() bool { return d.bound }

// IsInDoubt reports whether Bind will discard the stores. They are written without fsync. The
// page cache outlives a process but not a boot, so only a folder left open in another boot is in doubt.
func (d *Dir) IsInDoubt() bool {
	boot := disk.BootID()
	lastBoot, err := os.ReadFile(filepath.Join(d.path, runningFile))
	leftOpen := err == nil && !d.bound
	return leftOpen && (boot == "" || string(lastBoot) != boot)
}

// Bind gives the folder to a flow that has passed its checks.
func (d *Dir) Bind(flowID string) error {
	if err := d.Check(flowID); err != nil || d.bound {
		return err
	}
	if d.IsInDoubt() {
		d.log.Warn("the machine may have lost power while the local stores were open; rebuilding them", "dir", d.path)
		if err := os.RemoveAll(filepath.Join(d.path, storesDir)); err != nil {
			return d.DiskError(err)
		}
	}
	err := errors.Join(
		disk.WriteFile(filepath.Join(d.path, flowFile), []byte(flowID)),
		disk.WriteFile(filepath.Join(d.path, runningFile), []byte(disk.BootID())),
	)
	d.bound = err == nil
	return d.DiskError(err)
}

// Close releases the folder. Its stores must be closed first.
func (d *Dir) Close() (err error) {
	if d.bound {
		err = filepath.WalkDir(d.path, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return disk.Sync(path)
		})
		if err == nil {
			err = os.Remove(filepath.Join(d.path, runningFile))
		}
	}
	return d.DiskError(errors.Join(err, d.lock.Unlock()))
}

// DiskError explains a failure to use the folder. It returns nil for nil.
func (d *Dir) DiskError(err error) error {
	if err == nil {
		return nil
	}
	return refusal.New("Nothing is lost: free or mend that disk, or use another Config.DataDir",
		"the disk at %s failed: %v", d.path, err)
}

func (d *Dir) storePath(name string) string { return filepath.Join(d.path, storesDir, name) }
