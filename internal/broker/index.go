package broker

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stockledger/stockledger/internal/disk"
)

// Where a record batch has its fields, and two of its attributes.
const (
	batchLengthAt     = 8
	batchEpochAt      = 12
	batchAttributesAt = 21
	batchHeaderBytes  = 61

	transactionalBit = 0x10
	controlBit       = 0x20
)

// mendIndexes writes anew each index that is shorter than its segment.
//
// kfake writes a batch and then its index entry, which alone tells it that the
// batch is in a transaction. After a crash between the two, it would take the
// batch for committed, and match every later batch with the wrong entry.
func mendIndexes(dir string) error {
	segments, err := partitionFiles(dir, "*.dat")
	if err != nil {
		return err
	}
	for _, path := range segments {
		segment, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		index := indexOf(segment)
		indexPath := strings.TrimSuffix(path, ".dat") + ".idx"
		if info, err := os.Stat(indexPath); err == nil && info.Size() >= int64(len(index)) {
			continue
		}
		if err := disk.WriteFile(indexPath, index); err != nil {
			return err
		}
	}
	return nil
}

// indexOf returns kfake's index of a segment. kfake itself drops a torn last batch, with its entry.
func indexOf(segment []byte) (index []byte) {
	for len(segment) >= batchHeaderBytes {
		size := batchEpochAt + int(binary.BigEndian.Uint32(segment[batchLengthAt:]))
		if size < batchHeaderBytes || size > len(segment) {
			break
		}
		index = append(index, indexEntry(segment)...)
		segment = segment[size:]
	}
	return index
}

// indexEntry is a version, a checksum, the leader epoch, a time that kfake works out again, and a flag.
func indexEntry(batch []byte) []byte {
	entry := make([]byte, 15)
	entry[0] = 1
	binary.LittleEndian.PutUint32(entry[2:], binary.BigEndian.Uint32(batch[batchEpochAt:]))
	attributes := binary.BigEndian.Uint16(batch[batchAttributesAt:])
	if attributes&(transactionalBit|controlBit) == transactionalBit {
		entry[14] = 1
	}
	entry[1] = byte(crc32.Checksum(entry[2:], crc32.MakeTable(crc32.Castagnoli)))
	return entry
}

// partitionFiles returns the paths of the files that match a pattern in any partition's folder.
func partitionFiles(dir, pattern string) ([]string, error) {
	paths, err := fs.Glob(os.DirFS(dir), "partitions/*/"+pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths, err
}
