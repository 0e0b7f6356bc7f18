package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// PendingSince returns the earliest timestamp among the first batches from a
// partition's stable end on. All that was committed before then lies below that end.
func (c *Client) PendingSince(ctx context.Context, topic Topic, partition int32, stable int64) (time.Time, error) {
	batches, err := c.fetchUncommitted(ctx, topic, partition, stable)
	// The first batch has its producer's time. Those behind it show if that clock is ahead.
	var earliest time.Time
	const bytesBeforeLength = 12
	var batch kmsg.RecordBatch
	for batch.ReadFrom(batches) == nil && batch.Magic == 2 {
		if stamp := time.UnixMilli(batch.FirstTimestamp); earliest.IsZero() || stamp.Before(earliest) {
			earliest = stamp
		}
		batches = batches[bytesBeforeLength+int(batch.Length):]
	}
	if err != nil {
		return earliest, fmt.Errorf("read %s partition %d at offset %d: %w", topic.Name, partition, stable, err)
	}
	return earliest, nil
}

// fetchUncommitted returns some record batches as the broker stores them.
func (c *Client) fetchUncommitted(ctx context.Context, topic Topic, partition int32, offset int64) ([]byte, error) {
	request := newFetch(256<<10, false)
	addToFetch(request, topic, partition, offset)
	response, err := ask[*kmsg.FetchResponse](ctx, c.kgo.Broker(int(topic.Replicas[partition].Leader)), request)
	if err != nil {
		return nil, err
	}
	answer := answerFor(response, topic, partition)
	if answer == nil {
		return nil, kerr.ErrorForCode(response.ErrorCode)
	}
	return answer.RecordBatches, kerr.ErrorForCode(answer.ErrorCode)
}
