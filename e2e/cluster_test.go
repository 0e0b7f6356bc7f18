package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/broker"
)

func threeBrokers(t *testing.T) *kfake.Cluster {
	cluster, err := broker.NewCluster(kfake.NumBrokers(3))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// Kafka's brokers hear of a new topic one by one. Here the first never does.
func TestABrokerThatHasNotHeardOfATopic(t *testing.T) {
	t.Parallel()
	brokers := threeBrokers(t).ListenAddrs()
	r := rigOn(t, strings.Join(brokers, ","))
	p := r.proxy()
	p.editMetadata(func(broker string, resp *kmsg.MetadataResponse) {
		if broker != brokers[0] {
			return
		}
		for i, topic := range resp.Topics {
			resp.Topics[i] = kmsg.MetadataResponseTopic{
				Topic:     topic.Topic,
				ErrorCode: kerr.UnknownTopicOrPartition.Code,
			}
		}
	})
	r.init(3, p.flag())
	d := r.process(p.flag()).ready()
	r.server = r.start("serve", t.TempDir(), p.flag()).ready()
	r.load(200)
	r.ok("send", p.flag(), "--wait", writeFile(t, "mug.jsonl", string(r.expect(mug("e1", 4))[0].Value)))
	d.stop()
	r.ok("rewind", p.flag(), "--to-earliest", "--execute")
	r.processIn(d.dir, p.flag()).ready()
	r.exact()
	r.replay(0, p.flag())
}

// A broker that is restarting is left out of the list of brokers, but can be given replicas.
func TestTopicsGetThreeReplicasWhileABrokerIsAway(t *testing.T) {
	t.Parallel()
	r := rigOn(t, strings.Join(threeBrokers(t).ListenAddrs(), ","))
	p := r.proxy()
	p.editMetadata(func(_ string, resp *kmsg.MetadataResponse) {
		if len(resp.Topics) == 0 {
			away := (resp.ControllerID + 1) % 3
			isAway := func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == away }
			resp.Brokers = slices.DeleteFunc(resp.Brokers, isAway)
		}
	})
	r.init(2, p.flag())
	topics, err := r.admin.ListTopics(t.Context())
	require.NoError(t, err)
	require.Len(t, topics, 8)
	for name, topic := range topics {
		require.Equal(t, 3, topic.Partitions.NumReplicas(), name)
		require.True(t, r.hasSetting(name, "min.insync.replicas", "2"), name)
	}
}
