package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// expiry opens a million holds, and times how late they expire.
func (b *bench) expiry(ctx context.Context) error {
	const withCopies = 1_053_000
	w := workload{events: withCopies, keys: 1e5, partitions: 8, asks: abandonedHolds}
	// The holds last long enough for all to be open at once, and for a server to catch up with them.
	w.holdSeconds = int64(10 + b.scaled(50))
	return b.withLoadedFlow(ctx, w, func(f loadedFlow) error {
		changelog, err := b.client.Spans(ctx, flow.Name(f.name).Table(), kafka.End)
		if err != nil {
			return err
		}
		if err := b.check(ctx, f.processor, f.job); err != nil {
			return fmt.Errorf("with every hold open: %w", err)
		}
		serverMB, err := b.peakOfServer(ctx, f.job)
		if err != nil {
			return err
		}
		holds := len(f.model.openHolds)
		late, err := b.awaitExpiries(ctx, changelog, holds, time.Duration(f.holdSeconds)*time.Second)
		if err != nil {
			return err
		}
		f.model.expireHolds()
		if err := b.check(ctx, f.processor, f.job); err != nil {
			return err
		}
		fmt.Printf("\n| %d open holds, on %d SKUs | result |\n|---|---|\n", holds, f.keys)
		row("opening them, and so the span of their due times", "%.1f s", f.loading.seconds)
		row("the processor's peak, with all open", "%.0f MB", f.loading.peakMB)
		row("the processor's peak, with all expired", "%.0f MB", usageOf(f.pid).peakMB)
		row("a server's peak, with all open", "%.0f MB", serverMB)
		row("from due until expired, for the latest hold", "%.1f s", late.Seconds())
		return nil
	})
}

func (b *bench) peakOfServer(ctx context.Context, j job) (float64, error) {
	server := b.current()
	defer server.close()
	pid, err := server.serve(ctx, j)
	return usageOf(pid).peakMB, err
}

// awaitExpiries reads a changelog on from the ends of spans, and returns the longest
// time from when a hold was due until its expiry could be read.
func (b *bench) awaitExpiries(
	ctx context.Context, read []kafka.Span, holds int, holdTime time.Duration,
) (latest time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, holdTime+5*time.Minute)
	defer cancel()
	var e ledger.Entry
	note := func(r *kafka.Record) error {
		if err := codec.DecodeEntry(r.Value, &e); err != nil {
			return err
		}
		due := e.EventTime
		if e.Operation != ledger.ExpireName || e.AcceptedAt.Before(due) {
			return fmt.Errorf("this is no expiry of a hold that is due: %s", r.Value)
		}
		holds--
		latest = max(latest, time.Since(due))
		return nil
	}
	for holds > 0 && clock.Sleep(ctx, 100*time.Millisecond) {
		for p := range read {
			span := &read[p]
			stable, err := b.client.Offset(ctx, span.Topic, span.Partition, kafka.Stable)
			span.From, span.To = span.To, max(span.To, stable)
			if err := errors.Join(err, b.client.Each(ctx, *span, note)); err != nil {
				return 0, err
			}
		}
	}
	if holds != 0 {
		return 0, fmt.Errorf("%d holds have not expired", holds)
	}
	return latest, nil
}
