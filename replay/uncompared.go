package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
)

// maxUncomparedViews keeps the evidence small.
const maxUncomparedViews = 16

// An UncomparedView is a view that a replay left out, and whose drift still stood when that replay ran.
type UncomparedView struct {
	ViewID string `json:"viewId"`
	// Name is the view's URL or, if a server compared its own view, that server's host.
	Name string `json:"name"`
	// ReplayID is the earlier replay that found the drift.
	ReplayID string `json:"replayId"`
}

// uncomparedViews keeps a replay on one server from passing for a repair of another. Call it
// once the request's views have been read, since their ids are not known before.
func (r *run) uncomparedViews(ctx context.Context) (views []UncomparedView, err error) {
	open, err := r.readOpenFindings(ctx)
	if err != nil {
		return nil, fmt.Errorf("read what earlier replays found: %w", err)
	}
	for _, finding := range open {
		if finding.View == "" || r.dealsWith(finding.View) || len(views) == maxUncomparedViews {
			continue
		}
		name := strings.TrimPrefix(finding.Check, viewCheckPrefix)
		views = append(views, UncomparedView{
			ViewID: shorten(finding.View), Name: shorten(name), ReplayID: shorten(finding.ReplayID),
		})
	}
	return views, nil
}

// dealsWith reports whether the replay compares or retires a view, which is given as by Check.View.
func (r *run) dealsWith(view string) bool {
	isIt := func(compared *comparedView) bool { return compared.knownID() == view || compared.url == view }
	return slices.ContainsFunc(r.views, isIt) || slices.Contains(r.request.RetireViews, view)
}

func (r *run) readOpenFindings(ctx context.Context) ([]Finding, error) {
	var open OpenFindings
	add := func(record *kafka.Record) error {
		report, err := DecodeEvidence(record.Value)
		switch {
		case err == nil && report.Verdict == Unfinished:
			open.Begin(report)
		case err == nil:
			open.End(report)
		case evidence.IsImport(record.Value):
			open.MoveToNewFlow()
		}
		return nil
	}
	err := kafka.OutlastElection(ctx, func() error {
		open = OpenFindings{}
		return r.flow.Client.ReadAll(ctx, r.flow.Name.Evidence(), kafka.Stable, add)
	})
	return open.List(), err
}
