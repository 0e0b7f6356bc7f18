package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/broker"
)

// A faultyEmbedded is a faultyKafka of one kfake broker. Unlike Kafka, it still writes the markers of transactions
// to a partition that is offline.
type faultyEmbedded struct {
	t       *testing.T
	dir     string
	address string
	cluster *kfake.Cluster

	mu sync.Mutex
	// cuts are each partition's, oldest first.
	cuts    map[topicPartition][]epochStart
	offline []topicPartition
}

type topicPartition struct {
	topic     string
	partition int32
}

// An epochStart is the offset at which a leader epoch began.
type epochStart struct {
	epoch  int32
	offset int64
}

func startFaultyEmbedded(t *testing.T) *faultyEmbedded {
	k := &faultyEmbedded{
		t:       t,
		dir:     t.TempDir(),
		address: loopback(freePorts(t, 1)),
		cuts:    map[topicPartition][]epochStart{},
	}
	k.open(func() {})
	t.Cleanup(func() { k.cluster.Close() })
	return k
}

// A gatedListener accepts nothing until its gate is closed.
type gatedListener struct {
	net.Listener
	gate chan struct{}
}

func (l gatedListener) Accept() (net.Conn, error) {
	<-l.gate
	return l.Listener.Accept()
}

// open starts the broker, and lets clients in once prepare has returned.
func (k *faultyEmbedded) open(prepare func()) {
	gate := make(chan struct{})
	defer close(gate)
	listener, err := net.Listen("tcp", k.address)
	require.NoError(k.t, err)
	listen := func(string, string) (net.Listener, error) { return gatedListener{Listener: listener, gate: gate}, nil }
	cluster, err := broker.NewCluster(kfake.NumBrokers(1), kfake.DataDir(k.dir), kfake.ListenFn(listen))
	require.NoError(k.t, err)
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return k.endsOfEpochs(cluster, req.(*kmsg.OffsetForLeaderEpochRequest)), nil, true
	})
	cluster.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp, answered := k.describeOffline(cluster, req.(*kmsg.MetadataRequest))
		return resp, nil, answered
	})
	k.cluster = cluster
	prepare()
}

func (k *faultyEmbedded) cutTail(topic string, partition int32, offset int64) (end int64) {
	before := k.cluster.PartitionInfo(topic, partition)
	k.cluster.Close()
	end = cutLastSegment(k.t, fmt.Sprintf("%s/partitions/%s-%d/*.dat", k.dir, topic, partition), offset)

	k.mu.Lock()
	cut := topicPartition{topic: topic, partition: partition}
	surviving := slices.DeleteFunc(k.cuts[cut], func(start epochStart) bool { return start.offset >= end })
	k.cuts[cut] = append(surviving, epochStart{epoch: before.Epoch + 1, offset: end})
	k.mu.Unlock()

	k.open(func() { // kfake has taken the epoch and the start from the batches that are left
		for k.cluster.PartitionInfo(topic, partition).Epoch <= before.Epoch {
			require.NoError(k.t, k.cluster.MoveTopicPartition(topic, partition, before.Leader))
		}
		if before.LogStartOffset > 0 {
			require.NoError(k.t, k.cluster.DeleteRecords(topic, partition, min(before.LogStartOffset, end)))
		}
	})
	return end
}

// endsOfEpochs answers as Kafka does. kfake knows where an epoch ended only once a later one has a record.
func (k *faultyEmbedded) endsOfEpochs(cluster *kfake.Cluster, req *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
	for _, topic := range req.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answers.Partitions = append(answers.Partitions, k.endOfEpoch(cluster, topic.Topic, asked))
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func (k *faultyEmbedded) endOfEpoch(
	cluster *kfake.Cluster, topic string, asked kmsg.OffsetForLeaderEpochRequestTopicPartition,
) kmsg.OffsetForLeaderEpochResponseTopicPartition {
	answer := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
	answer.Partition = asked.Partition
	now := cluster.PartitionInfo(topic, asked.Partition)
	switch {
	case now == nil:
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
		return answer
	case asked.CurrentLeaderEpoch >= 0 && asked.CurrentLeaderEpoch < now.Epoch:
		answer.ErrorCode = kerr.FencedLeaderEpoch.Code
		return answer
	case asked.LeaderEpoch < 0 || asked.LeaderEpoch > now.Epoch:
		return answer
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	answer.LeaderEpoch = 0
	answer.EndOffset = now.HighWatermark
	for _, start := range k.cuts[topicPartition{topic: topic, partition: asked.Partition}] {
		if start.epoch > asked.LeaderEpoch {
			answer.EndOffset = start.offset
			break
		}
		answer.LeaderEpoch = start.epoch
	}
	return answer
}

func (k *faultyEmbedded) takeOffline(topic string, partition int32) (bringBack func()) {
	cluster := k.cluster
	refusals := cluster.Fault(kfake.Fault{
		Keys:  []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.DeleteRecords},
		Topic: topic, Partitions: []int32{partition}, Err: kerr.NotLeaderForPartition, Count: -1,
	})
	k.setOffline(topicPartition{topic: topic, partition: partition}, true)
	return func() {
		k.setOffline(topicPartition{topic: topic, partition: partition}, false)
		refusals.Remove()
	}
}

func (k *faultyEmbedded) setOffline(p topicPartition, offline bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.offline = slices.DeleteFunc(k.offline, func(other topicPartition) bool { return other == p })
	if offline {
		k.offline = append(k.offline, p)
	}
}

// describeOffline answers in kfake's place while a partition is offline, because kfake always names a leader.
func (k *faultyEmbedded) describeOffline(cluster *kfake.Cluster, req *kmsg.MetadataRequest) (kmsg.Response, bool) {
	k.mu.Lock()
	offline := slices.Clone(k.offline)
	k.mu.Unlock()
	if len(offline) == 0 || len(req.Topics) == 0 {
		return nil, false
	}
	resp := req.ResponseKind().(*kmsg.MetadataResponse)
	address := netip.MustParseAddrPort(k.address)
	resp.Brokers = []kmsg.MetadataResponseBroker{{Host: address.Addr().String(), Port: int32(address.Port())}}
	resp.ClusterID = kmsg.StringPtr("kfake")
	resp.ControllerID = 0
	for _, asked := range req.Topics {
		resp.Topics = append(resp.Topics, describeTopic(cluster, asked, offline))
	}
	return resp, true
}

func describeTopic(
	cluster *kfake.Cluster, asked kmsg.MetadataRequestTopic, offline []topicPartition,
) kmsg.MetadataResponseTopic {
	info := cluster.TopicIDInfo(asked.TopicID)
	missing := kerr.UnknownTopicID
	if asked.Topic != nil {
		info = cluster.TopicInfo(*asked.Topic)
		missing = kerr.UnknownTopicOrPartition
	}
	if info == nil {
		return kmsg.MetadataResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: missing.Code}
	}
	topic := kmsg.MetadataResponseTopic{Topic: &info.Topic, TopicID: info.TopicID}
	for _, p := range cluster.PartitionInfos(info.Topic) {
		partition := kmsg.MetadataResponseTopicPartition{
			Partition: p.Partition, LeaderEpoch: p.Epoch, Replicas: []int32{0}, ISR: []int32{0},
		}
		if slices.Contains(offline, topicPartition{topic: info.Topic, partition: p.Partition}) {
			partition.ErrorCode = kerr.LeaderNotAvailable.Code
			partition.Leader = -1
			partition.ISR = nil
		}
		topic.Partitions = append(topic.Partitions, partition)
	}
	return topic
}
