package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Mark names a place in every partition of a log.
type Mark struct {
	timestamp int64
	isolation int8
}

// The ends of a log.
var (
	// Start is the first record that the log still holds.
	Start = Mark{timestamp: -2}
	// End is the high watermark.
	End = Mark{timestamp: -1}
	// Stable is the end, or the start of the first open transaction.
	Stable = Mark{timestamp: -1, isolation: 1}
)

// At is the first record stamped t or later. Its offset is -1 if there is none.
func At(t time.Time) Mark { return Mark{timestamp: max(t.UnixMilli(), 0)} }

// Offsets returns the mark's offset in each of a topic's first n partitions.
func (c *Client) Offsets(ctx context.Context, topic string, n int32, mark Mark) ([]int64, error) {
	return c.list(ctx, topic, 0, n, mark)
}

// Offset returns the mark's offset in one partition.
func (c *Client) Offset(ctx context.Context, topic string, partition int32, mark Mark) (int64, error) {
	offsets, err := c.list(ctx, topic, partition, 1, mark)
	if err != nil {
		return 0, err
	}
	return offsets[0], nil
}

func (c *Client) list(ctx context.Context, topic string, first, n int32, mark Mark) ([]int64, error) {
	offsets := make([]int64, n)
	err := Retry(ctx, func() error {
		req := kmsg.NewPtrListOffsetsRequest()
		req.IsolationLevel = mark.isolation
		req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
		for i := range n {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = first+i, mark.timestamp
			req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
		}
		resp, err := req.RequestWith(ctx, c.kgo)
		if err != nil {
			return err
		}
		answered := int32(0)
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
				offsets[p.Partition-first] = p.Offset
				answered++
			}
		}
		if answered != n {
			return kerr.LeaderNotAvailable
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list offsets of %s: %w", topic, err)
	}
	return offsets, nil
}

// A Commit is a group's offset in one partition, with the note stored beside it.
type Commit struct {
	Topic     string
	Partition int32
	Offset    int64
	Note      string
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
			i, topics[commit.Topic] = len(req.Topics), len(req.Topics)
			req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: commit.Topic})
		}
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = commit.Partition, commit.Offset, &commit.Note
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

// GroupOffsets returns every offset that a group has stored.
func (c *Client) GroupOffsets(ctx context.Context, group string) (all kadm.OffsetResponses, err error) {
	err = Retry(ctx, func() (err error) {
		if all, err = c.Admin.FetchOffsets(ctx, group); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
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
	all, err := c.GroupOffsets(ctx, group)
	if err != nil {
		return nil, err
	}
	commits := make([]Commit, n)
	for p := range n {
		commits[p] = Commit{Topic: topic, Partition: p, Offset: -1}
		if found, ok := all.Lookup(topic, p); ok {
			commits[p].Offset, commits[p].Note = found.At, found.Metadata
		}
	}
	return commits, nil
}

// Retry repeats try for a few seconds while it fails in a way that a leader
// change, a new topic or a cut connection explains.
func Retry(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(10 * time.Second)
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := try()
		_, answered := errors.AsType[*kerr.Error](err)
		if err == nil || Denied(err) || answered && !kerr.IsRetriable(err) || time.Now().After(deadline) || !Sleep(ctx, wait) {
			return err
		}
	}
}
