package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/clock"
)

// A Follower reads committed records from partitions as they arrive, with one fetch
// at a time from each broker. A partition that is offline or busy holds up no other.
type Follower struct {
	client     *Client
	describing singleflight.Group
	// delivering is held while a fetch is unpacked, so that only one is at a time.
	delivering sync.Mutex

	mu       sync.Mutex
	fetchers map[int32]*fetcher
}

// NewFollower returns a follower, which does not connect yet. It has connections of
// its own, because its fetches wait for records and would hold up those of scans.
func NewFollower(config cluster.Config) (*Follower, error) {
	cl, err := NewFranzClient(config)
	if err != nil {
		return nil, err
	}
	return &Follower{client: &Client{Config: config, kgo: cl}, fetchers: map[int32]*fetcher{}}, nil
}

// Close ends the follower's connections.
func (f *Follower) Close() { f.client.Close() }

// A Subscription asks for one partition's records.
type Subscription struct {
	// Topic must be the same topic, by its id, for as long as it is followed.
	Topic     Topic
	Partition int32
	From      Cursor
	// MaxRecords, if not zero, is the most that a chunk may have.
	MaxRecords int
	// Visit gets each chunk, and may Recycle its records when it is done with them.
	// If it returns ErrBusy, it gets those records again a little later.
	Visit func(Chunk) error
}

var (
	// ErrBusy is how Visit declines a chunk without holding up other partitions.
	ErrBusy = errors.New("the reader is busy")
	// ErrRecreated says that a topic was deleted, and another has its name.
	ErrRecreated = errors.New("the topic was deleted and made again")
)

// Pauses before a partition is asked for again.
const (
	leaderPause = 100 * time.Millisecond
	busyPause   = 500 * time.Millisecond
)

// Follow reads a partition until ctx ends, and waits for as long as that has no
// leader. It never moves an offset that is out of range, and fails with a
// *TruncatedError if the log has lost what was read. Visit is not running once it returns.
func (f *Follower) Follow(ctx context.Context, s Subscription) error {
	for {
		err := f.followLeader(ctx, &s)
		pause := leaderPause
		switch failure, isFinal := errors.AsType[finalError](err); {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrBusy):
			pause = busyPause
		case isFinal:
			return failure.error
		case !mayPass(err):
			return fmt.Errorf("read %s partition %d: %w", s.Topic.Name, s.Partition, err)
		}
		clock.Sleep(ctx, pause)
	}
}

// A finalError ends Follow, whether or not it looks like one that may pass.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// followLeader reads from the partition's present leader until something fails.
func (f *Follower) followLeader(ctx context.Context, s *Subscription) error {
	topic, err := f.describe(ctx, s.Topic.Name)
	switch {
	case Missing(err):
		return finalError{err}
	case err != nil:
		return err
	case topic.HasID() && s.Topic.HasID() && topic.ID != s.Topic.ID:
		return finalError{fmt.Errorf("read %s: %w", topic.Name, ErrRecreated)}
	}
	s.Topic = topic
	if err := f.client.checkCursor(ctx, topic, s.Partition, s.From); err != nil {
		return err
	}
	return f.fetcherOf(topic.Replicas[s.Partition].Leader).serve(ctx, s)
}

// describe lets all of a topic's partitions share one request.
func (f *Follower) describe(ctx context.Context, name string) (Topic, error) {
	described := f.describing.DoChan(name, func() (any, error) {
		return f.client.Topic(context.WithoutCancel(ctx), name)
	})
	select {
	case result := <-described:
		return result.Val.(Topic), result.Err
	case <-ctx.Done():
		return Topic{}, ctx.Err()
	}
}

func (f *Follower) fetcherOf(broker int32) *fetcher {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fetchers[broker] == nil {
		f.fetchers[broker] = &fetcher{broker: f.client.kgo.Broker(int(broker)), delivering: &f.delivering}
	}
	return f.fetchers[broker]
}
