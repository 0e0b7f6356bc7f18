package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// buffers lends the memory that fetched records are decoded into. Without it
// that memory is most of what the garbage collector has to deal with.
var buffers = new(recordPool)

type recordPool struct {
	bytes   slicePool[byte]
	records slicePool[kgo.Record]
}

// A batch of JSON events is seldom more than this many times its compressed size.
const usualRatio = 5

func (p *recordPool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return p.bytes.get(usualRatio * len(compressed))
}
func (p *recordPool) PutDecompressBytes(b []byte)   { p.bytes.put(b) }
func (p *recordPool) GetRecords(n int) []kgo.Record { return p.records.get(n) }
func (p *recordPool) PutRecords(r []kgo.Record)     { p.records.put(r) }

// A slicePool keeps slices by the power of two that their capacity reaches.
type slicePool[T byte | kgo.Record] [bits.UintSize]sync.Pool

func (p *slicePool[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if s, ok := p[class].Get().(*[]T); ok {
		return *s
	}
	return make([]T, 0, 1<<class)
}

func (p *slicePool[T]) put(s []T) {
	s = s[:0]
	p[bits.Len(uint(cap(s)))-1].Put(&s)
}
