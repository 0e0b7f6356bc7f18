package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Leftovers are records that an earlier writer of the same id has left open, because
// Kafka dropped their marker.
type Leftovers struct {
	// From has the offset of the first one in each place that has some.
	From map[Place]int64
	// Unsettled has those places, and all that did not answer. The writer must keep out of
	// them, or the leftovers would share the fate of its own transaction.
	Unsettled map[Place]bool
	// Unreadable are the topics that the writer has no right to ask about.
	Unreadable map[string]bool
}

// FindLeftovers asks each leader of some topics once. It may run beside a transaction.
func (w *Writer) FindLeftovers(ctx context.Context, client *Client, topics []string) (*Leftovers, error) {
	found := &Leftovers{From: map[Place]int64{}, Unsettled: map[Place]bool{}, Unreadable: map[string]bool{}}
	if !w.checksMarkers {
		return found, nil
	}
	led := map[int32][]Place{}
	for _, name := range topics {
		topic, err := client.Topic(ctx, name)
		if err != nil && !Missing(err) {
			return nil, err
		}
		for partition, replicas := range topic.Replicas {
			led[replicas.Leader] = append(led[replicas.Leader], Place{Topic: name, Partition: int32(partition)})
		}
	}
	for _, state := range describeProducer(ctx, client.kgo, w.first.id, led) {
		switch {
		case errors.Is(state.err, kerr.TopicAuthorizationFailed):
			found.Unreadable[state.Topic] = true
		case state.err != nil:
			found.Unsettled[state.Place] = true
		case state.open && state.epoch < int32(w.first.epoch):
			found.Unsettled[state.Place] = true
			found.From[state.Place] = state.openFrom
		}
	}
	return found, nil
}

// InTheWayOf returns an unsettled place that one of some records is for, if there is any.
func (l *Leftovers) InTheWayOf(records []Record) (place Place, found bool) {
	if len(l.Unsettled) == 0 {
		return place, false
	}
	for i := range records {
		if place := records[i].place(); l.Unsettled[place] {
			return place, true
		}
	}
	return place, false
}

// CommitLeftover makes the leftovers in a place count. It must come before the writer's first transaction.
func (w *Writer) CommitLeftover(ctx context.Context, place Place) error {
	return w.writeMarkers(ctx, []Place{place}, kgo.TryCommit)
}

// AbortLeftover is CommitLeftover for leftovers that are not to count.
func (w *Writer) AbortLeftover(ctx context.Context, place Place) error {
	return w.writeMarkers(ctx, []Place{place}, kgo.TryAbort)
}
