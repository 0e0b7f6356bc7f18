package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAnOfflinePartitionStopsOnlyWhatDependsOnIt(t *testing.T) {
	for name, topic := range map[string]func(*rig) string{
		"input":     func(r *rig) string { return r.input },
		"changelog": func(r *rig) string { return r.name.Table() },
		"loop":      func(r *rig) string { return r.name.Loop() },
		"stock":     func(r *rig) string { return r.name.Stock() },
	} {
		t.Run(name, func(t *testing.T) {
			r, cluster := onEmbedded(t)
			r.init(2)
			producer := r.manual()
			r.sendVia(producer, 0, mug("stuck", 1).of(skuOf(0, 2)))
			bringBack := cluster.takeOffline(topic(r), 0)
			d := r.process("--standby")
			// Partition 0 forwards nothing, so partition 1 does not depend on it.
			for i := range 3 {
				r.sendVia(producer, 1, mug(fmt.Sprint("e", i), 10).of(skuOf(1, 2)))
				eventually(t, "the other partition runs", func() bool { return d.outcomes("accepted") > i })
			}
			bringBack()
			r.exact()
			d.ready()
		})
	}
}

func TestAPartitionThatCannotCommitLeavesMemoryForTheOthers(t *testing.T) {
	heavy(t)
	r, cluster := onEmbedded(t)
	r.init(2)
	d := r.process().ready()
	r.crowd()
	bringBack := cluster.takeOffline(r.name.Table(), 0)
	r.load(30_000)
	producer := r.manual()
	for i := range 3 {
		r.sendVia(producer, 1, mug(fmt.Sprint("other", i), 10).of(skuOf(1, 2)))
		eventually(t, "the other partition runs", func() bool { return d.outcomes("accepted") > i })
	}
	require.Zero(t, d.metric("consumer_commit_failures_total"), "it did not have to wait for the stuck commit's end")
	bringBack()
	r.exact()
}

func TestStockIsCountedWhileTheRejectedAndStockTopicsAreMissing(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	r.send(mug("e1", 1))
	r.drained()
	r.deleteTopic(r.name.Rejected())
	r.deleteTopic(r.name.Stock())
	r.produce(r.kgo, &kgo.Record{Value: []byte("junk")})
	r.send(mug("e2", 10))
	r.drained()
	require.Equal(t, r.stock, r.changelogStock())
	d.says("#a-topic-is-missing")

	r.ok("init")
	r.produce(r.kgo, &kgo.Record{Value: []byte("more junk")})
	r.send(mug("e3", 100))
	r.exact()
	require.Equal(t, map[string]int{"malformed": 1}, r.reasons())
}

func TestCompressedPaddingStaysWithinTheMemory(t *testing.T) {
	heavy(t)
	r := newFlow(t, 2)
	padding := strings.Repeat(" ", 200_000)
	for name, codec := range map[string]kgo.CompressionCodec{"z": kgo.ZstdCompression(), "g": kgo.GzipCompression()} {
		// Each round is one batch for each partition, which unpacks to 40 MB.
		largeBatches := kgo.ProducerBatchMaxBytes(64 << 20)
		producer := r.manual(kgo.ProducerBatchCompression(codec), largeBatches, kgo.ManualFlushing())
		for round := range 2 {
			var answers kgo.FirstErrPromise
			for i := range int32(400) {
				record := r.expect(mug(fmt.Sprint(name, round, "-", i), 1))[0]
				record.Topic, record.Partition = r.input, i%2
				record.Value = append(record.Value, padding...)
				producer.Produce(t.Context(), record, answers.Promise())
			}
			require.NoError(t, producer.Flush(t.Context()))
			require.NoError(t, answers.Err())
		}
	}
	d := r.process()
	r.exact()
	require.Less(t, peakResident(d.cmd), 128<<20, "the processor")

	replay, wait := r.launch("", "replay")
	require.Less(t, peakUntilItEnds(t, replay), 128<<20, "the replay")
	require.Zero(t, wait().status)
}
