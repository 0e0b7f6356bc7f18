package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch int32 = -1

// A Cursor is a reader's place in one partition.
type Cursor struct {
	// Offset is that of the next record to read.
	Offset int64 `json:"offset"`
	// Epoch is the leader epoch of the record before it. A log that is cut short gives
	// its offsets to new records under a later epoch, so the offset alone names no place.
	Epoch int32 `json:"epoch"`
}

// CursorAt returns a cursor whose epoch is not known.
func CursorAt(offset int64) Cursor { return Cursor{Offset: offset, Epoch: NoEpoch} }

// remoteReadWait is how long a broker may take to read tiered storage. Before Kafka 3.8
// it gives such a read no more than the fetch's own wait, and then answers with nothing.
const remoteReadWait = 5 * time.Second

// newFetch returns a request that is answered at once, with up to about maxBytes.
func newFetch(maxBytes int32, committedOnly bool) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = maxBytes
	request.MaxWaitMillis = int32(remoteReadWait.Milliseconds())
	if committedOnly {
		request.IsolationLevel = 1
	}
	return request
}

// addToFetch asks for a partition of a topic, and only of the leader that the topic names.
func addToFetch(request *kmsg.FetchRequest, topic Topic, partition int32, offset int64) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = partition
	wanted.FetchOffset = offset
	wanted.CurrentLeaderEpoch = topic.Replicas[partition].LeaderEpoch
	wanted.PartitionMaxBytes = request.MaxBytes
	i := slices.IndexFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.Topic == topic.Name })
	if i < 0 {
		i = len(request.Topics)
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: topic.Name, TopicID: topic.ID})
	}
	request.Topics[i].Partitions = append(request.Topics[i].Partitions, wanted)
}

// addressed returns a fetch in a version that can name its topics. Later versions
// give only ids, and a broker offers them even before its topics have any.
func addressed(request *kmsg.FetchRequest) kmsg.Request {
	lacksID := func(t kmsg.FetchRequestTopic) bool { return t.TopicID == [16]byte{} }
	if slices.ContainsFunc(request.Topics, lacksID) {
		return fetchByName{request}
	}
	return request
}

type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

// ask sends a request to one broker. When ctx ends it stops waiting, and leaves the
// request to run out: cancelling it would cut a connection that others share.
func ask[Response kmsg.Response](
	ctx context.Context, broker kmsg.Requestor, request kmsg.Request,
) (response Response, err error) {
	type answer struct {
		response kmsg.Response
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		response, err := broker.Request(context.WithoutCancel(ctx), request)
		answered <- answer{response: response, err: err}
	}()
	select {
	case a := <-answered:
		if a.err != nil {
			return response, a.err
		}
		return a.response.(Response), nil
	case <-ctx.Done():
		return response, ctx.Err()
	}
}

// answerFor returns a response's part for one partition, or nil if it has none.
// Newer brokers name a topic only by its id.
func answerFor(response *kmsg.FetchResponse, topic Topic, partition int32) *kmsg.FetchResponseTopicPartition {
	for _, t := range response.Topics {
		if isTopic := t.Topic == topic.Name || t.Topic == "" && t.TopicID == topic.ID; !isTopic {
			continue
		}
		for i := range t.Partitions {
			if t.Partitions[i].Partition == partition {
				return &t.Partitions[i]
			}
		}
	}
	return nil
}

var errOffline = fmt.Errorf("the partition is offline: %w", kerr.LeaderNotAvailable)
