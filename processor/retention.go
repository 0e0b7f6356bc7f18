package processor

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/store"
)

// sweep forgets old ids, a few times in each retention window.
func (s *session) sweep() {
	window := s.config.DedupeRetention
	every := min(max(window/8, time.Second), 6*time.Hour)
	for clock.Sleep(s.ctx, time.Until(s.swept.Add(every))) {
		cutoff := time.Now().Add(-window).UnixMilli()
		horizons, err := s.flow.Horizons(s.ctx)
		for n, st := range s.openStores() {
			if err == nil {
				err = s.forget(n, st, horizons[n], cutoff)
			}
		}
		if s.ctx.Err() != nil {
			return
		}
		if s.swept = time.Now(); err != nil {
			s.log.Warn("could not forget old ids this time", "error", err)
		}
	}
}

// forget deletes no id until Kafka has a horizon that covers it. Only an owner
// raises a horizon; any other store goes by the one that it finds.
func (s *session) forget(n int32, st *store.Store, horizon, cutoff int64) error {
	if p, owned := s.partitions[n]; owned {
		if err := p.inTurn(func(*batch) {}); err != nil {
			return err
		}
		latest, err := st.LatestExpired(s.ctx, cutoff)
		if err != nil || latest == 0 {
			return err
		}
		if horizon = p.horizon.Load(); latest > horizon {
			horizon = latest
			err = p.inTurn(func(b *batch) {
				p.horizon.Store(horizon)
				b.others = append(b.others, s.flow.HorizonRecord(n, horizon))
			})
		}
		if err != nil {
			return err
		}
	}
	forgotten, err := st.Forget(s.ctx, horizon, cutoff)
	s.metrics.forgotten.Add(float64(forgotten))
	return err
}

// inTurn runs task between two of the partition's batches, and returns when it
// and everything before it is committed and on disk.
func (p *partition) inTurn(task func(*batch)) error {
	ctx := p.session.ctx
	b := &batch{task: task, committed: make(chan struct{})}
	b.Topic, b.Partition = p.session.flow.Input, p.number
	if p.enqueue(b) {
		select {
		case <-b.committed:
			return p.store.Written(ctx, b.cut)
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
