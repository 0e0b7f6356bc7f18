package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A TruncatedError says that a log no longer holds records that were read from it.
type TruncatedError struct {
	Topic     string
	Partition int32
	// Read is how far the reader had come.
	Read Cursor
	// Kept is where the old records end, if Exact. Otherwise they end there or before.
	Kept  int64
	Exact bool
}

func (e *TruncatedError) Error() string {
	const problem = "%s partition %d was read up to offset %d, and has since been cut back to %d or before"
	return fmt.Sprintf(problem, e.Topic, e.Partition, e.Read.Offset, e.Kept)
}

// CheckCursor fails with a *TruncatedError if a log has lost records from before a cursor.
func (c *Client) CheckCursor(ctx context.Context, name string, partition int32, at Cursor) error {
	topic, err := c.Topic(ctx, name)
	if err != nil {
		return err
	}
	return c.checkCursor(ctx, topic, partition, at)
}

// checkCursor's answer holds for as long as fetches name the topic's leader epoch.
func (c *Client) checkCursor(ctx context.Context, topic Topic, partition int32, at Cursor) error {
	if partition >= topic.Partitions || topic.Offline(partition) {
		return errOffline
	}
	cursors := slices.Repeat([]Cursor{CursorAt(0)}, int(partition)+1)
	cursors[partition] = at
	cuts, err := c.Cuts(ctx, topic, cursors)
	if len(cuts) > 0 {
		return finalError{cuts[0]}
	}
	return err
}

// Cuts asks the leaders whether their logs are still the ones that the cursors were in. It
// takes a cursor for each partition from the first, and passes over those that are offline.
func (c *Client) Cuts(ctx context.Context, topic Topic, cursors []Cursor) (cuts []*TruncatedError, err error) {
	questions := map[int32][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
	for p, at := range cursors[:min(len(cursors), len(topic.Replicas))] {
		now := topic.Replicas[p]
		if now.Leader >= 0 && at.Epoch != NoEpoch && now.LeaderEpoch != NoEpoch && at.Epoch != now.LeaderEpoch {
			questions[now.Leader] = append(questions[now.Leader], kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: int32(p), CurrentLeaderEpoch: now.LeaderEpoch, LeaderEpoch: at.Epoch,
			})
		}
	}
	for leader, partitions := range questions {
		ends, askErr := c.epochEnds(ctx, leader, topic.Name, partitions)
		err = cmp.Or(err, askErr)
		for _, end := range ends {
			err = cmp.Or(err, kerr.ErrorForCode(end.ErrorCode))
			if cut := cutOf(topic, cursors[end.Partition], end); cut != nil {
				cuts = append(cuts, cut)
			}
		}
	}
	return cuts, err
}

func (c *Client) epochEnds(
	ctx context.Context, leader int32, topic string, partitions []kmsg.OffsetForLeaderEpochRequestTopicPartition,
) ([]kmsg.OffsetForLeaderEpochResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: topic, Partitions: partitions}}
	response, err := ask[*kmsg.OffsetForLeaderEpochResponse](ctx, c.kgo.Broker(int(leader)), request)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != len(partitions) {
		return nil, kerr.UnknownServerError
	}
	return response.Topics[0].Partitions, nil
}

// cutOf returns nil unless a leader's answer shows that its log has lost records from before a cursor.
func cutOf(topic Topic, at Cursor, end kmsg.OffsetForLeaderEpochResponseTopicPartition) *TruncatedError {
	cut := &TruncatedError{Topic: topic.Name, Partition: end.Partition, Read: at}
	switch {
	case end.ErrorCode != 0:
		return nil
	case at.Epoch > topic.Replicas[end.Partition].LeaderEpoch: // as after a restore from a backup
		cut.Kept = at.Offset
	case end.EndOffset < 0: // the broker keeps no record of epochs
		return nil
	case end.LeaderEpoch != at.Epoch: // the whole epoch is gone, and perhaps the end of an earlier one
		cut.Kept = min(end.EndOffset, at.Offset)
	case end.EndOffset < at.Offset:
		cut.Kept, cut.Exact = end.EndOffset, true
	default:
		return nil
	}
	return cut
}

// Locate returns the cursor at an offset. Its epoch is unknown if the log does not
// hold the record before that.
func (c *Client) Locate(ctx context.Context, topic string, partition int32, offset int64) (Cursor, error) {
	cursor := CursorAt(offset)
	if offset == 0 {
		return cursor, nil
	}
	s := scanner{client: c, rest: Span{Topic: topic, Partition: partition, From: offset - 1, To: offset}}
	err := s.run(ctx, func(chunk Chunk) error {
		cursor.Epoch = chunk.Epoch
		return nil
	})
	if errors.Is(err, ErrOffsetOutOfRange) {
		return cursor, nil
	}
	return cursor, err
}
