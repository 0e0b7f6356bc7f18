package server

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/client"
)

const maxCatchUp = 5 * time.Second

// freshness says how up to date the view is, after catching up if the request asks for that.
// A handler calls it before it reads, so that an answer never claims more than it holds.
func (s *Server) freshness(ctx context.Context, in Fresh) client.Freshness {
	if in.Fresh {
		s.catchUp(ctx)
	}
	asOf := s.view.CurrentAsOf()
	if asOf.IsZero() {
		return client.Freshness{}
	}
	return client.Freshness{CurrentAsOf: asOf, StaleSeconds: float64(time.Since(asOf).Milliseconds()) / 1000}
}

// catchUp gives the view a while to read all that Kafka has committed.
func (s *Server) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	_ = s.view.CatchUp(ctx) // a stale answer is still given, and says that it is stale
}
