package progress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	name  = flow.Name("my-shop")
	input = "events"
)

// busyFlow has these records left: 4 in input partition 0, of which the group has
// passed 6; 3 in input partition 1, which starts at 2; and 1 in loop partition 1.
func busyFlow(t *testing.T) (*flow.Flow, *kfake.Cluster) {
	client, brokers := brokertest.Start(t, kfake.SeedTopics(2, input, name.Loop()))
	brokertest.Fill(t, client, input, 0, 10)
	brokertest.Fill(t, client, input, 1, 5)
	brokertest.Fill(t, client, name.Loop(), 1, 1)
	brokertest.Commit(t, client, name.Group(), input, 0, 6)
	record := flow.Record{Name: name, FirstFormat: ledger.Format1, Partitions: 2, Input: input, Start: []int64{0, 2}}
	return &flow.Flow{Client: client, Record: record}, brokers
}

func TestLag(t *testing.T) {
	for name, c := range map[string]struct{ committed, floor, start, wantNext, wantLag int64 }{
		"no offset":           {committed: -1, wantNext: 0, wantLag: 10},
		"under way":           {committed: 6, floor: 2, wantNext: 6, wantLag: 4},
		"below the floor":     {committed: 1, floor: 3, wantNext: 3, wantLag: 7},
		"lost to retention":   {committed: 2, start: 8, wantNext: 2, wantLag: 8},
		"past the end of log": {committed: 12, wantNext: 12, wantLag: 0},
	} {
		p := Position{Commit: kafka.Commit{Offset: c.committed}, Floor: c.floor, Start: c.start, End: 10}
		require.Equal(t, c.wantNext, p.Next(), name)
		require.Equal(t, c.wantLag, p.Lag(), name)
	}
}

func TestAllHasTheInputWithItsFloorsAndThenTheLoop(t *testing.T) {
	f, brokers := busyFlow(t)
	require.NoError(t, brokers.DeleteRecords(input, 0, 3))
	positions, err := All(t.Context(), f)
	require.NoError(t, err)
	require.Equal(t, []Position{
		{Commit: kafka.Commit{Topic: input, Partition: 0, Offset: 6}, Start: 3, End: 10},
		{Commit: kafka.Commit{Topic: input, Partition: 1, Offset: -1}, Floor: 2, End: 5},
		{Commit: kafka.Commit{Topic: name.Loop(), Partition: 0, Offset: -1}},
		{Commit: kafka.Commit{Topic: name.Loop(), Partition: 1, Offset: -1}, End: 1},
	}, positions)
}

func TestAwaitTakesEachTopicsEndWhenItsTurnComes(t *testing.T) {
	f, _ := busyFlow(t)
	var reports []int64
	process := func(left int64) {
		reports = append(reports, left)
		switch len(reports) {
		case 1:
			brokertest.Fill(t, f.Client, input, 0, 100) // too late to be waited for
			brokertest.Commit(t, f.Client, name.Group(), input, 0, 10)
		case 2:
			brokertest.Fill(t, f.Client, name.Loop(), 1, 1) // a forwarded event, which is waited for
			brokertest.Commit(t, f.Client, name.Group(), input, 1, 5)
		case 3:
			brokertest.Commit(t, f.Client, name.Group(), name.Loop(), 1, 2)
		default:
			t.Fatalf("it still waits, after reporting %d", reports)
		}
	}
	require.NoError(t, Await(t.Context(), f, process, input, name.Loop()))
	require.Equal(t, []int64{7, 3, 2}, reports)
}

func TestAwaitEndsWithItsContextsCause(t *testing.T) {
	f, _ := busyFlow(t)
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	require.ErrorIs(t, Await(ctx, f, func(int64) { cancel(interrupted) }, input), interrupted)
}

type idleAssignee struct{}

func (idleAssignee) Assigned(kafka.Member, []int32) {}
func (idleAssignee) Revoked()                       {}

func TestMembersListsOnlyInputPartitions(t *testing.T) {
	f, brokers := busyFlow(t)
	group := kafka.Group{
		Name:             name.Group(),
		MemberName:       "host-a",
		Input:            input,
		Loop:             name.Loop(),
		SessionTimeout:   time.Minute,
		RebalanceTimeout: time.Minute,
		MetadataAge:      time.Minute,
	}
	var joined sync.WaitGroup
	joined.Go(func() { _ = group.Join(t.Context(), f.Client.Config, idleAssignee{}) })
	t.Cleanup(joined.Wait)
	_, err := brokers.WaitGroupStable(t.Context(), name.Group(), 1)
	require.NoError(t, err)

	members, err := Members(t.Context(), f.Client, name)
	require.NoError(t, err)
	require.Len(t, members, 1)
	require.Equal(t, "host-a", members[0].Name)
	require.ElementsMatch(t, []int32{0, 1}, members[0].Partitions)
}

// ownerOfPartition1 is a collector, as a processor with that one partition has.
type ownerOfPartition1 struct {
	Gauges
	flow *flow.Flow
}

func (o ownerOfPartition1) Collect(ch chan<- prometheus.Metric) {
	o.Export(ch, o.flow, func(partition int32) bool { return partition == 1 })
}

func scrape(t *testing.T, f *flow.Flow) (samples []string) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(ownerOfPartition1{Gauges: NewGauges(name, "consumer"), flow: f})
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			sample := family.GetName()
			for _, label := range metric.GetLabel() {
				sample += " " + label.GetName() + "=" + label.GetValue()
			}
			samples = append(samples, fmt.Sprint(sample, " ", metric.GetGauge().GetValue()))
		}
	}
	slices.Sort(samples)
	return samples
}

func TestGaugesCoverTheWantedPartitionsThatAnswer(t *testing.T) {
	f, brokers := busyFlow(t)
	require.Equal(t, []string{
		"my_shop_consumer_lag partition=1 topic=events 3",
		"my_shop_consumer_lag partition=1 topic=my-shop-loop 1",
		"my_shop_consumer_offset partition=1 topic=events 2",
		"my_shop_consumer_offset partition=1 topic=my-shop-loop 0",
	}, scrape(t, f))

	require.NoError(t, brokers.DeleteTopic(name.Loop()))
	require.Equal(t, []string{
		"my_shop_consumer_lag partition=1 topic=events 3",
		"my_shop_consumer_offset partition=1 topic=events 2",
		"my_shop_consumer_offset partition=1 topic=my-shop-loop 0",
	}, scrape(t, f))
}
