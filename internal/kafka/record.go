package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// A Record is one Kafka record, read or to be written. It has franz-go's layout,
// so that it crosses into and out of this package without being copied.
type Record kgo.Record

// A Header is one of a record's headers.
type Header = kgo.RecordHeader

// A Span is a range of offsets in one partition.
type Span = cluster.Span

// Transactional reports whether a record that was read was written in a transaction.
func (r *Record) Transactional() bool { return r.Attrs.IsTransactional() }

// Size is about the memory that a record's key, value and headers take.
func (r *Record) Size() int {
	const perHeader = 40
	size := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += perHeader + len(header.Key) + len(header.Value)
	}
	return size
}

// A Chunk is committed records from one partition, in order.
type Chunk struct {
	Topic     string
	Partition int32
	Records   []*Record
	// Next is the reader's position after the chunk. It passes transaction
	// markers and aborted records, which are never in Records.
	Next int64
	// Epoch is the leader epoch of the offset before Next.
	Epoch int32
	// Compacted says that the log has lost offsets here.
	Compacted bool
}

// Cursor is the reader's place after the chunk.
func (c Chunk) Cursor() Cursor { return Cursor{Offset: c.Next, Epoch: c.Epoch} }

// Recycle gives back the memory of fetched records, which must not be used again.
func Recycle(records []*Record) {
	for _, r := range records {
		r.Value = nil // it may be a translation, which the memory of the fetch would keep alive
		(*kgo.Record)(r).Recycle()
	}
}
