package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A fetch can unpack to thousands of times its size, so it is unpacked a chunk at a time.
const (
	// A chunk ends with the batch that takes it past chunkBytes or chunkRecords.
	chunkBytes   = 2 << 20
	chunkRecords = 8 << 10
	// A batch past either of these is not unpacked whole, but by a batchStream.
	wholeBatchBytes   = 2 << 20
	wholeBatchRecords = 16 << 10
)

// decompressor is franz-go's, with its limit. Only a client can set that limit.
var decompressor = sync.OnceValue(func() kgo.Decompressor {
	client, _ := kgo.NewClient(kgo.MaxDecompressBatchBytes(wholeBatchBytes), kgo.WithPools(buffers)) // these are valid
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
})

// The bits of a batch's attributes.
const (
	codecBits        = 0b000111
	logAppendTimeBit = 0b001000
	transactionalBit = 0b010000
	controlBit       = 0b100000
)

// An unpacker turns one partition's part of a fetch into chunks.
type unpacker struct {
	topic     string
	partition int32
	// at is the place after the last chunk. No batch at or past the offset until is opened.
	at    Cursor
	until int64

	batches []byte
	// aborted has the aborted transactions whose markers are still to come.
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// stream, if set, is the rest of a large batch.
	stream *batchStream
}

func newUnpacker(topic string, at Cursor, answer *kmsg.FetchResponseTopicPartition) *unpacker {
	u := &unpacker{topic: topic, partition: answer.Partition, at: at, until: math.MaxInt64}
	u.batches = answer.RecordBatches
	u.aborted = answer.AbortedTransactions
	return u
}

// each passes visit every chunk in turn.
func (u *unpacker) each(visit func(Chunk) error) error {
	for {
		from := u.at.Offset
		chunk, err := u.next()
		if err != nil || chunk.Next == from {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
}

func (u *unpacker) next() (Chunk, error) {
	chunk := Chunk{Topic: u.topic, Partition: u.partition}
	for size := 0; size < chunkBytes && len(chunk.Records) < chunkRecords && u.at.Offset < u.until; {
		read := u.readBatch
		if u.stream != nil {
			read = u.readStream
		} else if u.nextBatchBytes() == 0 {
			break
		}
		added, err := read(&chunk)
		if err != nil {
			return chunk, fmt.Errorf("unpack the batch at offset %d: %w", u.at.Offset, err)
		}
		size += added
	}
	chunk.Next, chunk.Epoch = u.at.Offset, u.at.Epoch
	return chunk, nil
}

// A batch begins with its offset and its length. Its version has the same place in every format.
const (
	lengthAt        = 8
	bytesOutsideLen = 12
	versionAt       = 16
)

// nextBatchBytes is zero if no whole batch is left. A broker may cut the last one short.
func (u *unpacker) nextBatchBytes() int {
	if len(u.batches) <= versionAt {
		return 0
	}
	size := bytesOutsideLen + int(binary.BigEndian.Uint32(u.batches[lengthAt:]))
	if size <= versionAt || size > len(u.batches) {
		return 0
	}
	return size
}

// readBatch adds the next batch's records to the chunk, or opens a stream of them.
// It returns the bytes that it unpacked.
func (u *unpacker) readBatch(chunk *Chunk) (int, error) {
	encoded := u.batches[:u.nextBatchBytes()]
	u.batches = u.batches[len(encoded):]
	if isBeforeKafka011 := encoded[versionAt] < 2; isBeforeKafka011 {
		return u.readWhole(chunk, encoded, kgo.DefaultDecompressor(buffers))
	}
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(encoded); err != nil {
		return 0, err
	}
	after := Cursor{Offset: batch.FirstOffset + int64(batch.LastOffsetDelta) + 1, Epoch: batch.PartitionLeaderEpoch}
	// Markers and aborted records have offsets of their own, so only compaction leaves a gap.
	hasGap := batch.FirstOffset > u.at.Offset || batch.NumRecords != batch.LastOffsetDelta+1
	chunk.Compacted = chunk.Compacted || hasGap
	aborted, err := u.isAborted(&batch)
	switch {
	case err != nil || after.Offset <= u.at.Offset:
		return 0, err
	case aborted || batch.Attributes&controlBit != 0:
		u.at = after
		return 0, nil
	}
	if batch.NumRecords <= wholeBatchRecords {
		size, err := u.readWhole(chunk, encoded, decompressor())
		if _, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); !tooLarge {
			u.at.Epoch = after.Epoch
			return size, err
		}
	}
	u.stream, err = openBatch(encoded, &batch, after)
	return 0, err
}

// isAborted reports whether a batch is part of an aborted transaction. It must see each batch once, in order.
func (u *unpacker) isAborted(batch *kmsg.RecordBatch) (bool, error) {
	hasBegun := func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return a.ProducerID == batch.ProducerID && a.FirstOffset <= batch.FirstOffset+int64(batch.LastOffsetDelta)
	}
	if batch.Attributes&transactionalBit == 0 || !slices.ContainsFunc(u.aborted, hasBegun) {
		return false, nil
	}
	if batch.Attributes&controlBit == 0 || batch.NumRecords == 0 {
		return true, nil
	}
	var record kmsg.Record
	var marker kmsg.ControlRecordKey
	if err := cmp.Or(record.ReadFrom(batch.Records), marker.ReadFrom(record.Key)); err != nil {
		return false, err
	}
	if marker.Type == kmsg.ControlRecordKeyTypeAbort {
		u.aborted = slices.DeleteFunc(u.aborted, hasBegun)
	}
	return true, nil
}

var errShortBatch = errors.New("it has fewer records than it says")

func (u *unpacker) readWhole(chunk *Chunk, encoded []byte, decompressor kgo.Decompressor) (size int, err error) {
	options := kgo.ProcessFetchPartitionOpts{
		Topic: u.topic, Partition: u.partition, Offset: u.at.Offset, Pools: []kgo.Pool{buffers},
	}
	answer := kmsg.FetchResponseTopicPartition{Partition: u.partition, RecordBatches: encoded}
	measure := func(m kgo.FetchBatchMetrics) { size = m.UncompressedBytes }
	fetched, next := kgo.ProcessFetchPartition(options, &answer, decompressor, measure)
	if fetched.Err != nil {
		return 0, fetched.Err
	}
	if next == u.at.Offset {
		return 0, errShortBatch
	}
	chunk.Records = slices.Grow(chunk.Records, len(fetched.Records))
	for _, r := range fetched.Records {
		chunk.Records = append(chunk.Records, (*Record)(r))
	}
	u.at.Offset = next
	return size, nil
}

// readStream adds the next record of a large batch to the chunk, and returns its size.
func (u *unpacker) readStream(chunk *Chunk) (int, error) {
	if u.stream.left == 0 {
		u.at = u.stream.after
		u.stream = nil
		return 0, nil
	}
	record, err := u.stream.next()
	if err != nil || record.Offset < u.at.Offset {
		return 0, err
	}
	record.Topic, record.Partition = u.topic, u.partition
	chunk.Records = append(chunk.Records, record)
	u.at = Cursor{Offset: record.Offset + 1, Epoch: record.LeaderEpoch}
	return record.Size(), nil
}
