package view

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
)

// ErrImporting comes with ErrNotReady while a flow's import is not finished.
var ErrImporting = flow.ErrImporting

var errImporting = fmt.Errorf("%w: %w", ErrNotReady, ErrImporting)

// A flowState is the flow as the view last read it.
type flowState struct {
	*flow.Flow
	// askedAt is when that reading began.
	askedAt time.Time
	// importSeenAt is when the view saw the flow's import end, if it did. A copy that has
	// not caught up since then may hold only part of the ledger.
	importSeenAt time.Time
}

// A latestFlow is shared by all of a view's copies.
type latestFlow struct {
	atomic.Pointer[flowState]
	replacing sync.Mutex
}

func (c *copies) flow() *flow.Flow { return c.latest.Load().Flow }

// reloadFlow takes in an upgrade, new horizons and the state of an import.
func (v *View) reloadFlow(ctx context.Context, c *copies) error {
	next := &flowState{askedAt: time.Now()}
	loaded, err := flow.Load(ctx, c.flow().Client, v.name)
	if err != nil {
		return err
	}
	c.latest.replacing.Lock()
	defer c.latest.replacing.Unlock()
	last := c.latest.Load()
	if loaded.ID != last.ID || loaded.Format() < last.Format() || next.askedAt.Before(last.askedAt) {
		return nil
	}
	next.Flow, next.importSeenAt = loaded, last.importSeenAt
	importChanged := !loaded.Import.FinishedAt.Equal(last.Import.FinishedAt)
	if importChanged {
		next.importSeenAt = time.Now()
	}
	c.latest.Store(next)
	if importChanged {
		c.probeNow(allParts)
	}
	v.changed.Fire()
	return v.saveFlow(c)
}

// saveFlow keeps the flow in the folder, for an export that has no Kafka to ask.
func (v *View) saveFlow(c *copies) error {
	if !v.keepsRecords() {
		return nil
	}
	snapshot, err := c.flow().Snapshot()
	if err != nil { // a later release has written a horizon, which stock does not depend on
		return nil
	}
	return folder.SaveFlow(c.dir, snapshot)
}

// keepsRecords reports whether the view's folder holds what an export needs. A temporary one need not.
func (v *View) keepsRecords() bool { return v.config.DataDir != "" && !v.config.StockOnly }

const importCheckEvery = 200 * time.Millisecond

// watchImport reads the flow often while it is being imported, so that a cut-over does not
// wait for the usual check. It returns when ctx ends.
func (v *View) watchImport(ctx context.Context, c *copies) {
	if c.flow().IsImporting() {
		v.logImport()
	}
	var warmUp flow.WarmUp
	position := func(partition int32) int64 { return c.partitions[partition].checkpoint().Position }
	for clock.Sleep(ctx, importCheckEvery) {
		if c.flow().IsImporting() {
			_ = v.reloadFlow(ctx, c) // the usual check reports a failure
		}
		if !v.config.StockOnly {
			warmUp.Check(ctx, c.flow(), v.log, position)
		}
	}
}

func (v *View) logImport() {
	v.log.Info("following the flow's import; the view will be ready when that has finished")
}

// noticeImport reads the flow again before a chunk of the changelog is folded, if that shows that a
// finished import has been taken up again. Imported entries are folded by rules of their own.
func (v *View) noticeImport(c *copies, chunk kafka.Chunk) error {
	f, table := c.flow(), v.name.Table()
	isNews := func(r *kafka.Record) bool {
		return changelog.IsImported(r) && !f.WasImported(table, r.Partition, r.Offset)
	}
	if f.Lineage == nil || !slices.ContainsFunc(chunk.Records, isNews) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), flow.VerifyEvery)
	defer cancel()
	return v.reloadFlow(ctx, c)
}
