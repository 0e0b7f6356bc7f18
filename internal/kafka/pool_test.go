package kafka

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAPooledSliceIsEmptyAndLargeEnough(t *testing.T) {
	var pool slicePool[byte]
	for size := 1; size <= 300; size++ {
		// A slice that has grown comes back with a capacity that is no power of two.
		pool.put(make([]byte, size))
		for _, wanted := range []int{size + 1, size, size / 2, 0} {
			got := pool.get(wanted)
			require.Empty(t, got)
			require.GreaterOrEqual(t, cap(got), wanted)
		}
	}
}

// A sync.Pool may drop any one slice, and under the race detector often does.
func TestASliceThatIsPutBackIsUsedAgain(t *testing.T) {
	var pool slicePool[byte]
	arrays := map[*byte]bool{}
	const rounds = 200
	for range rounds {
		got := pool.get(1000)
		arrays[&got[:1][0]] = true
		pool.put(got)
	}
	require.Less(t, len(arrays), rounds/2)
}

// fetchedBatch returns a broker's answer with one compressed batch of events.
func fetchedBatch(t testing.TB, random *rand.Rand, events int) *kmsg.FetchResponseTopicPartition {
	const event = `{"eventId":"%016x","sellerId":"acme","sku":"SKU-%d","deltaQuantity":1,"eventTime":"2026-03-04"}`
	var plain []byte
	for i := range int32(events) {
		record := kmsg.Record{OffsetDelta: i, Value: fmt.Appendf(nil, event, random.Uint64(), random.IntN(1e5))}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // without the length itself
		plain = record.AppendTo(plain)
	}
	compressor, err := kgo.DefaultCompressor(kgo.SnappyCompression())
	require.NoError(t, err)
	compressed, codec := compressor.Compress(new(bytes.Buffer), plain)
	batch := kmsg.RecordBatch{
		Magic:           2,
		Attributes:      int16(codec),
		LastOffsetDelta: int32(events - 1),
		NumRecords:      int32(events),
		Records:         compressed,
	}
	const lengthEnd, checksumEnd = 12, 21
	encoded := batch.AppendTo(nil)
	batch.Length = int32(len(encoded) - lengthEnd)
	batch.CRC = int32(crc32.Checksum(encoded[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return &kmsg.FetchResponseTopicPartition{RecordBatches: batch.AppendTo(nil)}
}

// A decoding is one way of finding the memory for fetched records.
type decoding struct {
	pools        []kgo.Pool
	decompressor kgo.Decompressor
}

var (
	pooled    = decoding{pools: []kgo.Pool{buffers}, decompressor: decompressor()}
	allocated = decoding{decompressor: kgo.DefaultDecompressor()}
)

func (d decoding) decode(t testing.TB, answer *kmsg.FetchResponseTopicPartition) (records []*Record) {
	options := kgo.ProcessFetchPartitionOpts{Pools: d.pools}
	fetched, _ := kgo.ProcessFetchPartition(options, answer, d.decompressor, nil)
	require.NoError(t, fetched.Err)
	for _, r := range fetched.Records {
		records = append(records, (*Record)(r))
	}
	return records
}

func values(records []*Record) (all []string) {
	for _, r := range records {
		all = append(all, fmt.Sprintf("%d %s", r.Offset, r.Value))
	}
	return all
}

func TestPooledRecordsMatchAllocatedOnesUntilTheyAreRecycled(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var held []*Record
	var want []string
	for range 200 {
		events := 1 + random.IntN(100)
		answer := fetchedBatch(t, random, events)
		records := pooled.decode(t, answer)
		require.Len(t, records, events)
		require.Equal(t, want, values(held), "a later batch has overwritten records in use")

		// One record that is not recycled must keep its whole batch's memory.
		Recycle(held)
		Recycle(records[1:])
		held = records[:1]
		want = values(allocated.decode(t, answer)[:1])

		again := pooled.decode(t, answer)
		require.Equal(t, values(allocated.decode(t, answer)), values(again))
		Recycle(again)
	}
}

func BenchmarkDecodeFetchedBatch(b *testing.B) {
	answer := fetchedBatch(b, rand.New(rand.NewPCG(1, 2)), 4000)
	run := func(name string, d decoding) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Recycle(d.decode(b, answer))
			}
		})
	}
	run("pooled", pooled)
	run("allocated", allocated)
}
