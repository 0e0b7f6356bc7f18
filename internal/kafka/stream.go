package kafka

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// One compressed record can be larger than all memory, so a batchStream cuts its parts.
// Each limit is far above what a valid event or entry has.
const (
	streamedFieldBytes  = 1 << 20
	streamedHeaderBytes = 1 << 10
	streamedHeaders     = 1 << 10
)

// A batchStream reads a batch that is too large to unpack whole, one record at a
// time. franz-go has no such reader.
type batchStream struct {
	batch *kmsg.RecordBatch
	in    *bufio.Reader
	// left counts the records still to read, and after is the place after the last.
	left  int32
	after Cursor
	// err is the first failure. Every read after it gives a zero value.
	err error
}

// checksummedFrom is where the bytes that a batch's checksum covers begin.
const checksummedFrom = 21

func openBatch(encoded []byte, batch *kmsg.RecordBatch, after Cursor) (*batchStream, error) {
	if crc32.Checksum(encoded[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)) != uint32(batch.CRC) {
		return nil, errors.New("its checksum is wrong")
	}
	records, err := decompressing(batch.Records, kgo.CompressionCodecType(batch.Attributes&codecBits))
	if err != nil {
		return nil, err
	}
	return &batchStream{batch: batch, in: bufio.NewReader(records), left: batch.NumRecords, after: after}, nil
}

func decompressing(compressed []byte, codec kgo.CompressionCodecType) (io.Reader, error) {
	source := bytes.NewReader(compressed)
	switch codec {
	case kgo.CodecGzip:
		return gzip.NewReader(source)
	case kgo.CodecLz4:
		return lz4.NewReader(source), nil
	case kgo.CodecZstd: // with a concurrency of one it starts no goroutine, and needs no Close
		return zstd.NewReader(source, zstd.WithDecoderConcurrency(1))
	}
	// Snappy's blocks cannot be streamed, but they shrink to no less than a 22nd.
	whole, err := kgo.DefaultDecompressor().Decompress(compressed, codec)
	return bytes.NewReader(whole), err
}

func (s *batchStream) next() (*Record, error) {
	s.left--
	s.number() // the record's length
	s.skip(1)  // its attributes, which are unused
	millis := s.batch.FirstTimestamp + s.number()
	if s.batch.Attributes&logAppendTimeBit != 0 {
		millis = s.batch.MaxTimestamp
	}
	record := &Record{
		Timestamp:     time.UnixMilli(millis),
		Attrs:         kgo.NewRecordAttrs(kgo.RecordAttrsOpts{Transactional: s.batch.Attributes&transactionalBit != 0}),
		ProducerID:    s.batch.ProducerID,
		ProducerEpoch: s.batch.ProducerEpoch,
		LeaderEpoch:   s.batch.PartitionLeaderEpoch,
	}
	record.Offset = s.batch.FirstOffset + s.number()
	record.Key = s.field(streamedFieldBytes)
	record.Value = s.field(streamedFieldBytes)
	for headers := s.number(); headers > 0 && s.err == nil; headers-- {
		key := s.field(streamedHeaderBytes)
		value := s.field(streamedHeaderBytes)
		if len(record.Headers) < streamedHeaders {
			record.Headers = append(record.Headers, Header{Key: string(key), Value: value})
		}
	}
	if s.err != nil {
		return nil, fmt.Errorf("read a record: %w", s.err)
	}
	return record, nil
}

func (s *batchStream) number() (n int64) {
	if s.err == nil {
		n, s.err = binary.ReadVarint(s.in)
	}
	return n
}

func (s *batchStream) skip(n int64) {
	if s.err == nil {
		_, s.err = s.in.Discard(int(n))
	}
}

// field reads a length and that many bytes, and returns no more of them than limit.
func (s *batchStream) field(limit int64) []byte {
	length := s.number()
	if length < 0 || s.err != nil {
		return nil
	}
	kept := make([]byte, min(length, limit))
	_, s.err = io.ReadFull(s.in, kept)
	s.skip(length - int64(len(kept)))
	return kept
}
