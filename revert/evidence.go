package revert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// The types of a Report. An executed revert stores one of each in the evidence topic.
const (
	// TypeBegun is stored before anything is sent, so that a revert which is killed leaves a trace.
	TypeBegun = evidence.TypeRevertBegun
	TypeEnded = evidence.TypeRevert
)

// storeLimit is how long the evidence of a revert that was cancelled may take to store.
const storeLimit = 30 * time.Second

func (r *run) storeEnd(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeLimit)
	defer cancel()
	return r.store(ctx, r.report.ID, r.report)
}

func (r *run) store(ctx context.Context, key string, report *Report) error {
	err := kafka.OutlastElection(ctx, func() error { return evidence.Store(ctx, r.flow, key, report) })
	if err != nil {
		return fmt.Errorf("the evidence was not stored: %w", err)
	}
	return nil
}

// Past returns the evidence of a flow's executed reverts, newest first. One that
// has not stored its end is listed as it began, with TypeBegun.
func Past(ctx context.Context, config Config) ([]Report, error) {
	f, err := flow.Open(ctx, config.Kafka, config.Flow)
	if err != nil {
		return nil, err
	}
	defer f.Client.Close()
	reports, err := evidence.Read[Report](ctx, f, IDPrefix)
	ended := map[string]bool{}
	for _, report := range reports {
		if report.Type == TypeEnded {
			ended[report.ID] = true
		}
	}
	reports = slices.DeleteFunc(reports, func(report Report) bool {
		isLatest := report.Type == TypeEnded || report.Type == TypeBegun && !ended[report.ID]
		return report.V != evidence.Version || !isLatest
	})
	slices.SortStableFunc(reports, func(a, b Report) int { return b.StartedAt.Compare(a.StartedAt) })
	return reports, err
}
