package store

import (
	"encoding/binary"
	"io"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// A LevelDB journal is blocks of a fixed size. Each write is one or more chunks,
// and no chunk crosses a block. A chunk's header is a checksum, a length and a type.
const (
	journalBlockBytes = 32 << 10
	chunkHeaderBytes  = 7
	wholeChunk        = 1
	lastChunk         = 4
)

// withoutTornTail returns the length of a journal without a last write that is
// incomplete. Any other damage is left in, for LevelDB to find.
func withoutTornTail(journal storage.Reader) (int64, error) {
	size, err := journal.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	var header [chunkHeaderBytes]byte
	var at, lastWriteEnd int64
	for at+chunkHeaderBytes <= size {
		blockLeft := journalBlockBytes - at%journalBlockBytes
		if blockLeft < chunkHeaderBytes { // padding
			at += blockLeft
			continue
		}
		if _, err := journal.ReadAt(header[:], at); err != nil {
			return 0, err
		}
		chunkBytes := chunkHeaderBytes + int64(binary.LittleEndian.Uint16(header[4:]))
		chunkType := header[6]
		if chunkBytes > blockLeft || chunkType < wholeChunk || chunkType > lastChunk {
			return size, nil
		}
		at += chunkBytes
		if at <= size && (chunkType == wholeChunk || chunkType == lastChunk) {
			lastWriteEnd = at
		}
	}
	return lastWriteEnd, nil
}
