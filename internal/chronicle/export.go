package chronicle

import (
	"context"
	"math"
	"slices"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/ledger"
)

// RunExport walks the history in an export, one flow after the other.
func (w *Walk) RunExport(ctx context.Context, export *archive.Export) error {
	logs := export.Logs()
	for i, generation := range export.Flow.Record.Generations() {
		var feeds []*Feed
		for _, log := range logs {
			if log.Generation == i+1 {
				feeds = append(feeds, w.exportFeed(export, log, generation.Partitions))
			}
		}
		err := w.Run(ctx, feeds)
		if err != nil || slices.ContainsFunc(feeds, func(feed *Feed) bool { return feed.HeldBack }) {
			return err
		}
	}
	return nil
}

func (w *Walk) exportFeed(export *archive.Export, log archive.Log, partitions int32) *Feed {
	feed := &Feed{
		Log: log, Within: log.String() + " line", Stream: &exportStream{Reader: export.Read(log, 0)},
		Fold: ledger.Fold{Partition: log.Partition, Partitions: partitions},
	}
	if export.Flow.Record.FirstFormat == ledger.Format1 {
		feed.Fold.StrictFrom = math.MaxInt64
	}
	if w.Until.IsZero() { // an export ends at a cut
		feed.CertainBelow = math.MaxInt64
	}
	return feed
}
