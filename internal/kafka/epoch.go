package kafka

import (
	"context"
	"errors"
	"fmt"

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

// checkCursor asks a partition's leader whether its log is still the one that a cursor
// was in. The answer holds for as long as fetches name the same leader epoch.
func (c *Client) checkCursor(ctx context.Context, topic Topic, partition int32, at Cursor) error {
	if partition >= topic.Partitions || topic.Offline(partition) {
		return errOffline
	}
	replicas := topic.Replicas[partition]
	if at.Epoch == NoEpoch || replicas.LeaderEpoch == NoEpoch || at.Epoch == replicas.LeaderEpoch {
		return nil
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: topic.Name,
		Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
			{Partition: partition, CurrentLeaderEpoch: replicas.LeaderEpoch, LeaderEpoch: at.Epoch},
		},
	}}
	response, err := ask[*kmsg.OffsetForLeaderEpochResponse](ctx, c.kgo.Broker(int(replicas.Leader)), request)
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return kerr.UnknownServerError
	}
	end := response.Topics[0].Partitions[0]
	truncated := &TruncatedError{Topic: topic.Name, Partition: partition, Read: at}
	switch {
	case end.ErrorCode != 0:
		return kerr.ErrorForCode(end.ErrorCode)
	case at.Epoch > replicas.LeaderEpoch: // the cluster has gone back in time, as after a restore from a backup
		truncated.Kept = at.Offset
	case end.EndOffset < 0: // the broker keeps no record of epochs
		return nil
	case end.LeaderEpoch != at.Epoch: // the whole epoch is gone, and perhaps the end of an earlier one
		truncated.Kept = min(end.EndOffset, at.Offset)
	case end.EndOffset < at.Offset:
		truncated.Kept, truncated.Exact = end.EndOffset, true
	default:
		return nil
	}
	return finalError{truncated}
}

// CursorAt returns the cursor at an offset. Its epoch is unknown if the log does not
// hold the record before that.
func (c *Client) CursorAt(ctx context.Context, topic string, partition int32, offset int64) (Cursor, error) {
	cursor := Cursor{Offset: offset, Epoch: NoEpoch}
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
