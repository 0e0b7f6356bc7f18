package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// heartbeat is also how soon a member hears of a rebalance.
const heartbeat = 250 * time.Millisecond

// join keeps the processor in its group until ctx ends, and runs a session for
// each assignment. The group's client fetches nothing; sessions do.
func (p *Processor) join(ctx context.Context, f *flow.Flow, fail context.CancelCauseFunc, started func()) error {
	stop := func(context.Context, *kgo.Client, map[string][]int32) {
		if s := p.session.Load(); s != nil {
			s.stop()
		}
	}
	cl, err := p.config.Kafka.NewClient(
		kgo.ClientID(p.config.Name),
		kgo.ConsumerGroup(p.name.Group()),
		kgo.ConsumeTopics(f.Input, p.name.Loop()),
		kgo.Balancers(copartition{kgo.StickyBalancer(), f.Input, p.name.Loop()}),
		kgo.SessionTimeout(p.config.SessionTimeout),
		kgo.RebalanceTimeout(max(p.config.SessionTimeout, 2*drainTimeout)),
		kgo.HeartbeatInterval(heartbeat),
		kgo.MetadataMaxAge(flow.VerifyEvery), // how added partitions are noticed
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil
		}),
		kgo.OnPartitionsAssigned(func(_ context.Context, cl *kgo.Client, assigned map[string][]int32) {
			member := kafka.Member{Group: p.name.Group()}
			member.ID, member.Generation = cl.GroupMetadata()
			s := newSession(ctx, p, f, member, slices.Sorted(slices.Values(assigned[f.Input])))
			p.session.Store(s)
			go s.run(started, fail)
		}),
		kgo.OnPartitionsRevoked(stop),
		kgo.OnPartitionsLost(stop),
	)
	if err != nil {
		return err
	}
	err = cl.PollFetches(ctx).Err()
	fail(explainGroup(err))
	stop(ctx, cl, nil)
	leave, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = cl.LeaveGroupContext(leave) // if it fails, the session timeout does the same
	cl.Close()
	stop(ctx, cl, nil)
	return nil
}

func explainGroup(err error) error {
	switch {
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return flow.Refuse("Choose one within the broker's group.min.session.timeout.ms and group.max.session.timeout.ms", "the broker refuses this --session-timeout")
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return flow.Refuse("Stop that consumer, or give it a group of its own", "a consumer that is not a stockledger processor is in the flow's group")
	}
	return fmt.Errorf("consumer group: %w", err)
}

// copartition balances the input's partitions, and gives each one's owner the
// loop partition of the same number.
type copartition struct {
	kgo.GroupBalancer
	input, loop string
}

func (copartition) ProtocolName() string { return "stockledger" }

func (c copartition) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	inner, topics, err := c.GroupBalancer.MemberBalancer(members)
	if err != nil {
		return nil, nil, err
	}
	return &plan{copartition: c, inner: inner.(kgo.GroupMemberBalancerOrError)}, topics, nil
}

type plan struct {
	copartition
	inner       kgo.GroupMemberBalancerOrError
	assignments []kmsg.SyncGroupRequestGroupAssignment
}

// Balance is never called on a balancer that has BalanceOrError.
func (p *plan) Balance(map[string]int32) kgo.IntoSyncAssignment { return p }

func (p *plan) BalanceOrError(partitions map[string]int32) (kgo.IntoSyncAssignment, error) {
	balanced, err := p.inner.BalanceOrError(map[string]int32{p.input: partitions[p.input]})
	if err != nil {
		return nil, err
	}
	p.assignments = balanced.IntoSyncAssignment()
	for i, a := range p.assignments {
		var assignment kmsg.ConsumerMemberAssignment
		if assignment.ReadFrom(a.MemberAssignment) != nil || len(assignment.Topics) == 0 {
			continue
		}
		loop := slices.DeleteFunc(slices.Clone(assignment.Topics[0].Partitions), func(n int32) bool { return n >= partitions[p.loop] })
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: p.loop, Partitions: loop})
		p.assignments[i].MemberAssignment = assignment.AppendTo(nil)
	}
	return p, nil
}

func (p *plan) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return p.assignments }
