package server

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/transfer"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

// scheduleReplays runs dry replays until ctx ends. The first is due one interval
// after the last full replay by anyone, or after the flow's opening, so that
// restarts neither skip checks nor add to them.
func (s *Server) scheduleReplays(ctx context.Context) {
	interval := s.config.ReplayEvery
	if interval == 0 {
		return
	}
	for !s.canSchedule() && ctx.Err() == nil {
		clock.Sleep(ctx, 100*time.Millisecond)
	}
	if ctx.Err() != nil {
		return
	}
	last := s.evidence.Summary().LastFull
	if opened := health.OpenedAt(s.kafka.flow()); opened.After(last) {
		last = opened
	}
	due := last.Add(interval)
	// Another machine's clock may be ahead, and must not put the checks off.
	for clock.Sleep(ctx, min(time.Until(due), interval)) {
		started, err := s.replays.start("schedule on "+hostname(), replay.Request{})
		due = time.Now().Add(interval)
		switch {
		case err == nil:
			s.signIfClean(ctx, (<-started.ended).Verdict)
		case !errors.Is(err, view.ErrNotReady):
			s.log.Warn("skipping a scheduled replay", "error", err)
		}
	}
}

// canSchedule reports whether the server knows when the first replay is due.
func (s *Server) canSchedule() bool {
	return s.Ready() && !s.kafka.flow().IsImporting() && s.view.Check(view.AllEvidence) == nil
}

// signIfClean stores a checkpoint after a scheduled replay, if the server has a key.
func (s *Server) signIfClean(ctx context.Context, verdict replay.Verdict) {
	if s.config.CheckpointKey == nil || verdict != replay.Clean {
		return
	}
	f := s.kafka.flow()
	config := transfer.Config{Kafka: f.Client.Config, Flow: string(f.Name), Memory: s.replayMemory()}
	_, err := transfer.Checkpoint(ctx, config, s.config.CheckpointKey)
	switch {
	case err == nil:
		s.metrics.checkpoints.Inc()
		s.log.Info("checkpoint signed")
	case ctx.Err() == nil:
		s.metrics.checkpointFailures.Inc()
		s.log.Error("could not sign a checkpoint", "error", err)
	}
}
