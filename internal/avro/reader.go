package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var (
	errShort    = errors.New("the value ends too soon")
	errOverlong = errors.New("an integer has over 64 bits")
)

// A reader reads the primitives of Avro's binary encoding.
type reader struct {
	data   []byte
	offset int
}

func (r *reader) left() int { return len(r.data) - r.offset }

func (r *reader) long() (int64, error) {
	n, size := binary.Varint(r.data[r.offset:])
	switch {
	case size == 0:
		return 0, errShort
	case size < 0:
		return 0, errOverlong
	}
	r.offset += size
	return n, nil
}

func (r *reader) int() (int64, error) {
	n, err := r.long()
	if n != int64(int32(n)) {
		return 0, fmt.Errorf("%d does not fit in an int", n)
	}
	return n, err
}

// index reads which of so many branches or symbols was chosen.
func (r *reader) index(choices int, what string) (int, error) {
	n, err := r.long()
	if err == nil && (n < 0 || n >= int64(choices)) {
		return 0, fmt.Errorf("its schema has no %s number %d", what, n)
	}
	return int(n), err
}

func (r *reader) fixed(size int) ([]byte, error) {
	if size > r.left() {
		return nil, errShort
	}
	start := r.offset
	r.offset += size
	return r.data[start:r.offset], nil
}

func (r *reader) length() (int, error) {
	n, err := r.long()
	if n < 0 || n > int64(r.left()) {
		return 0, fmt.Errorf("it has a length of %d, and %d bytes are left", n, r.left())
	}
	return int(n), err
}

func (r *reader) bytes() ([]byte, error) {
	size, err := r.length()
	if err != nil {
		return nil, err
	}
	return r.fixed(size)
}

// A block is a run of an array's or a map's items.
type block struct {
	count uint64 // 0 after the last block
	sized bool
	end   int // the offset after a sized block
}

// block reads a block's header, in which a negative count is followed by a size in bytes.
func (r *reader) block() (block, error) {
	count, err := r.long()
	if count >= 0 {
		return block{count: uint64(count)}, err
	}
	size, err := r.length()
	return block{count: -uint64(count), sized: true, end: r.offset + size}, err
}
