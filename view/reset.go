package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/internal/flow"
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
	if partition < 0 || partition >= c.flow.Partitions {
		return ErrNotFound
	}
	p := c.partitions[partition]
	next, err := p.store.Successor()
	if err != nil {
		return err
	}
	span := kafka.Span{Topic: c.topics[0].name, Partition: partition}
	fill := func() error {
		span.From, span.To = next.Position(), p.Position()
		err := c.flow.Client.Scan(ctx, span, func(chunk kafka.Chunk) error {
			if !v.Ready() {
				return ErrNotReady
			}
			return v.apply(next, chunk)
		})
		return errors.Join(err, next.Sync())
	}
	// The second pass is short, and the third, which pauses the feed, is shorter.
	if err = fill(); err == nil {
		err = fill()
	}
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if err == nil {
		err = fill()
	}
	if err != nil {
		return fmt.Errorf("rebuild partition %d: %w", partition, errors.Join(err, next.Discard()))
	}
	v.log.Info("swapping in a rebuilt partition", "partition", partition, "offset", next.Position())
	return p.replace(func(old *store.Store) (*store.Store, error) { return old.Swap(next) })
}

// Flow returns the view's flow and its connection, or nil before it has one.
// It serves stockledger's own server.
func (v *View) Flow() *flow.Flow {
	if c := v.copies.Load(); c != nil {
		return c.flow
	}
	return nil
}
