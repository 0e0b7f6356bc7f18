package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// heartbeat is also how soon a member hears of a rebalance.
const heartbeat = 250 * time.Millisecond

// A Group is one member's settings for a flow's consumer group. The member's
// client fetches nothing: it only shares out the partitions.
type Group struct {
	Name string
	// MemberName shows wherever the group is described.
	MemberName string
	// Input's partitions are balanced. Each one's owner also gets the partition
	// of Loop with the same number.
	Input, Loop string

	SessionTimeout, RebalanceTimeout time.Duration
	// MetadataAge is how soon added partitions are noticed.
	MetadataAge time.Duration
}

// An Assignee is given partitions, and gives all of them up before each rebalance.
type Assignee interface {
	Assigned(member Member, partitions []int32)
	// Revoked returns once the partitions are given up. It may be called when there are none.
	Revoked()
}

// Join stays in the group until ctx ends or the membership fails.
func (g Group) Join(ctx context.Context, config cluster.Config, assignee Assignee) error {
	return g.join(ctx, config, assignee, g.balancer(sharingProtocol), g.balancer(pausingProtocol))
}

// Pause joins the group so that no member has a partition, and calls work once
// they have all given theirs up. They carry on when work returns or the caller
// dies. It fails with ErrOtherProtocol if a member cannot be paused, and no such
// member can join meanwhile. A caller that freezes loses the pause without being
// told, so work must be safe against a member that has carried on.
func (g Group) Pause(ctx context.Context, config cluster.Config, work func() error) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	paused := make(pauser, 1)
	left := make(chan error, 1)
	go func() { left <- g.join(ctx, config, paused, g.balancer(pausingProtocol)) }()
	select {
	case err := <-left:
		return err
	case <-paused:
	}
	err := work()
	leave()
	<-left //nolint:errcheck // it only says that ctx has ended
	return err
}

// A pauser gets a signal when a generation with the pausing protocol has begun.
type pauser chan struct{}

func (pauser) Revoked() {}

func (p pauser) Assigned(Member, []int32) {
	select {
	case p <- struct{}{}:
	default:
	}
}

func (g Group) join(ctx context.Context, config cluster.Config, assignee Assignee, offer ...kgo.GroupBalancer) error {
	assigned := func(_ context.Context, cl *kgo.Client, partitions map[string][]int32) {
		member := Member{Group: g.Name}
		member.ID, member.Generation = cl.GroupMetadata()
		assignee.Assigned(member, slices.Sorted(slices.Values(partitions[g.Input])))
	}
	revoked := func(context.Context, *kgo.Client, map[string][]int32) { assignee.Revoked() }
	cl, err := NewFranzClient(config,
		kgo.ClientID(g.MemberName),
		kgo.ConsumerGroup(g.Name),
		kgo.ConsumeTopics(g.Input, g.Loop),
		kgo.Balancers(offer...),
		kgo.SessionTimeout(g.SessionTimeout),
		kgo.RebalanceTimeout(g.RebalanceTimeout),
		kgo.HeartbeatInterval(heartbeat),
		kgo.MetadataMaxAge(g.MetadataAge),
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(fetchNothing),
		kgo.OnPartitionsAssigned(assigned),
		kgo.OnPartitionsRevoked(revoked),
		kgo.OnPartitionsLost(revoked),
	)
	if err != nil {
		return err
	}
	err = cl.PollFetches(ctx).Err()
	assignee.Revoked()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = cl.LeaveGroupContext(leaving) // if it fails, the session timeout does the same
	cl.Close()
	assignee.Revoked() // of an assignment that came while it was leaving
	return fmt.Errorf("consumer group: %w", err)
}

type fetchOffsets = map[string]map[int32]kgo.Offset

func fetchNothing(context.Context, fetchOffsets) (fetchOffsets, error) { return nil, nil }
