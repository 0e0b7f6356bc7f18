package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// lateCounts times `send --wait` of a stocktake that was made a day before the last movement.
func (b *bench) lateCounts(ctx context.Context) error {
	return b.withLoadedFlow(ctx, workloads["large"], func(f loadedFlow) error {
		movementsSince := min(b.scaled(int(24*time.Hour/eventGap)), f.model.distinct-1)
		file := filepath.Join(b.dir, "stocktake.csv")
		if err := os.WriteFile(file, f.takeStock(movementsSince), 0o600); err != nil {
			return err
		}
		m := newMeter(f.pid)
		if _, err := f.processor.command(ctx, f.job, "send", "--wait", file); err != nil {
			return err
		}
		counting := m.read(f.keys)
		if err := b.check(ctx, f.processor, f.job); err != nil {
			return err
		}
		fmt.Printf("\n| counts for %d SKUs, on %d entries | result |\n|---|---|\n", f.keys, f.model.distinct)
		row("movements dated after the counts", "%d", movementsSince)
		row("loading the entries", "%.1f s", f.loading.seconds)
		row("send --wait", "%.2f s", counting.seconds)
		row("the processor's CPU for that, and its peak", "%.1f s, %.0f MB", counting.cpu, counting.peakMB)
		return nil
	})
}

// takeStock returns a file with a count for each key, dated before the last movements, and puts it in the model.
func (f loadedFlow) takeStock(movementsSince int) []byte {
	lastSeen := f.model.distinct - 1 - movementsSince
	countedAt := timeOf(lastSeen).Format(time.RFC3339Nano)
	rows := []byte("eventId,sellerId,sku,countedQuantity,eventTime\n")
	for n := range f.keys {
		sellerID, sku := f.keyOf(n)
		counted := int64(n % 1000)
		rows = fmt.Appendf(rows, "stocktake,%s,%s,%d,%s\n", sellerID, sku, counted, countedAt)
		f.model.stock[ledger.Key(sellerID, sku)] = level{Quantity: counted}
	}
	for i := lastSeen + 1; i < f.model.distinct; i++ {
		e := f.event(i)
		f.model.stock[e.Key()] = level{Quantity: f.model.stock[e.Key()].Quantity + e.DeltaQuantity}
	}
	return rows
}
