package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// maxEvidenceBytes is half of what a strict cluster allows in a record.
const maxEvidenceBytes = 256 << 10

// announce stores that a replay has begun, which is all that is left of one that is killed.
func (r *run) announce(ctx context.Context, begun Evidence) error {
	begun.Type, begun.Verdict = evidence.TypeBegun, Unfinished
	return r.store(ctx, evidence.BegunKey(begun.ID), &begun)
}

func (r *run) store(ctx context.Context, key string, e *Evidence) error {
	fitted, err := e.fitted()
	if err != nil {
		return err
	}
	return kafka.OutlastElection(ctx, func() error { return evidence.Store(ctx, r.flow, key, fitted) })
}

// fitted returns a copy with its lists cut until it fits in a record. The counts stay whole.
func (e *Evidence) fitted() (*Evidence, error) {
	fitted := *e
	fitted.Checks = slices.Clone(e.Checks)
	for {
		encoded, err := json.Marshal(&fitted)
		if err != nil || len(encoded) <= maxEvidenceBytes {
			return &fitted, err
		}
		if !fitted.halveLists() {
			return nil, fmt.Errorf("it takes %d bytes, even without its samples", len(encoded))
		}
		fitted.Abridged = true
	}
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
		dropped = halve(&e.Unproven) + halve(&e.Skipped)
	}
	return dropped > 0
}

func halve[Item any](list *[]Item) (dropped int) {
	kept := len(*list) / 2
	dropped = len(*list) - kept
	*list = (*list)[:kept]
	return dropped
}
