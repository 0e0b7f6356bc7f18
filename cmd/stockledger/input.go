package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/files"
)

// An input is a file that can be read more than once, even if it is a pipe.
type input struct {
	name string
	size int64
	// spool holds what came from a pipe.
	spool *disk.TempFile
	// digest is that of the first whole reading.
	digest *uint64
}

// openInput opens a file by its name, or standard input for "-".
func openInput(name string) (*input, error) {
	if name == "-" {
		defer os.Stdin.Close()
		return spoolInput("stdin", os.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder: name the files in it", name)
	case info.Mode().IsRegular():
		return &input{name: name, size: info.Size()}, nil
	}
	return spoolInput(name, file)
}

// spoolInput copies what can be read only once into a temporary file.
func spoolInput(name string, source io.Reader) (*input, error) {
	spool, err := disk.NewTempFile("")
	if err != nil {
		return nil, err
	}
	in := &input{name: name, spool: spool}
	in.size, err = io.Copy(spool, source)
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *input) close() {
	if in.spool != nil {
		in.spool.Discard()
	}
}

// read calls use with the input, from its start to the size that it had when it was opened.
func (in *input) read(use func(io.Reader) error) error {
	if in.spool != nil {
		return use(io.NewSectionReader(in.spool, 0, in.size))
	}
	file, err := os.Open(in.name)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, 0, in.size))
}

// errEnoughRows lets a visit end a reading early.
var errEnoughRows = errors.New("no more rows are wanted")

// readRows visits the input's rows, and copies what it reads to progress. One reading checks the rows that
// another uses, so it fails in the end if the input is not as it was.
func (in *input) readRows(reader *files.Reader, progress io.Writer, visit func(*files.Row) error) error {
	digest := xxhash.New()
	err := in.read(func(file io.Reader) error {
		for row, err := range reader.Events(in.name, io.TeeReader(file, io.MultiWriter(progress, digest))) {
			if err != nil {
				return err
			}
			if err := visit(&row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if in.digest != nil && *in.digest != digest.Sum64() {
		return fmt.Errorf("%s changed while it was being read", in.name)
	}
	in.digest = new(digest.Sum64())
	return nil
}
