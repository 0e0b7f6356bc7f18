// Package wake lets goroutines wait for a change that another makes.
package wake

import (
	"context"
	"sync"
)

// A Signal wakes all who wait for it. Its zero value is ready.
type Signal struct {
	mu    sync.Mutex
	fired chan struct{}
}

// Fire wakes those who are waiting now.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}

// Next returns a channel that the next Fire closes. Take it before looking for the change.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	return s.fired
}

// Await asks done now and after each Fire, until it says yes or ctx ends.
func (s *Signal) Await(ctx context.Context, done func() bool) error {
	for {
		fired := s.Next()
		if done() {
			return nil
		}
		select {
		case <-fired:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Nudge wakes the one receiver of a channel with room for one, unless that is due already.
func Nudge(wanted chan<- struct{}) {
	select {
	case wanted <- struct{}{}:
	default:
	}
}
