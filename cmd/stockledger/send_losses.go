package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A lossWatch keeps `send --wait` from taking lost events for processed ones: the
// processors' offsets also pass records that were gone before they could read them.
type lossWatch struct {
	flow *flow.Flow
	// known and spans are from before the first event was sent.
	known []evidence.Loss
	spans []kafka.Span
}

func newLossWatch(ctx context.Context, target *flow.Flow, topic string) (w lossWatch, err error) {
	w.flow = target
	w.known, err = evidence.Losses(ctx, target)
	if err != nil && !lacksEvidence(err) {
		return w, err
	}
	w.spans, err = target.Client.Spans(ctx, topic, kafka.End)
	return w, err
}

func lacksEvidence(err error) bool { return kafka.Missing(err) || kafka.Denied(err) }

// check fails if any record may have been lost since the watch began.
func (w lossWatch) check(ctx context.Context) error {
	if err := w.flow.VerifyInput(ctx); err != nil {
		return err
	}
	losses, err := evidence.Losses(ctx, w.flow)
	if lacksEvidence(err) {
		return w.checkNothingDeleted(ctx)
	}
	for _, loss := range losses {
		if !slices.ContainsFunc(w.known, func(known evidence.Loss) bool { return known.ID == loss.ID }) {
			return mayBeLost(loss.Span)
		}
	}
	return err
}

// checkNothingDeleted cannot tell whether a record was processed before it was deleted.
func (w lossWatch) checkNothingDeleted(ctx context.Context) error {
	starts, err := w.flow.Client.Offsets(ctx, w.spans[0].Topic, int32(len(w.spans)), kafka.Start)
	for partition, start := range starts {
		if start > w.spans[partition].To {
			return mayBeLost(w.spans[partition])
		}
	}
	return err
}

func mayBeLost(at kafka.Span) error {
	const problem = "%s partition %d has lost records meanwhile, so some of the events may never have been processed"
	return fmt.Errorf(problem, at.Topic, at.Partition)
}
