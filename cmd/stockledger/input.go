package main

import (
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// An input is a file that can be read more than once, even if it is a pipe.
type input struct {
	name string
	size int64
	// spool holds what came from a pipe.
	spool *disk.TempFile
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

// stock yields the file's stock, from its start each time.
func (in *input) stock(reader *files.Reader, wanted func(seller string) bool) iter.Seq2[ledger.Opening, error] {
	return func(yield func(ledger.Opening, error) bool) {
		err := in.read(func(file io.Reader) error {
			reader.Stock(in.name, file, wanted)(yield)
			return nil
		})
		if err != nil {
			yield(ledger.Opening{}, err)
		}
	}
}
