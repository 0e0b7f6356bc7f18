package processor

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/state"
)

// upkeep is when the periodic jobs last ran. It outlives sessions, so that
// rebalances neither hasten nor put off those jobs.
type upkeep struct {
	forgotAt, trimmedAt time.Time
	// loopPositions are the loop topic's at trimmedAt.
	loopPositions []progress.Position
}

// forgetOldIDs runs a few times in each retention window.
func (s *session) forgetOldIDs() {
	window := s.config.DedupeRetention
	every := min(max(window/8, time.Second), 6*time.Hour)
	for clock.Sleep(s.ctx, time.Until(s.upkeep.forgotAt.Add(every))) {
		err := s.forgetBefore(time.Now().Add(-window).UnixMilli())
		if s.ctx.Err() != nil {
			return
		}
		s.upkeep.forgotAt = time.Now()
		if err != nil {
			s.log.Warn("could not forget old ids this time", "error", err)
		}
	}
}

func (s *session) forgetBefore(cutoffMillis int64) error {
	horizons, err := s.flow.Horizons(s.ctx)
	if err != nil {
		return err
	}
	for n, store := range s.stores.all() {
		if err := s.forgetIn(n, store, horizons[n], cutoffMillis); err != nil {
			return err
		}
	}
	return nil
}

// forgetIn deletes no id until Kafka has a horizon that covers it. Only an owner
// raises a horizon; any other store goes by the one that it finds.
func (s *session) forgetIn(partition int32, store *state.Store, horizonMillis, cutoffMillis int64) error {
	if p, owned := s.partitions[partition]; owned {
		if err := p.await(control{writeStore: true}); err != nil {
			return err
		}
		latest, err := store.LatestExpired(s.ctx, cutoffMillis)
		if err != nil || latest == 0 {
			return err
		}
		horizonMillis = max(horizonMillis, latest)
		if err := p.await(control{horizonMillis: horizonMillis}); err != nil {
			return err
		}
	}
	forgotten, err := store.Forget(s.ctx, horizonMillis, cutoffMillis)
	s.metrics.forgotten.Add(float64(forgotten))
	return err
}

// await queues a control, and returns when it has been carried out.
func (p *partition) await(c control) error {
	ctx := p.session.ctx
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
