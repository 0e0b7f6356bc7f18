package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/syndtr/goleveldb/leveldb"
	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/opt"
)

// formatFile marks a database as sound and of this layout. Its name changes
// whenever a row's layout does.
const formatFile = "FORMAT-2"

// A database is one LevelDB in a Dir.
type database struct {
	*leveldb.DB
	files files
	dir   *Dir
	name  string
}

// openDatabase opens a database, or an empty one in place of one that is
// damaged or of another format.
func (d *Dir) openDatabase(name string, o *opt.Options) (database, error) {
	db, path := database{dir: d, name: name}, d.storePath(name)
	_, err := os.Stat(filepath.Join(path, formatFile))
	if err == nil {
		if err = db.open(path, o); err == nil {
			return db, nil
		}
		if !dberrors.IsCorrupted(err) && !errors.Is(err, fs.ErrNotExist) {
			return db, d.diskError(err)
		}
	}
	if _, statErr := os.Stat(path); statErr == nil {
		d.log.Warn("a local store is damaged or of another format; rebuilding it", "store", path, "error", err)
	}
	if err := os.RemoveAll(path); err != nil {
		return db, d.diskError(err)
	}
	if err := db.open(path, o); err != nil {
		return db, d.diskError(err)
	}
	if err := os.WriteFile(filepath.Join(path, formatFile), nil, 0o600); err != nil {
		return db, d.diskError(errors.Join(err, db.Close()))
	}
	return db, nil
}

// discard removes a closed database. A kill midway leaves it marked as damaged.
func (d *Dir) discard(name string) error {
	_ = os.Remove(filepath.Join(d.storePath(name), formatFile))
	return d.diskError(os.RemoveAll(d.storePath(name)))
}

// ErrDamaged says that a store found damage. It is rebuilt when next opened.
var ErrDamaged = errors.New("a local store is damaged and will be rebuilt")

// explain turns a LevelDB error into ErrDamaged or a refusal that names the disk.
func (db database) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, leveldb.ErrClosed):
		return err
	case dberrors.IsCorrupted(err) || errors.Is(err, fs.ErrNotExist):
		_ = os.Remove(filepath.Join(db.dir.storePath(db.name), formatFile))
		return fmt.Errorf("%w: %s: %w", ErrDamaged, db.dir.storePath(db.name), err)
	}
	return db.dir.diskError(err)
}

// noCache is for rows that will not be read again soon. It leaves the cache to
// the tables' indexes and filters.
var noCache = &opt.ReadOptions{DontFillCache: true}

// get returns a row's value, or nil if there is none.
func (db database) get(key []byte, options *opt.ReadOptions) ([]byte, error) {
	value, err := db.Get(key, options)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, nil
	}
	return value, db.explain(err)
}

// number returns a row that holds one number, or zero if there is none.
func (db database) number(key []byte) (int64, error) {
	value, err := db.get(key, nil)
	n, _ := binary.Varint(value)
	return n, err
}
