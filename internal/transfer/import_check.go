package transfer

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
)

// checkReachesItsEnd refuses an export that ends before the ledger which is asked for does.
func (im *importer) checkReachesItsEnd() error {
	export := im.export
	exportedAt := export.ExportedAt.Format(time.RFC3339)
	endsCutOver := im.progress.WasPartial && !im.Partial && !im.AcceptLoss
	switch {
	case im.Until.After(export.ExportedAt):
		const problem = "the export was made at %s, so it cannot restore the ledger as it was at %s"
		return refusal.New("Export again, or drop --until", problem, exportedAt, im.Until.Format(time.RFC3339))
	case endsCutOver && export.Source.Kind == FromFlow && !export.Input.Stopped:
		const wayOut = "Stop its processors and export again. If it is gone for good, give --accept-loss"
		const problem = "flow %s was still running when it was exported, at %s: what it has decided since would be lost"
		return refusal.New(wayOut, problem, export.Flow.Record.Name, exportedAt)
	}
	return nil
}

// checkNotWrittenBy refuses an input that is one of the old flow's own topics, or a mirror of one.
// Its entries would be read as events.
func checkNotWrittenBy(old flow.Record, input string) error {
	oldFlow := &flow.Flow{Record: old}
	for _, topic := range append(oldFlow.Topics(), old.OrdersTopic()) {
		if input == topic.Name || strings.HasSuffix(input, "."+topic.Name) {
			const problem = "%s is a topic that flow %s has written, and its input was %s"
			return refusal.New("Name another with Config.InputTopic", problem, input, old.Name, old.Input)
		}
	}
	return nil
}

// check reads all of an export before the first import from it, and afterwards the checksums of the
// files that are left. It also works out how much of each log is wanted.
func (im *importer) check(ctx context.Context) error {
	im.wanted = im.export.Lines()
	delete(im.wanted, archive.Log{Kind: archive.Pending})
	if err := im.export.CheckFiles(ctx, im.taken()); err != nil || im.progress.Run > 0 && im.Until.IsZero() {
		return err
	}
	tally, err := chronicle.NewTally(im.memory())
	if err != nil {
		return err
	}
	maps.DeleteFunc(im.wanted, func(log archive.Log, _ int64) bool { return log.IsHistory() })
	flaws := int64(0)
	walk := &chronicle.Walk{Tally: tally, Until: im.Until, HasNoCause: im.isLongBeforeUntil}
	walk.Take = func(r *chronicle.Record) error {
		im.wanted[r.Log]++
		if r.Flaws != 0 {
			flaws++
		}
		if flaws > im.export.Flaws {
			return archive.Damagef("%s: %s", r.Place, describeFlaw(r))
		}
		return nil
	}
	err = walkExport(ctx, im.Config, "checking the export", walk, im.export)
	if im.Until.IsZero() {
		tally.Close()
		return err
	}
	im.unfinished = tally
	if err == nil && countsOf(im.wanted).Entries == 0 {
		return fmt.Errorf("the export has no entry that was accepted by %s", im.Until.Format(time.RFC3339Nano))
	}
	return err
}

// isLongBeforeUntil allows for clocks that differ: a cause is accepted before its effect.
func (im *importer) isLongBeforeUntil(r *chronicle.Record) bool {
	const mostSkew = 10 * time.Minute
	return r.AcceptedAt().Before(im.Until.Add(-mostSkew))
}
