package kafka_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
)

const (
	groupName = "inventory"
	loopTopic = "loop"
	// The input has gained a partition since the loop topic was made.
	inputPartitions = 4
	loopPartitions  = 3
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, 5*time.Millisecond, "gave up waiting until %s", what)
}

func groupBroker(t *testing.T) *kafka.Client {
	t.Parallel()
	client, _ := brokertest.Start(t,
		kfake.SeedTopics(inputPartitions, topic),
		kfake.SeedTopics(loopPartitions, loopTopic),
	)
	return client
}

func groupAs(memberName string) kafka.Group {
	return kafka.Group{
		Name:             groupName,
		MemberName:       memberName,
		Input:            topic,
		Loop:             loopTopic,
		SessionTimeout:   time.Minute,
		RebalanceTimeout: time.Minute,
		MetadataAge:      time.Minute,
	}
}

// An owner is a member that remembers what it has been given.
type owner struct {
	// leave returns once it has left the group.
	leave func()

	mu         sync.Mutex
	member     kafka.Member
	partitions []int32
}

func join(t *testing.T, client *kafka.Client, name string) *owner {
	ctx, cancel := context.WithCancel(t.Context())
	var joined sync.WaitGroup
	o := &owner{leave: func() {
		cancel()
		joined.Wait()
	}}
	joined.Go(func() { _ = groupAs(name).Join(ctx, client.Config, o) })
	t.Cleanup(o.leave)
	return o
}

func (o *owner) Assigned(member kafka.Member, partitions []int32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.member = member
	o.partitions = partitions
}

func (o *owner) Revoked() { o.Assigned(kafka.Member{}, nil) }

func (o *owner) owned() []int32 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.partitions
}

func (o *owner) identity() kafka.Member {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.member
}

// awaitShared waits until the owners have the whole input, in equal parts.
func awaitShared(t *testing.T, owners ...*owner) {
	t.Helper()
	eventually(t, "the partitions are shared out", func() bool {
		var all []int32
		for _, o := range owners {
			owned := o.owned()
			if len(owned) != inputPartitions/len(owners) {
				return false
			}
			all = append(all, owned...)
		}
		slices.Sort(all)
		return slices.Equal(all, []int32{0, 1, 2, 3})
	})
}

func members(t *testing.T, client *kafka.Client) map[string]kafka.GroupMember {
	described, err := client.Members(t.Context(), groupName)
	require.NoError(t, err)
	byName := map[string]kafka.GroupMember{}
	for _, member := range described {
		byName[member.Name] = member
	}
	return byName
}

func TestJoinGivesAnInputPartitionsOwnerTheSameLoopPartition(t *testing.T) {
	client := groupBroker(t)
	require.Empty(t, members(t, client))
	a, b := join(t, client, "a"), join(t, client, "b")
	awaitShared(t, a, b)

	described := members(t, client)
	for name, o := range map[string]*owner{"a": a, "b": b} {
		inLoop := slices.DeleteFunc(slices.Clone(o.owned()), func(p int32) bool { return p >= loopPartitions })
		require.ElementsMatch(t, o.owned(), described[name].Assigned[topic])
		require.ElementsMatch(t, inLoop, described[name].Assigned[loopTopic])
		require.False(t, described[name].Unpausable)
	}

	b.leave()
	require.Empty(t, b.owned())
	awaitShared(t, a)
}

func TestAPastGenerationCannotCommit(t *testing.T) {
	client := groupBroker(t)
	a := join(t, client, "a")
	awaitShared(t, a)
	past := a.identity()
	awaitShared(t, a, join(t, client, "b"))

	commits := []kafka.Commit{{Topic: topic, Offset: 1}}
	require.ErrorContains(t, client.Commit(t.Context(), past, commits), "ILLEGAL_GENERATION")
	require.NoError(t, client.Commit(t.Context(), a.identity(), commits))
}

func TestPauseTakesEveryPartitionAwayWhileWorkRuns(t *testing.T) {
	client := groupBroker(t)
	a, b := join(t, client, "a"), join(t, client, "b")
	awaitShared(t, a, b)

	errWork := errors.New("the work's own failure")
	err := groupAs("pauser").Pause(t.Context(), client.Config, func() error {
		require.Empty(t, slices.Concat(a.owned(), b.owned()))
		eventually(t, "both are in the paused generation", func() bool {
			return a.identity().ID != "" && b.identity().ID != ""
		})
		require.Empty(t, slices.Concat(a.owned(), b.owned()))
		described := members(t, client)
		require.Len(t, described, 3)
		for _, member := range described {
			require.Empty(t, member.Assigned, member.Name)
		}
		return errWork
	})
	require.Equal(t, errWork, err)
	awaitShared(t, a, b)
}

func TestAMemberThatJoinsDuringAPauseWaitsForItsEnd(t *testing.T) {
	client := groupBroker(t)
	var late *owner
	require.NoError(t, groupAs("pauser").Pause(t.Context(), client.Config, func() error {
		late = join(t, client, "late")
		eventually(t, "it has joined", func() bool { return late.identity().ID != "" })
		require.Empty(t, late.owned())
		return nil
	}))
	awaitShared(t, late)
}

// sharingOnly is the balancer of a member that knows nothing of pausing.
type sharingOnly struct{ kgo.GroupBalancer }

func (sharingOnly) ProtocolName() string { return "stockledger" }

func joinSharingOnly(t *testing.T, client *kafka.Client) *kgo.Client {
	plain, err := kafka.NewFranzClient(client.Config,
		kgo.ClientID("plain"),
		kgo.ConsumerGroup(groupName),
		kgo.ConsumeTopics(topic, loopTopic),
		kgo.Balancers(sharingOnly{GroupBalancer: kgo.StickyBalancer()}),
		kgo.HeartbeatInterval(100*time.Millisecond),
	)
	require.NoError(t, err)
	t.Cleanup(plain.Close)
	return plain
}

func TestPauseFailsBesideAMemberThatCannotBePaused(t *testing.T) {
	client := groupBroker(t)
	current := join(t, client, "current")
	awaitShared(t, current)
	joinSharingOnly(t, client)
	eventually(t, "both have partitions", func() bool { return len(members(t, client)["plain"].Assigned) > 0 })
	require.True(t, members(t, client)["plain"].Unpausable)
	require.False(t, members(t, client)["current"].Unpausable)

	err := groupAs("pauser").Pause(t.Context(), client.Config, func() error { return errors.New("the work ran") })
	require.ErrorIs(t, err, kafka.ErrOtherProtocol)
}

func TestAMemberThatCannotBePausedIsKeptOutDuringAPause(t *testing.T) {
	client := groupBroker(t)
	require.NoError(t, groupAs("pauser").Pause(t.Context(), client.Config, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.ErrorIs(t, joinSharingOnly(t, client).PollFetches(ctx).Err(), kafka.ErrOtherProtocol)
		return nil
	}))
}
