package flow

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// flowWithTopics returns a flow of two partitions. Each of its topics goes through
// change before it is made, and is left out if that clears its name.
func flowWithTopics(t *testing.T, change func(*Topic)) *Flow {
	t.Helper()
	client, _ := brokertest.Start(t)
	f := &Flow{Client: client, Record: Record{Name: Default, Partitions: 2, Input: Default.DefaultInput()}}
	ids := map[string]string{}
	for _, topic := range append(f.Topics(), Topic{Name: f.Input, Partitions: 2, Settings: InputSettings}) {
		change(&topic)
		if topic.Name == "" {
			continue
		}
		made, err := client.EnsureTopic(t.Context(), topic.Name, topic.Partitions, topic.Settings)
		require.NoError(t, err)
		ids[topic.Name] = TopicID(made)
	}
	f.InputID, f.TableID = ids[f.Input], ids[Default.Table()]
	return f
}

func requireVerifyRefuses(t *testing.T, f *Flow, cause string) {
	t.Helper()
	err := f.Verify(t.Context())
	require.ErrorContains(t, err, cause)
	require.True(t, refusal.Is(err))
}

func TestVerifyRefusesATopicThatDiffersFromWhatTheFlowNeeds(t *testing.T) {
	for cause, changed := range map[string]Topic{
		"inventory-loop has 3 partitions": {Name: Default.Loop(), Partitions: 3, Settings: keptForEver},
		"inventory-table has retention.ms=1000": {
			Name: Default.Table(), Partitions: 2, Settings: kafka.Settings{"retention.ms": "1000"},
		},
		"inventory.events.v1 has cleanup.policy=compact": {
			Name: Default.DefaultInput(), Partitions: 2, Settings: compacted,
		},
	} {
		f := flowWithTopics(t, func(topic *Topic) {
			if topic.Name == changed.Name {
				*topic = changed
			}
		})
		requireVerifyRefuses(t, f, cause)
	}
}

func TestVerifyRefusesAMissingTopic(t *testing.T) {
	f := flowWithTopics(t, func(topic *Topic) {
		if topic.Name == Default.Stock() {
			topic.Name = ""
		}
	})
	requireVerifyRefuses(t, f, "inventory.stock.v1 of flow inventory does not exist")
}

func TestVerifyRefusesAnotherTopicOfTheSameName(t *testing.T) {
	f := flowWithTopics(t, func(*Topic) {})
	f.InputID = "of an earlier topic"
	requireVerifyRefuses(t, f, "the input topic inventory.events.v1 was deleted or recreated")
	f.TableID = "of an earlier topic"
	requireVerifyRefuses(t, f, "the changelog inventory-table was deleted or recreated")
}

func TestVerifyRefusesAChangelogThatHasLostItsHead(t *testing.T) {
	f := flowWithTopics(t, func(*Topic) {})
	brokertest.Fill(t, f.Client, Default.Table(), 1, 3)
	require.NoError(t, f.Verify(t.Context()))

	require.NoError(t, f.Client.DeleteHeads(t.Context(), []kafka.Span{{Topic: Default.Table(), Partition: 1, To: 1}}))
	requireVerifyRefuses(t, f, "lost its first 1 records in partition 1")
}
