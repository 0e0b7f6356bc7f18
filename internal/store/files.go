package store

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// files is LevelDB's folder, with two changes to how it is read and written.
type files struct{ storage.Storage }

// Create puts a buffer in front of each new table. LevelDB by itself makes a
// system call for every block, at a tenth of a busy store's CPU.
func (f files) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err != nil || fd.Type != storage.TypeTable {
		return file, err
	}
	return tableFile{Writer: bufio.NewWriterSize(file, 64<<10), file: file}, nil
}

type tableFile struct {
	*bufio.Writer
	file storage.Writer
}

func (t tableFile) Sync() error  { return errors.Join(t.Flush(), t.file.Sync()) }
func (t tableFile) Close() error { return errors.Join(t.Flush(), t.file.Close()) }

// Open hides the write that a kill cut short at the end of the newest journal.
// Strict mode would take it for damage, and the whole store would be rebuilt.
// Each write holds its own checkpoint, so the store just resumes from the one before.
func (f files) Open(fd storage.FileDesc) (storage.Reader, error) {
	file, err := f.Storage.Open(fd)
	if err != nil || fd.Type != storage.TypeJournal {
		return file, err
	}
	journals, err := f.List(storage.TypeJournal)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if slices.ContainsFunc(journals, func(other storage.FileDesc) bool { return other.Num > fd.Num }) {
		return file, nil
	}
	size, err := withoutTornTail(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return shortenedFile{SectionReader: io.NewSectionReader(file, 0, size), Closer: file}, nil
}

type shortenedFile struct {
	*io.SectionReader
	io.Closer
}
