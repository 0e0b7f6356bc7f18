package flow

import (
	"context"
	"log/slog"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A WarmUp tells the operator of a cut-over when a process has restored all that has been imported so
// far. From then on, that process adds nothing to the stop. The zero WarmUp has said nothing yet.
type WarmUp struct{ saidOfRun int }

// Check logs that once for each run of the export, given how far the process has read each changelog partition.
func (w *WarmUp) Check(ctx context.Context, f *Flow, log *slog.Logger, position func(partition int32) int64) {
	if !f.IsImporting() || f.Import.CopiedRun == w.saidOfRun {
		return
	}
	ends, err := f.Client.Offsets(ctx, f.Name.Table(), f.Partitions, kafka.Stable)
	if err != nil { // the next check asks again
		return
	}
	for partition, end := range ends {
		if position(int32(partition)) < end {
			return
		}
	}
	w.saidOfRun = f.Import.CopiedRun
	log.Info("caught up with the import", "run", w.saidOfRun)
}
