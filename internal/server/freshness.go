package server

import (
	"cmp"
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/view"
)

const (
	maxCatchUp = 5 * time.Second
	// maxLagWait is the part of maxCatchUp that asking about the processors may take.
	maxLagWait = 2 * time.Second
	// maxLagAge is how long a count of waiting records is passed on.
	maxLagAge = 5 * time.Second
)

func (s *Server) addFreshnessRoute(api huma.API) {
	register(api, get("/v1/freshness", "freshness", "How up to date this server's stock is"), s.getFreshness)
}

type freshnessAnswer struct {
	Freshness client.Freshness `json:"freshness"`
}

// getFreshness asks nothing of Kafka unless it is to be fresh, so that every open console can call it often.
func (s *Server) getFreshness(ctx context.Context, in *Fresh) (freshnessAnswer, error) {
	if !s.view.Serving() {
		return freshnessAnswer{}, cmp.Or(s.view.Check(view.AllStock), view.ErrNotReady)
	}
	return freshnessAnswer{Freshness: s.freshness(ctx, *in)}, nil
}

// freshness says how up to date some parts of the view are, or all its stock, after catching up if the
// request asks for that. A handler calls it before it reads, so that an answer never claims more than it holds.
func (s *Server) freshness(ctx context.Context, in Fresh, parts ...view.Part) client.Freshness {
	if len(parts) == 0 {
		parts = []view.Part{view.AllStock}
	}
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
		s.catchUp(ctx, parts...)
	}

	freshness := client.Freshness{CurrentAsOf: s.view.CurrentAsOf(parts...), StaleSeconds: client.Unknown}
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
func (s *Server) catchUp(ctx context.Context, parts ...view.Part) {
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	_ = s.view.CatchUp(ctx, parts...) // a stale answer is still given, and says that it is stale
}
