package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Leftovers are records that an earlier writer of the same id has left open, because
// Kafka dropped their marker. That writer's Commit has not succeeded.
type Leftovers struct {
	// Places have some.
	Places []Place
	// Unanswered says that some partitions could not be asked, and may have more.
	Unanswered bool
	// Unreadable are the topics that the writer has no right to ask about.
	Unreadable map[string]bool
}

// FindLeftovers asks each leader of some topics once. It may run beside a transaction.
func (w *Writer) FindLeftovers(ctx context.Context, client *Client, topics []string) (found Leftovers) {
	if !w.checksMarkers {
		return found
	}
	led := map[int32][]Place{}
	for _, name := range topics {
		topic, err := client.Topic(ctx, name)
		found.Unanswered = found.Unanswered || err != nil && !Missing(err)
		for partition, replicas := range topic.Replicas {
			led[replicas.Leader] = append(led[replicas.Leader], Place{Topic: name, Partition: int32(partition)})
		}
	}
	found.Unreadable = map[string]bool{}
	for _, state := range describeProducer(ctx, client.kgo, w.first.id, led) {
		switch {
		case errors.Is(state.err, kerr.TopicAuthorizationFailed):
			found.Unreadable[state.Topic] = true
		case state.err != nil:
			found.Unanswered = true
		case state.open && state.epoch < int32(w.first.epoch):
			found.Places = append(found.Places, state.Place)
		}
	}
	return found
}

// CommitLeftover makes the leftovers in a place count. It must come before the writer's first transaction.
func (w *Writer) CommitLeftover(ctx context.Context, place Place) error {
	return w.writeMarkers(ctx, []Place{place}, kgo.TryCommit)
}

// AbortLeftover is CommitLeftover for leftovers that are not to count.
func (w *Writer) AbortLeftover(ctx context.Context, place Place) error {
	return w.writeMarkers(ctx, []Place{place}, kgo.TryAbort)
}
