package store

import (
	"bufio"
	"errors"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// files is LevelDB's folder, with a buffer in front of each new table. LevelDB
// by itself makes a system call for every block, at a tenth of a busy store's CPU.
type files struct{ storage.Storage }

func (f files) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err != nil || fd.Type != storage.TypeTable {
		return file, err
	}
	return tableFile{bufio.NewWriterSize(file, 64<<10), file}, nil
}

type tableFile struct {
	*bufio.Writer
	file storage.Writer
}

func (t tableFile) Sync() error  { return errors.Join(t.Flush(), t.file.Sync()) }
func (t tableFile) Close() error { return errors.Join(t.Flush(), t.file.Close()) }

func (db *database) open(path string, o *opt.Options) (err error) {
	if db.files.Storage, err = storage.OpenFile(path, false); err != nil {
		return err
	}
	if db.DB, err = leveldb.Open(db.files, o); err != nil {
		_ = db.files.Close() // the first error is the one to report
	}
	return err
}

func (db database) Close() error { return errors.Join(db.DB.Close(), db.files.Close()) }
