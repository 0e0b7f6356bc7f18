package processor

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// mendTimeout is short, because an open transaction in the flow topic holds up every take-over.
const mendTimeout = 10 * time.Second

// mendFlowTopic writes again what junk or a tombstone has overwritten in the flow
// topic, before compaction removes it. After a failure the next check tries again.
func (p *Processor) mendFlowTopic(ctx context.Context, f *flow.Flow) {
	forgottenUpTo := map[int32]int64{}
	for partition, store := range p.stores.all() {
		forgottenUpTo[partition] = store.ForgottenUpTo()
	}
	if len(f.Mends(forgottenUpTo)) == 0 {
		return
	}
	if err := p.commitMends(ctx, f, forgottenUpTo); err != nil && ctx.Err() == nil {
		p.log.Warn("could not mend the flow topic this time", "error", err)
	}
}

func (p *Processor) commitMends(ctx context.Context, f *flow.Flow, forgottenUpTo map[int32]int64) error {
	ctx, cancel := context.WithTimeout(ctx, mendTimeout)
	defer cancel()
	// A store may have a horizon that was committed after the flow was read.
	latest, err := f.Latest(ctx)
	if err != nil {
		return err
	}
	records := latest.Mends(forgottenUpTo)
	if len(records) == 0 {
		return nil
	}
	p.log.Warn("another producer has overwritten records of the flow; writing them again",
		"topic", f.Name.FlowTopic(), "records", len(records))
	options := kafka.WriterOptions{TransactionalID: string(f.Name) + "-mend", Timeout: mendTimeout}
	w, err := kafka.Fence(ctx, f.Client.Config, options)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Transact(ctx, records)
}
