package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
)

// rigOnKfake returns a rig on an embedded cluster that the test can control, also when the others use Apache Kafka.
func rigOnKfake(t *testing.T, options ...kfake.Opt) (*rig, *kfake.Cluster) {
	t.Parallel()
	_, brokers := brokertest.Start(t, options...)
	return rigOn(t, strings.Join(brokers.ListenAddrs(), ",")), brokers
}

func (r *rig) settingsOf(topic string) kafka.Settings {
	settings, err := r.client.Settings(r.t.Context(), topic)
	require.NoError(r.t, err)
	return settings[topic]
}

func TestInitMakesMissingTopicsAnew(t *testing.T) {
	r := newRig(t)
	r.init(2, "--derive-ids", "--opening", writeFile(t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n"))
	r.expect(mug("opening", 10))
	settings := map[string]kafka.Settings{}
	for _, topic := range []string{r.name.Stock(), r.name.Rejected(), r.name.Evidence(), r.name.Loop()} {
		settings[topic] = r.settingsOf(topic)
		r.deleteTopic(topic)
	}
	said := r.ok("init")
	for topic, before := range settings {
		require.Contains(t, said, "Made "+topic+" anew.")
		require.Equal(t, before, r.settingsOf(topic))
	}
	require.Contains(t, said, "replay --publish")
	require.NotContains(t, r.ok("init"), "anew")
	r.process()
	r.send(mug("e1", 4))
	r.exact()
}

func TestInitNeverMakesTheChangelogOrTheInputAnew(t *testing.T) {
	t.Parallel()
	for role, topicOf := range map[string]func(*rig) string{
		"changelog":   func(r *rig) string { return r.name.Table() },
		"input topic": func(r *rig) string { return r.input },
	} {
		t.Run(role, func(t *testing.T) {
			r := newFlow(t, 1)
			r.deleteTopic(topicOf(r))
			require.Contains(t, r.run(1, "init").err, fmt.Sprintf("the %s %s was deleted", role, topicOf(r)))
			_, err := r.client.Topic(t.Context(), topicOf(r))
			require.True(t, kafka.Missing(err), err)
		})
	}
}

func TestRejectionsExpire(t *testing.T) {
	r := newFlow(t, 1)
	month := kafka.Settings{"cleanup.policy": "delete", "retention.ms": "2592000000", "segment.ms": "86400000"}
	require.Subset(t, r.settingsOf(r.name.Rejected()), month)
	require.Contains(t, r.run(1, "init", "--rejection-retention", "24h").err, "--add-config retention.ms=86400000")
	r.configure(r.name.Rejected(), "retention.ms", "86400000")
	r.ok("init", "--rejection-retention", "24h")
	r.run(2, "init", "--rejection-retention", "0")

	r.rename(string(r.name) + "-week")
	r.init(1, "--rejection-retention", "168h")
	r.deleteTopic(r.name.Rejected())
	r.ok("init")
	require.Equal(t, "604800000", r.settingsOf(r.name.Rejected())["retention.ms"], "the flow remembers its retention")

	r.rename(string(r.name) + "-kept")
	r.init(1, "--rejection-retention", "forever")
	require.Equal(t, "compact", r.settingsOf(r.name.Rejected())["cleanup.policy"])
	r.configure(r.name.Rejected(), "cleanup.policy", "delete")
	r.process().ready()
}

func TestInitRefusesAnotherPartitionCount(t *testing.T) {
	r := newRig(t)
	r.createTopic(r.input, 4)
	require.Contains(t, r.run(1, "init", "--partitions", "8").err, "already exists with 4 partitions, not 8")
	require.Contains(t, r.ok("init"), "(4 partitions)")
	require.Contains(t, r.run(1, "init", "--partitions", "8").err, "already exists with 4 partitions, not 8")
	r.init(4)
}

func TestInitSaysHowManyCopiesThereAre(t *testing.T) {
	t.Parallel()
	for brokers, says := range map[int]string{
		2: "2 replicas, 2 in sync, min.insync.replicas 1, on 2 brokers",
		3: "3 replicas, 3 in sync, min.insync.replicas 2, on 3 brokers",
	} {
		t.Run(says, func(t *testing.T) {
			r, _ := rigOnKfake(t, kfake.NumBrokers(brokers))
			require.Contains(t, r.ok("init"), says)
			if brokers == 3 {
				r.configure(r.name.Table(), "min.insync.replicas", "1")
				require.Contains(t, r.ok("init"), "Warning: "+r.name.Table()+" has min.insync.replicas=1")
			}
		})
	}
}

// forbid gives a cluster a topic policy, which refuses a request that gives any of these settings.
// As Kafka's does, it also answers a request that only validates.
func forbid(brokers *kfake.Cluster, settings ...string) {
	brokers.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		topic := req.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, config := range topic.Configs {
			if !slices.Contains(settings, config.Name) {
				continue
			}
			resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
			resp.Topics = []kmsg.CreateTopicsResponseTopic{{
				Topic:        topic.Topic,
				ErrorCode:    kerr.PolicyViolation.Code,
				ErrorMessage: new("tenants may not set " + config.Name),
			}}
			return resp, nil, true
		}
		return nil, nil, false
	})
}

func TestATopicPolicy(t *testing.T) {
	t.Parallel()
	t.Run("forbids settings that can be left out", func(t *testing.T) {
		r, brokers := rigOnKfake(t)
		forbid(brokers, "unclean.leader.election.enable", "max.message.bytes", "retention.bytes", "segment.ms")
		r.init(1)
		require.Equal(t, "-1", r.settingsOf(r.name.Table())["retention.ms"])
		r.process()
		r.send(mug("e1", 4))
		r.exact()
	})
	t.Run("forbids a setting that is needed", func(t *testing.T) {
		r, brokers := rigOnKfake(t)
		forbid(brokers, "retention.ms")
		require.Contains(t, r.run(1, "init").err, "tenants may not set retention.ms")
		topics, err := r.admin.ListTopics(t.Context())
		require.NoError(t, err)
		require.Empty(t, topics)
	})
}

func TestAnEmptyCleanupPolicyKeepsEverything(t *testing.T) {
	r := newFlow(t, 1)
	r.configure(r.name.Table(), "cleanup.policy", "")
	r.configure(r.input, "cleanup.policy", "")
	r.init(1)
	r.process()
	r.send(mug("e1", 4))
	r.exact()
}
