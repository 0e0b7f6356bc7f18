package processor

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/state"
)

// upkeep is when the periodic jobs last ran. It outlives sessions, so that
// rebalances neither hasten nor put off those jobs.
type upkeep struct {
	// forgetting lets one store at a time be searched for old ids, and guards forgotAt.
	forgetting sync.Mutex
	forgotAt   map[int32]time.Time

	trimmedAt time.Time
	// loopPositions are the loop topic's at trimmedAt.
	loopPositions []progress.Position
}

// eachForgetting calls forget a few times in each retention window, if there is one, until ctx ends.
func (s *session) eachForgetting(ctx context.Context, partition int32, forget func(cutoffMillis int64) error) {
	window := s.config.DedupeRetention
	every := min(max(window/8, time.Second), 6*time.Hour)
	forgetIfDue := func() (wait time.Duration) {
		s.upkeep.forgetting.Lock()
		defer s.upkeep.forgetting.Unlock()
		if wait := time.Until(s.upkeep.forgotAt[partition].Add(every)); wait > 0 || ctx.Err() != nil {
			return wait
		}
		err := forget(time.Now().Add(-window).UnixMilli())
		if ctx.Err() != nil {
			return 0
		}
		s.upkeep.forgotAt[partition] = time.Now()
		if err != nil {
			s.log.Warn("could not forget old ids this time", "partition", partition, "error", err)
		}
		return every
	}
	for window > 0 && ctx.Err() == nil {
		clock.Sleep(ctx, forgetIfDue())
	}
}

// forgetOldIDs deletes no id until Kafka has a horizon that covers it.
func (p *partition) forgetOldIDs() {
	p.session.eachForgetting(p.ctx, p.number, func(cutoffMillis int64) error {
		if err := p.await(control{writeStore: true}); err != nil {
			return err
		}
		horizonMillis, err := p.store.LatestExpired(p.ctx, cutoffMillis)
		if err != nil || horizonMillis == 0 {
			return err
		}
		if err := p.await(control{horizonMillis: horizonMillis}); err != nil {
			return err
		}
		forgotten, err := p.store.Forget(p.ctx, horizonMillis, cutoffMillis)
		p.session.metrics.forgotten.Add(float64(forgotten))
		return err
	})
}

// forgetOnStandby goes by the horizon that it finds: only an owner raises one.
func (s *session) forgetOnStandby(partition int32, store *state.Store) {
	s.eachForgetting(s.ctx, partition, func(cutoffMillis int64) error {
		horizons, err := s.flow.Horizons(s.ctx)
		if err != nil {
			return err
		}
		forgotten, err := store.Forget(s.ctx, horizons[partition], cutoffMillis)
		s.metrics.forgotten.Add(float64(forgotten))
		return err
	})
}

// await queues a control, and returns when it has been carried out.
func (p *partition) await(c control) error {
	ctx := p.ctx
	b := p.newControlBatch(c)
	p.enqueue(b)
	select {
	case <-b.control.committed:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if b.cut == nil {
		return nil
	}
	return p.store.Written(ctx, b.cut)
}

// loopRetention is how long a processed loop record is kept, for replays that
// are under way.
const loopRetention = time.Hour

// trimLoop deletes processed records from the loop topic, whose retention is
// off so that it can never drop one that is not.
func (s *session) trimLoop() {
	for clock.Sleep(s.ctx, time.Until(s.upkeep.trimmedAt.Add(loopRetention))) {
		positions, err := progress.In(s.ctx, s.flow, s.name.Loop())
		if err == nil {
			err = s.flow.Client.DeleteHeads(s.ctx, s.processedHeads(s.upkeep.loopPositions, positions))
		}
		if s.ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Warn("could not trim the loop topic", "error", err)
		}
		s.upkeep.trimmedAt, s.upkeep.loopPositions = time.Now(), positions
	}
}

// processedHeads returns what was processed both then and now, in the owned partitions.
func (s *session) processedHeads(then, now []progress.Position) (heads []kafka.Span) {
	for n, p := range then {
		head := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: now[n].Start, To: min(p.Offset, now[n].Offset)}
		if s.partitions[p.Partition] != nil && head.From < head.To {
			heads = append(heads, head)
		}
	}
	return heads
}
