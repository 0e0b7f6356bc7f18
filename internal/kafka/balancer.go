package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The group's protocols. The coordinator picks the first that every member offers.
const (
	// sharingProtocol shares the partitions out.
	sharingProtocol = "stockledger"
	// pausingProtocol gives them to nobody.
	pausingProtocol = "stockledger-pause"
)

// A balancer is franz-go's sticky balancer under one of the group's protocols.
type balancer struct {
	kgo.GroupBalancer
	group    Group
	protocol string
}

func (g Group) balancer(protocol string) balancer {
	return balancer{GroupBalancer: kgo.StickyBalancer(), group: g, protocol: protocol}
}

func (b balancer) ProtocolName() string { return b.protocol }

// pausableBadge ends the user data of a member that offers the pausing protocol,
// because a description of the group shows only the protocol in use. The sticky
// balancer ignores what follows its own user data.
var pausableBadge = []byte(pausingProtocol)

func (b balancer) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	var metadata kmsg.ConsumerMemberMetadata
	_ = metadata.ReadFrom(b.GroupBalancer.JoinGroupMetadata(topics, owned, generation)) // franz-go wrote it
	metadata.UserData = slices.Concat(metadata.UserData, pausableBadge)
	return metadata.AppendTo(nil)
}

func (b balancer) MemberBalancer(
	members []kmsg.JoinGroupResponseMember,
) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	sticky, topics, err := b.GroupBalancer.MemberBalancer(members)
	if err != nil {
		return nil, nil, err
	}
	return &plan{balancer: b, sticky: sticky.(kgo.GroupMemberBalancerOrError)}, topics, nil
}

// A plan is one rebalance, as the group's leader works it out.
type plan struct {
	balancer    balancer
	sticky      kgo.GroupMemberBalancerOrError
	assignments []kmsg.SyncGroupRequestGroupAssignment
}

// Balance is never called on a balancer that has BalanceOrError.
func (p *plan) Balance(map[string]int32) kgo.IntoSyncAssignment { return p }

func (p *plan) BalanceOrError(partitions map[string]int32) (kgo.IntoSyncAssignment, error) {
	input, loop := p.balancer.group.Input, p.balancer.group.Loop
	toShare := map[string]int32{}
	if p.balancer.protocol == sharingProtocol {
		toShare[input] = partitions[input]
	}
	balanced, err := p.sticky.BalanceOrError(toShare)
	if err != nil {
		return nil, err
	}
	p.assignments = balanced.IntoSyncAssignment()
	for i, a := range p.assignments {
		p.assignments[i].MemberAssignment = withSameNumbers(a.MemberAssignment, loop, partitions[loop])
	}
	return p, nil
}

func (p *plan) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return p.assignments }

// withSameNumbers adds to an assignment the same partitions of another topic, as
// far as that topic has them.
func withSameNumbers(encoded []byte, topic string, partitions int32) []byte {
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(encoded) != nil || len(assignment.Topics) == 0 {
		return encoded
	}
	added := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
	for _, n := range assignment.Topics[0].Partitions {
		if n < partitions {
			added.Partitions = append(added.Partitions, n)
		}
	}
	assignment.Topics = append(assignment.Topics, added)
	return assignment.AppendTo(nil)
}
