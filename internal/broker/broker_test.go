package broker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/kafka"
)

// start returns a broker with a topic of two partitions, and a producer to it.
func start(t *testing.T, dir string, options ...kgo.Opt) (*kafka.Client, *kgo.Client) {
	b, err := Start(t.Context(), dir, "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	client, err := kafka.Connect(t.Context(), cluster.Config{Brokers: []string{b.Address()}})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	_, err = client.EnsureTopic(t.Context(), "t", 2, nil)
	require.NoError(t, err)
	producer, err := kafka.NewFranzClient(client.Config, append(options,
		kgo.TransactionalID("owner"), kgo.DefaultProduceTopic("t"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	return client, producer
}

// write begins a transaction with one record in each partition.
func write(t *testing.T, producer *kgo.Client, key string, size int) {
	require.NoError(t, producer.BeginTransaction())
	for p := range int32(2) {
		record := &kgo.Record{Partition: p, Key: []byte(key), Value: make([]byte, size)}
		require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
}

func committed(t *testing.T, client *kafka.Client) (keys string) {
	require.NoError(t, client.ReadAll(t.Context(), "t", kafka.End, func(r *kafka.Record) error {
		keys += string(r.Key)
		return nil
	}))
	return keys
}

func TestAFullFetchStillHidesAbortedRecords(t *testing.T) {
	client, producer := start(t, t.TempDir())
	write(t, producer, "a", 1)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	write(t, producer, "b", 900_000)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	require.Equal(t, "bb", committed(t, client))
}

// crash returns what a kill would leave of a running broker's folder.
func crash(t *testing.T, dir string) string {
	left := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

func TestACrashEndsEachTransactionWhole(t *testing.T) {
	dir := t.TempDir()
	_, producer := start(t, dir)
	write(t, producer, "a", 1)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	write(t, producer, "x", 1)

	dir = crash(t, dir)
	client, producer := start(t, dir)
	require.Equal(t, "aa", committed(t, client))

	// This one gets its commit marker in one partition only.
	write(t, producer, "b", 1)
	id, epoch, err := producer.ProducerID(t.Context())
	require.NoError(t, err)
	marker := kmsg.WriteTxnMarkersRequestMarker{
		ProducerID:    id,
		ProducerEpoch: epoch,
		Committed:     true,
		Topics:        []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}},
	}
	request := &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}}
	_, err = producer.Request(t.Context(), request)
	require.NoError(t, err)

	dir = crash(t, dir)
	client, producer = start(t, dir)
	require.Equal(t, "abab", committed(t, client))
	write(t, producer, "c", 1)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	client, _ = start(t, crash(t, dir))
	require.Equal(t, "abcabc", committed(t, client))
}

func TestOnlyLoopback(t *testing.T) {
	_, err := Start(t.Context(), t.TempDir(), ":0")
	require.ErrorContains(t, err, "only on loopback")
}

func TestACrashBetweenTheMarkersOfAnOlderProducerEndsItsCommit(t *testing.T) {
	dir := t.TempDir()
	_, producer := start(t, dir, kgo.MaxVersions(kversion.V3_9_0()))
	for _, key := range []string{"a", "b"} {
		write(t, producer, key, 1)
		require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	}
	dir = crash(t, dir)
	const markerBytes = 78
	shorten(t, dir, "0.dat", markerBytes)
	client, _ := start(t, dir)
	require.Equal(t, "abab", committed(t, client))
}

func TestABatchWithoutItsIndexEntryIsStillInItsTransaction(t *testing.T) {
	dir := t.TempDir()
	_, producer := start(t, dir)
	write(t, producer, "a", 1)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	write(t, producer, "x", 1)
	dir = crash(t, dir)
	path, whole := shorten(t, dir, "0.idx", 15)

	client, _ := start(t, dir)
	require.Equal(t, "aa", committed(t, client))
	mended, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Len(t, mended, len(whole)+15, "it has the lost entry, and the abort marker's")
}

// shorten cuts the end off a file of the last partition, and returns its path and what it held.
func shorten(t *testing.T, dir, name string, bytes int) (path string, whole []byte) {
	paths, err := partitionFiles(dir, name)
	require.NoError(t, err)
	path = paths[len(paths)-1]
	whole, err = os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, int64(len(whole)-bytes)))
	return path, whole
}

func TestRenamesThatFailedAreFinished(t *testing.T) {
	dir := t.TempDir()
	var failures []error
	names := []string{"topics.json", "partitions/t-0/" + snapshotFile, "partitions/t-1/" + snapshotFile}
	for _, name := range names {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path+".tmp", nil, 0o600))
		failures = append(failures, &os.LinkError{Op: "rename", Old: path + ".tmp", New: path, Err: os.ErrPermission})
	}
	renamer{dir}.Logf(kfake.LogLevelError, "persist to disk: %v", errors.Join(failures[:2]...))
	for _, name := range names {
		require.FileExists(t, filepath.Join(dir, name))
	}
}
