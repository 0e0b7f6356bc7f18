package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// An input is a file that can be read more than once, even if it is a pipe.
type input struct {
	name string
	size int64
	// spool holds what came from a pipe.
	spool *os.File
}

func openInput(name string) (in *input, err error) {
	in, source := &input{name: name}, os.Stdin
	if name == "-" {
		in.name = "stdin"
	} else if source, err = os.Open(name); err != nil {
		return nil, err
	}
	defer source.Close()
	info, err := source.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder: name the files in it", name)
	case info.Mode().IsRegular() && name != "-":
		in.size = info.Size()
		return in, nil
	}
	if in.spool, err = os.CreateTemp("", "stockledger-input-"); err != nil {
		return nil, err
	}
	_ = os.Remove(in.spool.Name()) // where that works, even a kill leaves nothing behind
	if in.size, err = io.Copy(in.spool, source); err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *input) close() {
	if in.spool != nil {
		_ = errors.Join(in.spool.Close(), os.Remove(in.spool.Name()))
	}
}

// read passes use the bytes that the file had when it was opened.
func (in *input) read(use func(io.Reader) error) (err error) {
	file := in.spool
	if file == nil {
		if file, err = os.Open(in.name); err != nil {
			return err
		}
		defer file.Close()
	}
	return use(io.NewSectionReader(file, 0, in.size))
}

// stock yields the file's stock, from its start each time.
func (in *input) stock(reader *files.Reader) iter.Seq2[ledger.Stock, error] {
	return func(yield func(ledger.Stock, error) bool) {
		err := in.read(func(file io.Reader) error {
			reader.Stock(in.name, file)(yield)
			return nil
		})
		if err != nil {
			yield(ledger.Stock{}, err)
		}
	}
}
