package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/syndtr/goleveldb/leveldb"
	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// A Layout names one kind of store and the version of its rows. A database of
// another layout is rebuilt.
type Layout string

// file marks a database as sound and of this layout.
func (l Layout) file() string { return "FORMAT-" + string(l) }

// A DB is one LevelDB in a Dir. It remembers its first failure.
type DB struct {
	level  *leveldb.DB
	files  files
	dir    *Dir
	name   string
	layout Layout

	pageFiles pageFiles
	logs      []*recordLog
	// readOnly says that not even damage is marked.
	readOnly bool

	// scans read in the background, until closing is set.
	scans   sync.WaitGroup
	closing atomic.Bool

	mu  sync.Mutex
	err error
}

// Open opens a database, or an empty one in place of one that is damaged or of
// another layout.
func (d *Dir) Open(name string, layout Layout, tuning Tuning) (*DB, error) {
	if err := d.finishSwap(name); err != nil {
		return nil, err
	}
	db := &DB{dir: d, name: name, layout: layout}
	db.pageFiles = pageFiles{open: map[int64]*os.File{}, limit: tuning.OpenFiles / 2}
	_, layoutErr := os.Stat(db.layoutPath())
	err := layoutErr
	if err == nil {
		err = db.open(tuning.options())
	}
	if err == nil {
		return db, nil
	}
	if !isDamage(err) {
		return nil, d.DiskError(err)
	}
	_, statErr := os.Stat(db.path())
	switch {
	case errors.Is(layoutErr, fs.ErrNotExist) && len(d.layoutFiles(name)) > 0:
		d.log.Info("a local store is of another release; rebuilding it", "store", db.path())
	case statErr == nil && layoutErr != nil: // that is how damage is marked when it is found
		d.log.Warn("a local store is marked as damaged; rebuilding it", "store", db.path())
	case statErr == nil:
		d.log.Warn("a local store is damaged; rebuilding it", "store", db.path(), "error", err)
	}
	return db, d.DiskError(db.create(tuning.options()))
}

func (db *DB) path() string       { return db.dir.storePath(db.name) }
func (db *DB) layoutPath() string { return filepath.Join(db.path(), db.layout.file()) }

func (db *DB) create(options *opt.Options) error {
	if err := os.RemoveAll(db.path()); err != nil {
		return err
	}
	if err := db.open(options); err != nil {
		return err
	}
	if err := os.WriteFile(db.layoutPath(), nil, 0o600); err != nil {
		return errors.Join(err, db.close())
	}
	return nil
}

func (db *DB) open(options *opt.Options) (err error) {
	db.files.Storage, err = storage.OpenFile(db.path(), false)
	if err != nil {
		return err
	}
	db.level, err = leveldb.Open(db.files, options)
	if err != nil {
		_ = db.files.Close() // the first error is the one to report
	}
	return err
}

func (db *DB) close() error { return errors.Join(db.level.Close(), db.files.Close()) }

// Close closes the database. It returns an error only if there was none before.
func (db *DB) Close() error {
	db.closing.Store(true)
	db.scans.Wait()
	db.pageFiles.closeAll()
	err := db.close()
	for _, log := range db.logs {
		err = errors.Join(err, log.tail.Close())
	}
	db.logs = nil
	if db.Err() != nil {
		return nil
	}
	return db.explain(err)
}

func (d *Dir) layoutFiles(name string) []string {
	files, _ := fs.Glob(os.DirFS(d.storePath(name)), Layout("*").file())
	return files
}

// Discard removes a closed database. A kill midway leaves it marked as damaged.
func (d *Dir) Discard(name string) error {
	for _, file := range d.layoutFiles(name) {
		_ = os.Remove(filepath.Join(d.storePath(name), file)) // if this fails, so does the next step
	}
	return d.DiskError(os.RemoveAll(d.storePath(name)))
}

// ErrDamaged says that a store found damage. It is rebuilt when next opened.
var ErrDamaged = errors.New("a local store is damaged and will be rebuilt")

// A damage is one that a store has found itself, in a row or a page.
type damage string

func (d damage) Error() string { return string(d) }

func isDamage(err error) bool {
	_, isOwnFinding := errors.AsType[damage](err)
	return isOwnFinding || dberrors.IsCorrupted(err) || errors.Is(err, fs.ErrNotExist)
}

// explain turns a LevelDB error into ErrDamaged or a refusal that names the disk.
func (db *DB) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, leveldb.ErrClosed):
		return err
	case db.readOnly:
		return fmt.Errorf("%s cannot be read: %w", db.path(), err)
	case isDamage(err):
		_ = os.Remove(db.layoutPath())
		return fmt.Errorf("%w: %s: %w", ErrDamaged, db.path(), err)
	}
	return db.dir.DiskError(err)
}

// failed explains a LevelDB error, if there is one, and remembers it.
func (db *DB) failed(err error) error { return db.Fail(db.explain(err)) }

// Damaged returns err or, if that is nil, fails the database for a problem in its data.
func (db *DB) Damaged(err error, problem string) error {
	if err != nil {
		return err
	}
	return db.failed(damage(problem))
}

// Fail remembers and returns err, if it is not nil.
func (db *DB) Fail(err error) error {
	if err != nil {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.err = cmp.Or(db.err, err)
	}
	return err
}

// Err returns the first failure of the disk or of the data on it.
func (db *DB) Err() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.err
}
