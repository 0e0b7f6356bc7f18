package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

// Reset rebuilds a partition from its topic, beside the old copy, which keeps
// answering until the new one has caught up and takes its place.
func (v *View) Reset(ctx context.Context, partition int32) error {
	v.resetting.Lock()
	defer v.resetting.Unlock()
	c, err := v.readable()
	if err != nil {
		return err
	}
	if partition < 0 || int(partition) >= len(c.partitions) {
		return ErrNotFound
	}
	p := c.partitions[partition]
	if err := p.check(); err != nil {
		return err
	}
	successorName := store.Successor(p.name)
	if err := c.dir.Discard(successorName); err != nil {
		return err
	}
	successor, err := v.openHistory(c, successorName)
	if err != nil {
		return err
	}

	// The second pass is short, and the third, which pauses the feed, is shorter.
	err = p.fill(ctx, successor)
	if err == nil {
		err = p.fill(ctx, successor)
	}
	if err == nil { // what Kafka has lost is not in the successor
		err = c.proveStock(ctx, partition, p.checkpoint())
	}
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if err == nil {
		err = p.fill(ctx, successor)
	}
	successor.Close()
	if err := errors.Join(err, successor.Err()); err != nil {
		return fmt.Errorf("rebuild partition %d: %w", partition, errors.Join(err, c.dir.Discard(successorName)))
	}
	v.log.Info("swapping in a rebuilt partition", "partition", partition, "offset", p.Position())
	return p.reopen(func() error { return c.dir.Promote(p.name) })
}

// fill brings a successor up to where the partition's own store is now.
func (p *partition) fill(ctx context.Context, successor *history.Store) error {
	reader := changelog.NewReader(p.view.log)
	if err := p.passDeletedHead(ctx, successor); err != nil {
		return err
	}
	span := kafka.Span{Topic: p.copies.stock.name, Partition: p.number}
	span.From, span.To = successor.Checkpoint().Position, p.Position()
	err := p.copies.flow().Client.Scan(ctx, span, func(chunk kafka.Chunk) error {
		if err := p.check(); err != nil {
			return err
		}
		return p.applyTo(successor, reader, chunk)
	})
	return errors.Join(err, successor.Sync())
}
