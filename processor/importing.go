package processor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// importCheckedEvery is how soon the end of an import is seen. It adds to the stop in a cut-over.
const importCheckedEvery = 100 * time.Millisecond

const errReplaced change = "another flow has taken the name of the one that was being imported"

// awaitImport returns the flow once its import has finished. Meanwhile it stands by for every
// partition, outside the group, so that there is nothing left to restore.
func (p *Processor) awaitImport(ctx context.Context, f *flow.Flow) (*flow.Flow, error) {
	if _, _, err := checkTopics(ctx, f); err != nil {
		return nil, err
	}
	if err := p.stores.bind(ctx, f); err != nil {
		return nil, err
	}
	p.log.Info("restoring the stores, and not processing yet", "reason", flow.ErrImporting)
	s := p.newSession(ctx, f, nil)
	var standing sync.WaitGroup
	standing.Go(s.standBy)
	finished, err := p.pollImport(s.ctx, f)
	s.end()
	standing.Wait()
	return finished, cmp.Or(s.outcome(), err)
}

// pollImport reads the flow topic again whenever that has grown, until the import has finished.
func (p *Processor) pollImport(ctx context.Context, f *flow.Flow) (*flow.Flow, error) {
	var readUpTo int64
	var warmUp flow.WarmUp
	for clock.Sleep(ctx, importCheckedEvery) {
		restored, _ := p.stores.checkpoints(p.name) // a store that fails ends the session
		warmUp.Check(ctx, f, p.log, func(partition int32) int64 { return restored[f.Name.Table()][partition].Position })
		end, err := f.Client.Offset(ctx, f.Name.FlowTopic(), 0, kafka.Stable)
		if err != nil {
			return nil, err
		}
		if end == readUpTo {
			continue
		}
		readUpTo = end
		latest, err := flow.Load(ctx, f.Client, f.Name)
		switch {
		case err != nil:
			return nil, err
		case latest.ID != f.ID:
			return nil, errReplaced
		case !latest.IsImporting():
			return latest, nil
		case latest.Format() != f.Format(): // there are orders to follow now
			return nil, errUpgraded
		}
		f = latest
	}
	return nil, ctx.Err()
}

// wasImportedAgain reports whether an import has written to an open flow since it was known. It
// may do so until a processor has written, and shuts the owners out by fencing them.
func wasImportedAgain(known, latest *flow.Flow) bool {
	return !latest.Import.FinishedAt.Equal(known.Import.FinishedAt)
}
