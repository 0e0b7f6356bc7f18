package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// A Place is one partition of a topic.
type Place struct {
	Topic     string
	Partition int32
}

func (p Place) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.Partition) }

func (r *Record) place() Place { return Place{Topic: r.Topic, Partition: r.Partition} }

// A producerState is what a partition's leader knows of one producer.
type producerState struct {
	Place
	// err says why the rest is not known.
	err error
	// listed is false if the leader has no record of the producer.
	listed bool
	epoch  int32
	// open says that the producer's records from the offset openFrom on still wait for a marker.
	open     bool
	openFrom int64
}

// canDescribeProducers is false before Kafka 2.8.
func canDescribeProducers(ctx context.Context, cl *kgo.Client) (bool, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "stockledger", "1"
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return false, err
	}
	supported := kversion.FromApiVersionsResponse(response)
	return supported.HasKey(kmsg.DescribeProducers.Int16()), kerr.ErrorForCode(response.ErrorCode)
}

// describeProducer asks each leader once, and returns a state for each of the places that they lead.
func describeProducer(ctx context.Context, cl *kgo.Client, id int64, led map[int32][]Place) (all []producerState) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	answers := make(chan []producerState, len(led))
	for leader, places := range led {
		go func() { answers <- describeProducerAt(ctx, cl, id, leader, places) }()
	}
	for range led {
		all = append(all, <-answers...)
	}
	return all
}

func describeProducerAt(ctx context.Context, cl *kgo.Client, id int64, leader int32, places []Place) []producerState {
	request := kmsg.NewPtrDescribeProducersRequest()
	for topic, partitions := range byTopic(places) {
		asked := kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: partitions}
		request.Topics = append(request.Topics, asked)
	}
	var response *kmsg.DescribeProducersResponse
	err := errOffline
	if leader >= 0 {
		response, err = ask[*kmsg.DescribeProducersResponse](ctx, cl.Broker(int(leader)), request)
	}
	answered := map[Place]producerState{}
	if err == nil {
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				answered[Place{Topic: topic.Topic, Partition: partition.Partition}] = stateOf(id, partition)
			}
		}
		err = errOffline // for a place that the answer leaves out
	}
	states := make([]producerState, len(places))
	for i, place := range places {
		state, isAnswered := answered[place]
		if !isAnswered {
			state.err = err
		}
		state.Place = place
		states[i] = state
	}
	return states
}

func stateOf(id int64, answer kmsg.DescribeProducersResponseTopicPartition) producerState {
	for _, active := range answer.ActiveProducers {
		if active.ProducerID == id {
			from := active.CurrentTxnStartOffset
			return producerState{listed: true, epoch: active.ProducerEpoch, open: from >= 0, openFrom: from}
		}
	}
	return producerState{err: kerr.ErrorForCode(answer.ErrorCode)}
}

func byTopic(places []Place) map[string][]int32 {
	partitions := map[string][]int32{}
	for _, place := range places {
		partitions[place.Topic] = append(partitions[place.Topic], place.Partition)
	}
	return partitions
}
