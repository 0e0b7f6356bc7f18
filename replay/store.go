package replay

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// maxEvidenceBytes keeps a report small for its readers, whatever the topic would take.
const maxEvidenceBytes = 256 << 10

// announce stores that a replay has begun, which is all that is left of one that is killed.
func (r *run) announce(ctx context.Context, begun Evidence) error {
	begun.Type, begun.Verdict = evidence.TypeBegun, Unfinished
	return r.store(ctx, evidence.BegunKey(begun.ID), &begun)
}

// store cuts a copy's lists until it fits in a record of the evidence topic. The counts stay whole.
func (r *run) store(ctx context.Context, key string, e *Evidence) error {
	stored := *e
	stored.Checks = slices.Clone(e.Checks)
	for {
		err := r.storeIfSmall(ctx, key, &stored)
		if !errors.Is(err, kafka.ErrTooLarge) || !stored.halveLists() {
			return err
		}
		stored.Abridged = true
	}
}

func (r *run) storeIfSmall(ctx context.Context, key string, e *Evidence) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if len(encoded) > maxEvidenceBytes {
		return kafka.ErrTooLarge
	}
	store := func() error { return evidence.Store(ctx, r.flow, key, json.RawMessage(encoded)) }
	return kafka.OutlastElection(ctx, store)
}

// halveLists reports whether there was anything to leave out. What later replays rely on goes last.
func (e *Evidence) halveLists() bool {
	dropped := halve(&e.Changes) + halve(&e.SetAside) + halve(&e.Lost)
	for i := range e.Checks {
		if len(e.Checks[i].Faults) > 1 {
			dropped += halve(&e.Checks[i].Faults)
		}
	}
	if dropped == 0 {
		dropped = halve(&e.Offsets)
	}
	if dropped == 0 {
		dropped = halve(&e.Unproven) + halve(&e.Skipped) + halve(&e.FalseRecords) + halve(&e.UncomparedViews)
	}
	return dropped > 0
}

func halve[Item any](list *[]Item) (dropped int) {
	kept := len(*list) / 2
	dropped = len(*list) - kept
	*list = (*list)[:kept]
	return dropped
}
