package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/journal"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// IsDir reports whether a path is a data folder that a flow has used.
func IsDir(path string) bool {
	_, err := os.Stat(filepath.Join(path, flowFile))
	return err == nil
}

// OpenDirToRead keeps processes out of a data folder, and changes nothing in it.
func OpenDirToRead(path string) (*Dir, error) {
	d := &Dir{path: path, log: slog.New(slog.DiscardHandler), lock: flock.New(filepath.Join(path, lockFile))}
	locked, err := d.lock.TryRLock()
	if err == nil && !locked {
		return nil, fmt.Errorf("a running process is using %s; stop it first", path)
	}
	return d, err
}

// OpenToRead opens a closed store of any layout. Nothing in its folder changes, even if it is damaged.
func (d *Dir) OpenToRead(name string) (db *DB, err error) {
	db = &DB{dir: d, name: d.latest(name), readOnly: true}
	db.files.Storage, err = storage.OpenFile(db.path(), true)
	if err != nil {
		return nil, db.explain(err)
	}
	options := &opt.Options{ReadOnly: true, Strict: opt.StrictAll}
	db.level, err = leveldb.Open(db.files, options)
	if errors.Is(err, io.EOF) {
		db.level, err = leveldb.Open(joinedJournals{files: db.files}, options)
	}
	if err != nil {
		_ = db.files.Close() // the first error is the one to report
		return nil, db.explain(err)
	}
	return db, nil
}

// joinedJournals shows all of a database's journals as its newest. There are two while a table is
// being written, and goleveldb then fails with io.EOF if it is opened to read only.
type joinedJournals struct{ files }

func (j joinedJournals) journals() ([]storage.FileDesc, error) {
	all, err := j.files.List(storage.TypeJournal)
	slices.SortFunc(all, func(a, b storage.FileDesc) int { return cmp.Compare(a.Num, b.Num) })
	return all, err
}

func (j joinedJournals) List(types storage.FileType) ([]storage.FileDesc, error) {
	if types != storage.TypeJournal {
		return j.files.List(types)
	}
	all, err := j.journals()
	return all[max(0, len(all)-1):], err
}

func (j joinedJournals) Open(fd storage.FileDesc) (storage.Reader, error) {
	if fd.Type != storage.TypeJournal {
		return j.files.Open(fd)
	}
	all, err := j.journals()
	var joined bytes.Buffer
	writer := journal.NewWriter(&joined)
	for _, part := range all {
		err = errors.Join(err, j.copyWrites(writer, part))
	}
	err = errors.Join(err, writer.Close())
	return journalInMemory{Reader: bytes.NewReader(joined.Bytes())}, err
}

func (j joinedJournals) copyWrites(to *journal.Writer, from storage.FileDesc) error {
	file, err := j.files.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	const strict, checksummed = true, true
	writes := journal.NewReader(file, nil, strict, checksummed)
	for {
		write, err := writes.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		copied, err := to.Next()
		if err == nil {
			_, err = io.Copy(copied, write)
		}
		if err != nil {
			return err
		}
	}
}

type journalInMemory struct{ *bytes.Reader }

func (journalInMemory) Close() error { return nil }
