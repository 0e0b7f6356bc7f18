package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A page file lies beside LevelDB's own, and is for pages that are written once and read at
// random. Such a read is one system call, and costs a quarter of a LevelDB look-up. The
// store keeps the pages' places in a row, so a file counts only once that row is written.

// A PageSpan is where a file has a page, with its checksum.
type PageSpan struct{ Offset, Length uint32 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is CRC-32C, which processors work out in hardware.
func Checksum(bytes []byte) uint32 { return crc32.Checksum(bytes, castagnoli) }

// pageFiles are those of a database that are open for reading, by their numbers.
type pageFiles struct {
	mu    sync.Mutex
	open  map[int64]*os.File
	limit int
}

func (db *DB) pageFilePath(number int64) string {
	return filepath.Join(db.path(), fmt.Sprintf("pages-%d", number))
}

// A PageWriter fills one page file.
type PageWriter struct {
	file *bufio.Writer
	end  uint32
}

// Add appends a page.
func (w *PageWriter) Add(page Page) PageSpan {
	span := PageSpan{Offset: w.end, Length: uint32(len(page) + crc32.Size)}
	w.end += span.Length
	// The buffer keeps its first error for Flush.
	_, _ = w.file.Write(page)
	_, _ = w.file.Write(binary.LittleEndian.AppendUint32(w.file.AvailableBuffer(), Checksum(page)))
	return span
}

// WritePageFile writes a file, in place of any that a crash has left with its number.
func (db *DB) WritePageFile(number int64, fill func(*PageWriter)) error {
	file, err := os.Create(db.pageFilePath(number))
	if err != nil {
		return db.failed(err)
	}
	w := &PageWriter{file: bufio.NewWriterSize(file, 64<<10)}
	fill(w)
	return db.failed(errors.Join(w.file.Flush(), file.Close()))
}

// ReadPage reads a page into a buffer, which it makes larger if need be.
func (db *DB) ReadPage(number int64, span PageSpan, buffer []byte) (Page, error) {
	buffer = slices.Grow(buffer[:0], int(span.Length))[:span.Length]
	err := db.readAt(number, buffer, int64(span.Offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, db.failed(err)
	}
	page, checksum := buffer[:len(buffer)-crc32.Size], buffer[len(buffer)-crc32.Size:]
	if err != nil || Checksum(page) != binary.LittleEndian.Uint32(checksum) {
		return nil, db.failed(changedFile(db.pageFilePath(number)))
	}
	return page, nil
}

func (db *DB) readAt(number int64, buffer []byte, offset int64) (err error) {
	files := &db.pageFiles
	files.mu.Lock()
	defer files.mu.Unlock()
	file := files.open[number]
	if file == nil {
		if len(files.open) >= files.limit {
			files.closeAll()
		}
		file, err = os.Open(db.pageFilePath(number))
		if err != nil {
			return err
		}
		files.open[number] = file
	}
	_, err = file.ReadAt(buffer, offset)
	return err
}

// RemovePageFile passes over a file that is not there.
func (db *DB) RemovePageFile(number int64) error {
	db.pageFiles.mu.Lock()
	defer db.pageFiles.mu.Unlock()
	db.pageFiles.closeAll() // Windows removes no file that is open
	if err := os.Remove(db.pageFilePath(number)); !errors.Is(err, fs.ErrNotExist) {
		return db.failed(err)
	}
	return nil
}

func (f *pageFiles) closeAll() {
	for _, file := range f.open {
		_ = file.Close() // it was only read
	}
	clear(f.open)
}
