package gokaio

import (
	"context"
	"sync"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A Source is what tables read Kafka through. The memory that it takes does not
// depend on how many tables and partitions share it.
type Source struct {
	client *kafka.Client
	// scans bounds the partitions that recover at once.
	scans    chan struct{}
	follower func() (*kafka.Follower, error)
}

// NewSource returns a source that is open until ctx ends.
func NewSource(ctx context.Context, client *kafka.Client) *Source {
	newFollower := func() (*kafka.Follower, error) {
		follower, err := kafka.NewFollower(client.Config)
		if err == nil {
			context.AfterFunc(ctx, follower.Close)
		}
		return follower, err
	}
	return &Source{client: client, scans: make(chan struct{}, 4), follower: sync.OnceValues(newFollower)}
}

// Scan reads a span, when its turn comes. It returns nil if ctx ends before that.
func (s *Source) Scan(ctx context.Context, span kafka.Span, visit func(kafka.Chunk) error) error {
	select {
	case s.scans <- struct{}{}:
		defer func() { <-s.scans }()
	case <-ctx.Done():
		return nil
	}
	return s.client.Scan(ctx, span, visit)
}

// Follow reads a partition from a span's start until ctx ends.
func (s *Source) Follow(ctx context.Context, span kafka.Span, visit func(kafka.Chunk) error) error {
	follower, err := s.follower()
	if err != nil {
		return err
	}
	visitAndRecycle := func(chunk kafka.Chunk) error {
		if err := visit(chunk); err != nil {
			return err
		}
		kafka.Recycle(chunk.Records)
		return nil
	}
	return follower.Follow(ctx, kafka.Subscription{
		Topic:     kafka.Topic{Name: span.Topic},
		Partition: span.Partition,
		From:      kafka.CursorAt(span.From),
		Visit:     visitAndRecycle,
	})
}
