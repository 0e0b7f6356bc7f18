// Package brokertest gives a unit test an embedded broker of its own.
package brokertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Start returns a client of one broker, and that broker's controls. Both end
// with the test. The options can ask for more brokers, or for topics.
func Start(t testing.TB, options ...kfake.Opt) (*kafka.Client, *kfake.Cluster) {
	t.Helper()
	brokers, err := broker.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(brokers.Close)
	client, err := kafka.Connect(t.Context(), cluster.Config{Brokers: brokers.ListenAddrs()})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client, brokers
}

// Fill writes n empty records to a partition.
func Fill(t testing.TB, client *kafka.Client, topic string, partition int32, n int) {
	t.Helper()
	records := make([]kafka.Record, n)
	for i := range records {
		records[i] = kafka.Record{Topic: topic, Partition: partition}
	}
	require.NoError(t, client.Publish(t.Context(), records...))
}

// WriteAt writes a record to partition 0 for each timestamp. It does not use a
// kafka.Producer, whose delivery time-out counts from a record's timestamp.
func WriteAt(t testing.TB, client *kafka.Client, topic string, timestamps ...time.Time) {
	t.Helper()
	producer, err := kafka.NewFranzClient(client.Config, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	defer producer.Close()
	for _, timestamp := range timestamps {
		record := &kgo.Record{Topic: topic, Key: []byte("key"), Timestamp: timestamp}
		require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
}

// Commit stores an offset for a group that has no members.
func Commit(t testing.TB, client *kafka.Client, group, topic string, partition int32, offset int64) {
	t.Helper()
	commit := kafka.Commit{Topic: topic, Partition: partition, Offset: offset}
	require.NoError(t, client.Commit(t.Context(), kafka.Member{Group: group, Generation: -1}, []kafka.Commit{commit}))
}
