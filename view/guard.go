package view

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// verify refuses a flow with a defect that could make the view's stock wrong. The
// others stop processors or single routes, and `status` names them.
func (v *View) verify(ctx context.Context, c *copies) error {
	defects, err := c.flow().Defects(ctx)
	for _, defect := range defects {
		if v.isStoppedBy(defect) {
			return defect.Err
		}
	}
	if err != nil || v.config.StockOnly {
		return err
	}
	return refuseCutChangelog(ctx, c.flow())
}

// notedEndsTimeout bounds the wait for the group's offsets, which stock must not depend on.
const notedEndsTimeout = 3 * time.Second

// refuseCutChangelog refuses a changelog that lacks entries which its owners have written.
// A copy that never had those entries cannot tell that by itself.
func refuseCutChangelog(ctx context.Context, f *flow.Flow) error {
	ctx, cancel := context.WithTimeout(ctx, notedEndsTimeout)
	defer cancel()
	if err := f.VerifyEnds(ctx, kafka.Stable); refusal.Is(err) {
		return err
	}
	return nil // after any other failure, the next check asks again
}

func (v *View) isStoppedBy(defect flow.Defect) bool {
	switch defect.Kind {
	case flow.UnsafeSetting: // a loss that it causes is found as such
		return false
	case flow.HeadDeleted:
		return !v.config.StockOnly
	}
	return defect.Topic == v.name.Table() || defect.Topic == v.stockTopic()
}

// guard repeats the checks of the start until one refuses or a store fails.
func (v *View) guard(ctx context.Context, c *copies) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		if err := c.failure(); err != nil {
			return err
		}
		switch err := v.recheck(ctx, c); {
		case refusal.Is(err):
			return err
		case err != nil && ctx.Err() == nil:
			v.log.Warn("waiting for Kafka; answers may be stale", "error", err)
		case c.flow().IsImporting():
			v.logImport()
		case !v.Serving():
			v.log.Info("catching up with the changelog", "offsetsLeft", v.Behind())
		}
	}
	return nil
}

func (v *View) recheck(ctx context.Context, c *copies) error {
	if err := v.verify(ctx, c); err != nil {
		return err
	}
	if err := c.checkEnds(ctx); err != nil {
		return err
	}
	return v.reloadFlow(ctx, c)
}

// checkEnds refuses a copy that is ahead of its log, or of a topic that was made anew.
func (c *copies) checkEnds(ctx context.Context) error {
	checkpoints := c.checkpoints()
	described, err := c.flow().Client.Topic(ctx, c.stock.name)
	if err != nil || int(described.Partitions) != len(checkpoints) {
		return err
	}
	if flow.IsAnotherTopic(described, c.stockTopicID) {
		return refusal.New("Follow docs/runbook.md#a-topic-is-missing, and then open the view again",
			"%s was made anew while the view was reading it", c.stock.name)
	}
	for n, end := range c.flow().Client.KnownOffsets(ctx, described, kafka.End) {
		if end == kafka.Unknown {
			continue
		}
		if err := checkpoints[n].CheckEnd(c.stock.name, int32(n), end); err != nil {
			return err
		}
	}
	return nil
}
