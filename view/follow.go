package view

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// followStock copies the stock's topic through a Goka view, until ctx ends or that fails.
func (v *View) followStock(ctx context.Context, c *copies, started func()) error {
	if err := v.reopenFailed(ctx, c); err != nil {
		return err
	}
	if err := v.verify(ctx, c); err != nil {
		return err
	}
	described, stable, err := c.describeStock(ctx)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	table, err := v.newStockTable(ctx, c, described, stable, fail)
	if err != nil {
		return err
	}
	running, err := runGoka(table, v.log, fail)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	watching.Go(func() { fail(v.guard(ctx, c)) })
	watching.Go(func() {
		if v.changed.Await(ctx, v.Serving) == nil {
			started()
			v.log.Info("the view is ready")
		}
	})
	if running.awaitRecovery(ctx) {
		// A Goka view goes on answering until one that has recovered replaces it.
		if replaced := v.stock.Swap(running); replaced != nil {
			replaced.stop()
		}
		v.keepProbing(ctx, c.flow(), c.stock, described)
	}
	table.Wait()
	watching.Wait()
	if v.stock.Load() != running {
		running.stop()
	}
	return context.Cause(ctx)
}

// describeStock returns the stock's topic and its stable ends, which are unknown for
// partitions that are offline. It allows a moment for a leader to be elected.
func (c *copies) describeStock(ctx context.Context) (described kafka.Topic, stable []int64, err error) {
	client := c.flow().Client
	giveUp := time.Now().Add(time.Second)
	for {
		described, err = client.Topic(ctx, c.stock.name)
		if err != nil {
			return described, nil, err
		}
		if int(described.Partitions) != len(c.stock.partitions) {
			return described, nil, errors.New(c.stock.name + " has just been given other partitions")
		}
		stable = client.KnownOffsets(ctx, described, kafka.Stable)
		if !slices.Contains(stable, kafka.Unknown) || time.Now().After(giveUp) {
			return described, stable, ctx.Err()
		}
		clock.Sleep(ctx, 200*time.Millisecond)
	}
}

// newStockTable returns a table in which each copy is read only once it has proved
// that it is of the log that Kafka has now. An offline partition holds up no other.
func (v *View) newStockTable(
	ctx context.Context, c *copies, described kafka.Topic, stable []int64, fail func(error),
) (*gokaio.Table, error) {
	table := gokaio.NewTable(ctx, c.flow().Client, described.Name, described.Partitions, fail)
	serving := v.Serving()
	for n, p := range c.partitions {
		if stable[n] == kafka.Unknown {
			v.log.Warn("a partition is offline; following the others", "topic", described.Name, "partition", n)
			p.progress().offline.Store(true)
			p.progress().wasOffline.Store(true)
			table.SetCopy(p.number, p, 0)
			table.BeforeFollowing(p.number, p.proveOnceOnline)
			continue
		}
		if err := p.prove(ctx); err != nil {
			return nil, err
		}
		recoverTo := stable[n]
		if serving { // Goka follows no partition while one recovers
			recoverTo = 0
		}
		table.SetCopy(p.number, p, recoverTo)
	}
	return table, nil
}

// prove refuses a copy that Kafka's log no longer agrees with.
func (p *partition) prove(ctx context.Context) error {
	if err := p.copies.proveStock(ctx, p.number, p.checkpoint()); err != nil {
		return err
	}
	if err := p.read(func(s *history.Store) error { return p.passDeletedHead(ctx, s) }); err != nil {
		return err
	}
	p.progress().offline.Store(false)
	return nil
}

func (p *partition) proveOnceOnline(ctx context.Context) error {
	for ctx.Err() == nil {
		_, stable, err := p.copies.describeStock(ctx)
		if err == nil && stable[p.number] != kafka.Unknown {
			return p.prove(ctx)
		}
		clock.Sleep(ctx, probeEvery)
	}
	return ctx.Err()
}

// reopenFailed replaces damaged stores with empty ones, which Goka then fills.
func (v *View) reopenFailed(ctx context.Context, c *copies) error {
	v.resetting.Lock()
	defer v.resetting.Unlock()
	if err := c.failure(); refusal.Is(err) {
		return err
	}
	for _, p := range c.partitions {
		if p.err() == nil {
			continue
		}
		p.progress().reset()
		// Its record log may still be sound, and the last copy.
		if err := v.verify(ctx, c); err != nil {
			return err
		}
		if err := c.proveStock(ctx, p.number, p.checkpoint()); err != nil {
			return err
		}
		if err := p.reopen(func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}
