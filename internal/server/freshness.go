package server

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/client"
)

const (
	maxCatchUp = 5 * time.Second
	// maxLagWait is the part of maxCatchUp that asking about the processors may take.
	maxLagWait = 2 * time.Second
	// maxLagAge is how long a count of waiting records is passed on.
	maxLagAge = 5 * time.Second
)

// freshness says how up to date the view is, after catching up if the request asks for that.
// A handler calls it before it reads, so that an answer never claims more than it holds.
func (s *Server) freshness(ctx context.Context, in Fresh) client.Freshness {
	return s.freshnessOf(ctx, in, s.view.CatchUp, s.view.CurrentAsOf)
}

// freshnessOf is freshness for one part of the view.
func (s *Server) freshnessOf(
	ctx context.Context, in Fresh, catchUp func(context.Context) error, currentAsOf func() time.Time,
) client.Freshness {
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	lagCountsFrom := time.Now().Add(-maxLagAge)
	if in.Fresh {
		lagCountsFrom = time.Now()
		s.watch.refreshGroup(ctx, maxLagWait)
	}
	// The processors are looked at first, so that a fresh answer holds all that they were seen to have done.
	group := s.watch.group.latest()
	if in.Fresh {
		_ = catchUp(ctx) // a stale answer is still given, and says that it is stale
	}

	freshness := client.Freshness{CurrentAsOf: currentAsOf(), StaleSeconds: client.Unknown}
	if f := s.kafka.flow(); freshness.CurrentAsOf.IsZero() && f != nil {
		freshness.CurrentAsOf = f.CreatedAt // nothing was committed before it
	}
	if !freshness.CurrentAsOf.IsZero() {
		freshness.StaleSeconds = secondsSince(freshness.CurrentAsOf)
	}
	if lag, complete := group.Value.Lag(); complete && group.Err == nil && !group.At.Before(lagCountsFrom) {
		freshness.Lag = &lag
	}
	if processedAsOf := group.Value.ProcessedAsOf; !processedAsOf.IsZero() {
		freshness.LagSeconds = new(secondsSince(processedAsOf))
	}
	return freshness
}

func secondsSince(t time.Time) float64 { return float64(max(0, time.Since(t).Milliseconds())) / 1000 }

// catchUp gives the view a while to read all that Kafka has committed.
func (s *Server) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	_ = s.view.CatchUp(ctx) // a stale answer is still given, and says that it is stale
}
