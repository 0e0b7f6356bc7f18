package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Settings are a topic's configuration, by name.
type Settings map[string]string

// Settings returns the configuration of each topic.
func (c *Client) Settings(ctx context.Context, topics ...string) (map[string]Settings, error) {
	var described kadm.ResourceConfigs
	err := retry(ctx, func() (err error) {
		described, err = c.admin.DescribeTopicConfigs(ctx, topics...)
		for _, topic := range described {
			err = cmp.Or(err, topic.Err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	all := map[string]Settings{}
	for _, topic := range described {
		all[topic.Name] = Settings{}
		for _, setting := range topic.Configs {
			all[topic.Name][setting.Key] = setting.MaybeValue()
		}
	}
	return all, nil
}

// DeleteHeads deletes all that each span's partition holds before the span's end.
func (c *Client) DeleteHeads(ctx context.Context, heads []Span) error {
	if len(heads) == 0 {
		return nil
	}
	var before kadm.Offsets
	for _, head := range heads {
		before.AddOffset(head.Topic, head.Partition, head.To, -1)
	}
	deleted, err := c.admin.DeleteRecords(ctx, before)
	return errors.Join(err, deleted.Error())
}

// A GroupMember is what the coordinator says of one member of a group. During a
// rebalance it knows only the name.
type GroupMember struct {
	Name     string
	Assigned map[string][]int32
	// Unpausable says that the member is known not to take part in Group.Pause.
	Unpausable bool
}

// Members returns the members of a consumer group.
func (c *Client) Members(ctx context.Context, group string) (members []GroupMember, err error) {
	var described kadm.DescribedGroup
	err = retry(ctx, func() error {
		groups, err := c.admin.DescribeGroups(ctx, group)
		described = groups[group]
		if err != nil || errors.Is(described.Err, kerr.GroupIDNotFound) {
			return err
		}
		return described.Err
	})
	if err != nil {
		return nil, fmt.Errorf("describe group %s: %w", group, err)
	}
	for _, m := range described.Members {
		member := GroupMember{Name: m.ClientID, Assigned: map[string][]int32{}}
		if joined, ok := m.Join.AsConsumer(); ok {
			member.Unpausable = len(joined.Topics) > 0 && !bytes.HasSuffix(joined.UserData, pausableBadge)
		}
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, topic := range assigned.Topics {
				member.Assigned[topic.Topic] = slices.Concat(member.Assigned[topic.Topic], topic.Partitions)
			}
		}
		members = append(members, member)
	}
	return members, nil
}
