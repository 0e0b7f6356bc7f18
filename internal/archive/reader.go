package archive

import (
	"bufio"
	"errors"
	"io/fs"
	"os"

	"github.com/klauspost/compress/zstd"
)

// These are far above what an export has, and bound the memory that a forged one can take.
const (
	maxLineBytes   = 16 << 20
	maxWindowBytes = 8 << 20
)

// A Reader reads one log's lines in order.
type Reader struct {
	export *Export
	// files are those that are left. The first is open if opened is set.
	files  []File
	opened *os.File
	// skip is how many of the first file's lines are not wanted, and read how many have been read.
	skip, read int64
	decoder    *zstd.Decoder
	lines      *bufio.Scanner
}

// Read returns a reader of a log, from after its first lines. It opens nothing yet.
func (e *Export) Read(log Log, skip int64) *Reader {
	r := &Reader{export: e, skip: skip}
	for _, file := range e.Files {
		switch {
		case file.Log != log:
		case len(r.files) == 0 && r.skip >= file.Lines:
			r.skip -= file.Lines
		default:
			r.files = append(r.files, file)
		}
	}
	return r
}

// Each visits all of a log's lines.
func (e *Export) Each(log Log, visit func(line []byte) error) error {
	r := e.Read(log, 0)
	defer r.Close()
	for {
		line, found, err := r.Next()
		if !found {
			return err
		}
		if err := visit(line); err != nil {
			return err
		}
	}
}

// Next returns the next line without its newline, which is valid until the next call.
func (r *Reader) Next() (line []byte, found bool, err error) {
	for len(r.files) > 0 {
		if r.opened == nil {
			err = r.open()
		}
		if err != nil {
			return nil, false, err
		}
		if !r.lines.Scan() {
			err = r.endFile()
			if err != nil {
				return nil, false, err
			}
			continue
		}
		r.read++
		if r.read > r.skip {
			return r.lines.Bytes(), true, nil
		}
	}
	return nil, false, nil
}

func (r *Reader) open() (err error) {
	opened, err := r.export.openFile(r.files[0])
	if err != nil {
		return err
	}
	r.decoder, err = zstd.NewReader(bufio.NewReaderSize(opened, 32<<10),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return errors.Join(err, opened.Close())
	}
	r.opened, r.lines = opened, bufio.NewScanner(r.decoder)
	r.lines.Buffer(make([]byte, 32<<10), maxLineBytes)
	return nil
}

func (r *Reader) endFile() error {
	file, lines, err := r.files[0], r.read, r.lines.Err()
	r.Close()
	r.files, r.skip, r.read = r.files[1:], 0, 0
	_, isOfDisk := errors.AsType[*fs.PathError](err)
	switch {
	case isOfDisk:
		return err
	case err != nil:
		return Damagef("%s cannot be read after line %d: %v", file.Path(), lines, err)
	case lines != file.Lines:
		return Damagef("%s has %d lines, and the manifest says %d", file.Path(), lines, file.Lines)
	}
	return nil
}

// Close lets go of the file that is open.
func (r *Reader) Close() {
	if r.opened != nil {
		r.decoder.Close()
		_ = r.opened.Close() // it was only read
	}
	r.opened, r.decoder, r.lines = nil, nil, nil
}
