package provision

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

const name = flow.Default

func TestCreateMakesTheTopicsAndRecordsTheSpec(t *testing.T) {
	client, _ := brokertest.Start(t, kfake.SeedTopics(3, "orders"))
	brokertest.Fill(t, client, "orders", 1, 4)
	mapping := codec.Mapping{DeriveIDs: true}

	f, err := Create(t.Context(), client, Spec{Name: name, Input: "orders", Start: "latest", Mapping: mapping})
	require.NoError(t, err)
	require.NoError(t, f.Verify(t.Context()))
	require.Equal(t, "orders", f.Input)
	require.EqualValues(t, 3, f.Partitions)
	require.Equal(t, []int64{0, 4, 0}, f.Start)
	require.Equal(t, mapping, f.Mapping)
}

func TestEveryCreatorGetsTheFirstFlow(t *testing.T) {
	client, _ := brokertest.Start(t)
	spec := Spec{Name: name, InputPartitions: 2}
	flows := make([]*flow.Flow, 4)
	var creators errgroup.Group
	for i := range flows {
		creators.Go(func() (err error) {
			flows[i], err = Create(t.Context(), client, spec)
			return err
		})
	}
	require.NoError(t, creators.Wait())

	// A late one finds a group and a changelog in use, which are the winner's.
	brokertest.Commit(t, client, name.Group(), name.DefaultInput(), 0, 0)
	brokertest.Fill(t, client, name.Table(), 0, 1)
	late, err := Create(t.Context(), client, spec)
	require.NoError(t, err)
	for _, f := range flows {
		require.Equal(t, late.Record, f.Record)
	}
}

func TestARefusedCreateLeavesNoFlow(t *testing.T) {
	changelog := func(t *testing.T, client *kafka.Client, partitions int32, retention string) {
		_, err := client.EnsureTopic(t.Context(), name.Table(), partitions, kafka.Settings{"retention.ms": retention})
		require.NoError(t, err)
	}
	for title, c := range map[string]struct {
		input   string
		prepare func(*testing.T, *kafka.Client)
		says    string
	}{
		"missing input":          {input: "absent", says: "the input topic absent does not exist"},
		"its own topic as input": {input: name.Loop(), says: "cannot be the input topic"},
		"bad input name":         {input: "two words", says: "cannot be the input topic"},
		"a stranger's group": {
			prepare: func(t *testing.T, client *kafka.Client) {
				brokertest.Commit(t, client, name.Group(), name.DefaultInput(), 0, 0)
			},
			says: "is already in use",
		},
		"a stranger's changelog": {
			prepare: func(t *testing.T, client *kafka.Client) {
				changelog(t, client, 2, "-1")
				brokertest.Fill(t, client, name.Table(), 1, 1)
			},
			says: "already holds records",
		},
		"a changelog of another width": {
			prepare: func(t *testing.T, client *kafka.Client) { changelog(t, client, 3, "-1") },
			says:    "has 3 partitions",
		},
		"a changelog that expires": {
			prepare: func(t *testing.T, client *kafka.Client) { changelog(t, client, 2, "1000") },
			says:    "has retention.ms=1000",
		},
	} {
		t.Run(title, func(t *testing.T) {
			client, _ := brokertest.Start(t, kfake.SeedTopics(2, name.DefaultInput()))
			if c.prepare != nil {
				c.prepare(t, client)
			}
			_, err := Create(t.Context(), client, Spec{Name: name, Input: c.input})
			requireRefusal(t, err, c.says)
			_, err = flow.Load(t.Context(), client, name)
			require.ErrorIs(t, err, flow.ErrNoFlow)
		})
	}
}
