package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Commit is a group's offset in one partition, with the note stored beside it.
type Commit struct {
	Topic     string
	Partition int32
	Offset    int64
	Note      string
	// Epoch is as in a Cursor, if HasEpoch.
	Epoch    int32
	HasEpoch bool
}

// Cursor is the place that was committed.
func (c Commit) Cursor() Cursor {
	if !c.HasEpoch {
		return CursorAt(c.Offset)
	}
	return Cursor{Offset: c.Offset, Epoch: c.Epoch}
}

// A Member is one generation of a consumer in a group. The zero ID with
// generation -1 commits for a group that has no members.
type Member struct {
	Group, ID  string
	Generation int32
}

// Commit stores offsets. The broker refuses a member of a past generation.
func (c *Client) Commit(ctx context.Context, m Member, commits []Commit) error {
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = m.Group, m.ID, m.Generation
	topics := map[string]int{}
	for _, commit := range commits {
		i, ok := topics[commit.Topic]
		if !ok {
			i = len(req.Topics)
			topics[commit.Topic] = i
			req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: commit.Topic})
		}
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = commit.Partition, commit.Offset, &commit.Note
		p.LeaderEpoch = commit.Cursor().Epoch
		req.Topics[i].Partitions = append(req.Topics[i].Partitions, p)
	}
	resp, err := req.RequestWith(ctx, c.kgo)
	if err != nil {
		return fmt.Errorf("commit offsets of group %s: %w", m.Group, err)
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("commit offsets of group %s: %w", m.Group, err)
			}
		}
	}
	return nil
}

// CheckMember fails unless a member still has the partitions of its generation.
func (c *Client) CheckMember(ctx context.Context, m Member) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = m.Group, m.ID, m.Generation
	response, err := request.RequestWith(ctx, c.kgo)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("check the membership of group %s: %w", m.Group, err)
	}
	return nil
}

func (c *Client) groupOffsets(ctx context.Context, group string) (all kadm.OffsetResponses, err error) {
	err = retry(ctx, func() (err error) {
		all, err = c.admin.FetchOffsets(ctx, group)
		if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		return all.Error()
	})
	if err != nil {
		return nil, fmt.Errorf("read offsets of group %s: %w", group, err)
	}
	return all, nil
}

// Committed returns a group's offsets in a topic's first n partitions, with -1
// where it has none.
func (c *Client) Committed(ctx context.Context, group, topic string, n int32) ([]Commit, error) {
	all, err := c.groupOffsets(ctx, group)
	if err != nil {
		return nil, err
	}
	commits := make([]Commit, n)
	for p := range n {
		commits[p] = Commit{Topic: topic, Partition: p, Offset: -1}
		if found, ok := all.Lookup(topic, p); ok {
			commits[p].Offset, commits[p].Note = found.At, found.Metadata
			if found.LeaderEpoch != NoEpoch {
				commits[p].Epoch, commits[p].HasEpoch = found.LeaderEpoch, true
			}
		}
	}
	return commits, nil
}

// HasOffsets reports whether a group has stored an offset in any topic.
func (c *Client) HasOffsets(ctx context.Context, group string) (bool, error) {
	all, err := c.groupOffsets(ctx, group)
	return len(all) > 0, err
}
