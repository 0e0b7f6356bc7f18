package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/health"
)

const retrySampleAfter = time.Second

var errNoAnswerYet = errors.New("it has not answered yet")

// A sampler keeps asking one question, so that requests can use the latest
// answer. Those that need a newer one share it, however many they are.
type sampler[T any] struct {
	every   time.Duration
	timeout time.Duration
	ask     func(ctx context.Context, at time.Time) (T, error)
	// rest, if set, makes the pause after a sample at least this many times as long as that took.
	rest   int
	wanted chan struct{}

	mu     sync.Mutex
	sample health.Sample[T]
	// nextTaken is closed when a sample that has not been begun yet is complete.
	nextTaken chan struct{}
}

func newSampler[T any](every, timeout time.Duration, ask func(context.Context, time.Time) (T, error)) *sampler[T] {
	return &sampler[T]{
		every:     every,
		timeout:   timeout,
		ask:       ask,
		wanted:    make(chan struct{}, 1),
		nextTaken: make(chan struct{}),
	}
}

// run takes samples until ctx ends, and calls taken after each.
func (s *sampler[T]) run(ctx context.Context, taken func()) {
	for ctx.Err() == nil {
		s.take(ctx)
		taken()
		pause := s.pauseAfter(s.latest())
		select {
		case <-s.wanted:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (s *sampler[T]) pauseAfter(sample health.Sample[T]) time.Duration {
	if sample.Err != nil {
		return min(s.every, retrySampleAfter)
	}
	return min(max(s.every, time.Duration(s.rest)*time.Since(sample.At)), s.every+s.timeout)
}

func (s *sampler[T]) take(ctx context.Context) {
	s.mu.Lock()
	taken := s.nextTaken
	s.nextTaken = make(chan struct{})
	s.mu.Unlock()
	defer close(taken)

	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	at := time.Now()
	value, err := s.ask(ctx, at)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.sample = health.Sample[T]{At: at, Value: value, Err: err}
}

// latest returns the last sample. One that should have been replaced by now has an error.
func (s *sampler[T]) latest() health.Sample[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	sample := s.sample
	age := time.Since(sample.At)
	switch {
	case sample.At.IsZero():
		sample.Err = errNoAnswerYet
	case sample.Err == nil && age > s.every+2*s.timeout:
		sample.Err = fmt.Errorf("it last answered %.0f s ago", age.Seconds())
	}
	return sample
}

// refresh waits for a sample that is begun after this call, or until ctx ends. While
// Kafka is failing it returns at once, so that no caller waits only to learn that again.
func (s *sampler[T]) refresh(ctx context.Context) {
	s.mu.Lock()
	failing := s.sample.Err != nil
	s.mu.Unlock()
	if !failing {
		s.retake(ctx)
	}
}

// retake is refresh for a caller who knows that the cause of a failure may be gone.
func (s *sampler[T]) retake(ctx context.Context) {
	s.mu.Lock()
	taken := s.nextTaken
	s.mu.Unlock()
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	select {
	case <-taken:
	case <-ctx.Done():
	}
}
