package kafka_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
)

// produceAsOneBatch commits records that unpack to far more than a producer's usual batch.
func (l testLog) produceAsOneBatch(codec kgo.CompressionCodec, records []*kgo.Record) {
	producer, err := kafka.NewFranzClient(l.client.Config,
		kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(64<<20), kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(len(records)), kgo.DefaultProduceTopic(topic), kgo.TransactionalID("large"))
	require.NoError(l.t, err)
	defer producer.Close()
	require.NoError(l.t, producer.BeginTransaction())
	var answers kgo.FirstErrPromise
	for _, r := range records {
		producer.Produce(l.t.Context(), r, answers.Promise())
	}
	require.NoError(l.t, producer.Flush(l.t.Context()))
	require.NoError(l.t, answers.Err())
	require.NoError(l.t, producer.EndTransaction(l.t.Context(), kgo.TryCommit))
}

func TestALargeBatchIsUnpackedInSmallChunks(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			log := newLog(t)
			var sent []*kgo.Record
			for i := range 60 {
				sent = append(sent, &kgo.Record{
					Key:     fmt.Append(nil, i),
					Value:   bytes.Repeat([]byte{byte(i)}, 200<<10),
					Headers: []kgo.RecordHeader{{Key: "empty"}, {Key: "n", Value: fmt.Append(nil, i)}},
				})
			}
			sent[20].Value = nil
			sent[30].Value = make([]byte, 3<<20)
			log.produceAsOneBatch(codec, sent)

			next := int64(7)
			require.NoError(t, log.client.Scan(t.Context(), span(next, 61), func(chunk kafka.Chunk) error {
				size := 0
				for _, r := range chunk.Records {
					want := sent[next]
					require.Equal(t, next, r.Offset)
					require.Equal(t, want.Key, r.Key)
					require.True(t, bytes.Equal(want.Value[:min(len(want.Value), 1<<20)], r.Value))
					require.Equal(t, want.Value == nil, r.Value == nil)
					require.Equal(t, want.Headers, r.Headers)
					require.Equal(t, want.Timestamp.UnixMilli(), r.Timestamp.UnixMilli())
					require.True(t, r.Transactional())
					size += r.Size()
					next++
				}
				require.Less(t, size, 4<<20)
				require.False(t, chunk.Compacted)
				return nil
			}))
			require.EqualValues(t, len(sent), next)
		})
	}
}

func TestABatchOfVeryManyRecordsIsUnpackedInSmallChunks(t *testing.T) {
	log := newLog(t)
	sent := make([]*kgo.Record, 50_000)
	for i := range sent {
		sent[i] = &kgo.Record{Key: []byte("k")}
	}
	log.produceAsOneBatch(kgo.NoCompression(), sent)
	read := 0
	require.NoError(t, log.client.Scan(t.Context(), log.whole(), func(chunk kafka.Chunk) error {
		require.Less(t, len(chunk.Records), 10_000)
		read += len(chunk.Records)
		return nil
	}))
	require.Equal(t, len(sent), read)
}
