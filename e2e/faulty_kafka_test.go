package e2e

import (
	byteorder "encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A faultyKafka is a cluster of one test's own, which can be damaged. Its topics keep their ids and its brokers
// their addresses, so processes can run all the while.
type faultyKafka interface {
	// cutTail loses a partition's records from an offset on, as an unclean leader election does, and raises its
	// leader epoch. It cuts earlier if that offset is inside a batch or a transaction, and returns the new end.
	cutTail(topic string, partition int32, offset int64) (end int64)
	// takeOffline leaves a partition with no leader.
	takeOffline(topic string, partition int32) (bringBack func())
}

// newFaultyRig returns a flow that is not created yet, on the embedded broker or on that many nodes of Apache Kafka.
// There, taking a partition offline needs three.
func newFaultyRig(t *testing.T, nodes int) (*rig, faultyKafka) {
	if realBrokers == "" {
		return onEmbedded(t)
	}
	t.Parallel()
	const quickFailover = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\n"
	const slowStart = "initial.broker.registration.timeout.ms=180000\n" // for a busy machine
	dir, brokers := ownKafka(t, nodes, freePorts(t, 2*nodes), quickFailover+slowStart)
	r := rigOn(t, brokers)
	return r, &faultyApache{r: r, dir: dir, nodes: nodes}
}

// onEmbedded is newFaultyRig on the embedded broker, also when other tests use Apache Kafka.
func onEmbedded(t *testing.T) (*rig, faultyKafka) {
	t.Parallel()
	embedded := startFaultyEmbedded(t)
	return rigOn(t, embedded.address), embedded
}

// A faultyApache is a faultyKafka of real brokers, numbered from 1.
type faultyApache struct {
	r     *rig
	dir   string
	nodes int
}

func (k *faultyApache) cutTail(topic string, partition int32, offset int64) (end int64) {
	tool(k.r.t, "", kafkaScript, "down", k.dir)
	replicas, err := filepath.Glob(fmt.Sprintf("%s/*.data/%s-%d", k.dir, topic, partition))
	require.NoError(k.r.t, err)
	require.NotEmpty(k.r.t, replicas)
	for _, replica := range replicas {
		end = cutLastSegment(k.r.t, filepath.Join(replica, "*.log"), offset)
	}
	var starting sync.WaitGroup
	for node := 1; node <= k.nodes; node++ { // together, because each waits for a quorum
		starting.Go(func() {
			out, err := exec.Command(kafkaScript, "start", k.dir, strconv.Itoa(node)).CombinedOutput()
			assert.NoError(k.r.t, err, "%s", out)
		})
	}
	starting.Wait()
	k.awaitInSync()
	return end
}

// takeOffline moves the partition to the last node alone, and kills that node.
func (k *faultyApache) takeOffline(topic string, partition int32) (bringBack func()) {
	require.Equal(k.r.t, 3, k.nodes, "the controllers need a quorum")
	replicas := k.describe(topic, partition).Replicas
	k.reassign(topic, partition, []int32{3})
	k.kill(3)
	eventually(k.r.t, "the partition has no leader", func() bool { return k.describe(topic, partition).Leader < 0 })
	return func() {
		k.launch(3)
		// Kafka does not trust a replica that was killed, even if it is the only one.
		eventually(k.r.t, "the partition has a leader", func() bool {
			leaderless := kadm.TopicsSet{topic: {partition: {}}}
			_, err := k.r.admin.ElectLeaders(k.r.t.Context(), kadm.ElectLiveReplica, leaderless)
			return err == nil && k.describe(topic, partition).Leader >= 0
		})
		k.reassign(topic, partition, replicas)
		k.awaitInSync()
	}
}

func (k *faultyApache) kill(node int) {
	tool(k.r.t, "", kafkaScript, "kill", k.dir, strconv.Itoa(node))
}

func (k *faultyApache) launch(node int) {
	tool(k.r.t, "", kafkaScript, "start", k.dir, strconv.Itoa(node))
}

func (k *faultyApache) describe(topic string, partition int32) (detail kadm.PartitionDetail) {
	eventually(k.r.t, "a broker describes "+topic, func() bool {
		for _, p := range k.partitions()[topic] {
			if p.Partition == partition {
				detail = kadm.PartitionDetail{Leader: p.Leader, Replicas: p.Replicas, ISR: p.ISR}
				return true
			}
		}
		return false
	})
	return detail
}

// partitions asks a broker, since kadm would answer from its cache. It is empty if none answers.
func (k *faultyApache) partitions() map[string][]kmsg.MetadataResponseTopicPartition {
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(k.r.t.Context(), k.r.kgo)
	if err != nil {
		return nil
	}
	topics := map[string][]kmsg.MetadataResponseTopicPartition{}
	for _, topic := range resp.Topics {
		topics[*topic.Topic] = topic.Partitions
	}
	return topics
}

func (k *faultyApache) reassign(topic string, partition int32, replicas []int32) {
	var request kadm.AlterPartitionAssignmentsReq
	request.Assign(topic, partition, replicas)
	eventually(k.r.t, "the controller takes the reassignment", func() bool {
		answers, err := k.r.admin.AlterPartitionAssignments(k.r.t.Context(), request)
		return err == nil && answers.Error() == nil
	})
	eventually(k.r.t, "the partition has moved", func() bool {
		now := k.describe(topic, partition)
		return slices.Equal(now.Replicas, replicas) && len(now.ISR) == len(replicas)
	})
}

func (k *faultyApache) awaitInSync() {
	lacksCopies := func(p kmsg.MetadataResponseTopicPartition) bool {
		return p.Leader < 0 || len(p.ISR) < len(p.Replicas)
	}
	eventually(k.r.t, "every replica is in sync", func() bool {
		topics := k.partitions()
		for _, partitions := range topics {
			if slices.ContainsFunc(partitions, lacksCopies) {
				return false
			}
		}
		return len(topics) > 0
	})
}

// cutLastSegment truncates the last file of record batches that matches a pattern, and returns the log's new end.
// It never parts a transaction from its marker, which would be a second fault: a transaction that hangs.
func cutLastSegment(t *testing.T, pattern string, offset int64) (end int64) {
	const (
		lengthAt      = 8  // a batch begins with its first offset, and then its length
		lengthFrom    = 12 // which counts the bytes from here
		transactional = 0x10
		control       = 0x20
	)
	segments, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, segments, pattern)
	path := segments[len(segments)-1]
	end, err = strconv.ParseInt(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), 10, 64)
	require.NoError(t, err)
	require.LessOrEqual(t, end, offset, "the cut is in an earlier segment")

	segment := []byte(readFile(t, path))
	open := map[int64]bool{}
	kept := 0
	for at := 0; at+lengthFrom <= len(segment); {
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(segment[at:]); err != nil {
			break // the kill left half a batch
		}
		next := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		if next > offset {
			break
		}
		at += lengthFrom + int(byteorder.BigEndian.Uint32(segment[at+lengthAt:]))
		if batch.Attributes&control != 0 {
			delete(open, batch.ProducerID)
		} else if batch.Attributes&transactional != 0 {
			open[batch.ProducerID] = true
		}
		if len(open) == 0 {
			kept = at
			end = next
		}
	}
	require.NoError(t, os.Truncate(path, int64(kept)))
	return end
}

// The other tests of cut and offline partitions prove nothing unless the embedded broker shows them as Kafka does.
func TestTheRigCutsTailsAndTakesPartitionsOffline(t *testing.T) {
	t.Parallel()
	cluster := startFaultyEmbedded(t)
	r := rigOn(t, cluster.address)
	r.init(1)
	for i := range 5 {
		r.send(mug(fmt.Sprint(i), 1))
	}
	require.EqualValues(t, 2, cluster.cutTail(r.input, 0, 2))
	require.EqualValues(t, 2, r.spans(r.input)[0].To)
	r.send(mug("after", 1))
	var epochs kadm.OffsetForLeaderEpochRequest
	epochs.Add(r.input, 0, 0)
	ends, err := r.admin.OffsetForLeaderEpoch(t.Context(), epochs)
	require.NoError(t, err)
	require.EqualValues(t, 2, ends[r.input][0].EndOffset)

	bringBack := cluster.takeOffline(r.input, 0)
	eventually(t, "the partition is offline", func() bool {
		topic, err := r.client.Topic(t.Context(), r.input)
		return err == nil && topic.Offline(0)
	})
	bringBack()
	require.Equal(t, []kafka.Span{{Topic: r.input, To: 3}}, r.spans(r.input))
}
