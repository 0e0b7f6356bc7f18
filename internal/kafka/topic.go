package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Topic is what the cluster says about a topic now.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions int32
	// Replicas has one for each partition.
	Replicas []Replicas
}

// Replicas are the copies of one partition.
type Replicas struct {
	// Leader is a broker's id, or negative while the partition is offline.
	Leader      int32
	LeaderEpoch int32
	// Assigned counts the brokers that should hold a copy, and InSync those that are up to date.
	Assigned, InSync int
}

// Offline reports whether a partition has no leader.
func (t Topic) Offline(partition int32) bool { return t.Replicas[partition].Leader < 0 }

// HasID is false on brokers before Kafka 2.8, which give topics no id.
func (t Topic) HasID() bool { return t.ID != [16]byte{} }

// Topic describes a topic. The error for a missing one satisfies Missing.
//
// Brokers hear of a new topic one by one, so it is missing only if none that
// can be reached knows it.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	t, brokers, err := c.describeOnceStarted(ctx, name)
	if !Missing(err) || len(brokers) < 2 {
		return t, err
	}
	// As in ask, a cancelled request would cut a connection that others share.
	answers := make(chan Topic, len(brokers))
	for _, b := range brokers {
		go func() {
			known, _, _ := describe(context.WithoutCancel(ctx), c.kgo.Broker(int(b.NodeID)), name)
			answers <- known
		}()
	}
	silence := time.After(dialTimeout)
	for range brokers {
		select {
		case t = <-answers:
			if t.Name != "" {
				return t, nil
			}
		case <-silence:
			return t, err
		case <-ctx.Done():
			return t, context.Cause(ctx)
		}
	}
	return t, err
}

// describe returns what one broker knows of a topic, and of the other brokers.
func describe(
	ctx context.Context, broker kmsg.Requestor, name string,
) (t Topic, brokers []kmsg.MetadataResponseBroker, err error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, broker)
	if err == nil && len(resp.Topics) != 1 {
		err = kerr.UnknownServerError
	}
	if err == nil {
		brokers, err = resp.Brokers, kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return t, brokers, fmt.Errorf("describe topic %s: %w", name, err)
	}
	found := resp.Topics[0]
	t = Topic{Name: name, ID: found.TopicID, Partitions: int32(len(found.Partitions))}
	t.Replicas = make([]Replicas, t.Partitions)
	for _, p := range found.Partitions {
		t.Replicas[p.Partition] = Replicas{
			Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Assigned: len(p.Replicas), InSync: len(p.ISR),
		}
	}
	return t, brokers, nil
}

// TopicNames returns, in order, those of all the topics that the client may see.
func (c *Client) TopicNames(ctx context.Context) ([]string, error) {
	topics, err := kadm.NewClient(c.kgo).ListTopics(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the topics: %w", err)
	}
	return topics.Names(), nil
}
