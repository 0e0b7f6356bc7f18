package view

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// probeEvery is how often a view asks Kafka whether it is up to date.
const probeEvery = 500 * time.Millisecond

// follow copies each topic through a Goka view, until ctx ends or one of them fails.
func (v *View) follow(ctx context.Context, c *copies, started func()) error {
	if err := v.reopenFailed(c); err != nil {
		return err
	}
	if err := v.check(ctx, c); err != nil {
		return err
	}
	for _, p := range c.partitions {
		if err := p.checkpoint().Prove(ctx, c.flow().Client, c.stockTopic().name, p.number); err != nil {
			return err
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	var running, catchingUp sync.WaitGroup
	for _, t := range c.topics {
		catchingUp.Add(1)
		caughtUp := sync.OnceFunc(catchingUp.Done)
		running.Go(func() {
			fail(v.followTopic(ctx, c, t, fail, caughtUp))
			caughtUp()
		})
	}
	running.Go(func() { fail(v.guard(ctx, c)) })
	catchingUp.Wait()
	if ctx.Err() == nil {
		started()
		for _, t := range c.documentTopics() {
			t.complete.Store(true)
		}
		v.ready.Store(true)
		v.changed.fire()
		v.log.Info("the view is ready")
	}
	running.Wait()
	return context.Cause(ctx)
}

// followTopic returns when the topic's copies have stopped changing.
func (v *View) followTopic(ctx context.Context, c *copies, t *topic, fail func(error), caughtUp func()) error {
	table, err := v.newTable(ctx, c, t, fail)
	if err != nil {
		return err
	}
	running, err := runGoka(table, v.log, fail)
	if err != nil {
		return err
	}
	fail(v.keepUp(ctx, c, t, running, caughtUp))
	table.Wait()
	// The stock's Goka view goes on answering, until one that has recovered replaces it.
	if v.stock.Load() != running {
		running.stop()
	}
	return nil
}

func (v *View) keepUp(ctx context.Context, c *copies, t *topic, running *gokaView, caughtUp func()) error {
	select {
	case <-running.recovered:
	case <-ctx.Done():
		return nil
	}
	if t == c.stockTopic() {
		if replaced := v.stock.Swap(running); replaced != nil {
			replaced.stop()
		}
	}
	if err := v.catchUp(ctx, c, t); err != nil {
		return err
	}
	caughtUp()
	for clock.Sleep(ctx, probeEvery) {
		_ = v.catchUp(ctx, c, t) // a failure shows as staleness
	}
	return nil
}

func (v *View) newTable(ctx context.Context, c *copies, t *topic, fail func(error)) (*gokaio.Table, error) {
	client := c.flow().Client
	spans, err := client.Spans(ctx, t.name, kafka.Stable)
	if err != nil {
		return nil, err
	}
	table := gokaio.NewTable(ctx, client, t.name, int32(len(t.copies)), fail)
	for n, local := range t.copies {
		// Compaction may move the start of any topic but the changelog.
		if t.name != v.name.Table() && local.Position() < spans[n].From {
			if err := local.Apply(kafka.Chunk{Next: spans[n].From}); err != nil {
				return nil, err
			}
		}
		table.SetCopy(int32(n), local, spans[n].To)
	}
	return table, nil
}

// reopenFailed replaces damaged stores with empty ones, which Goka then fills.
func (v *View) reopenFailed(c *copies) error {
	v.resetting.Lock()
	defer v.resetting.Unlock()
	if err := c.failure(); refusal.Is(err) {
		return err
	}
	for _, p := range c.partitions {
		if p.err() == nil {
			continue
		}
		v.ready.Store(false)
		if err := p.reopen(func() error { return nil }); err != nil {
			return err
		}
	}
	for _, t := range c.documentTopics() {
		if t.err() == nil {
			continue
		}
		if err := t.reopen(); err != nil {
			return err
		}
	}
	return nil
}

// check refuses a flow that Kafka no longer agrees with, and takes in its upgrade.
func (v *View) check(ctx context.Context, c *copies) error {
	f := c.flow()
	if err := v.verify(ctx, f); err != nil {
		return err
	}
	checkpoints := map[int32]changelog.Checkpoint{}
	for _, p := range c.partitions {
		checkpoints[p.number] = p.checkpoint()
	}
	if err := changelog.CheckEnds(ctx, f.Client, c.stockTopic().name, checkpoints); err != nil {
		return err
	}
	latest, err := flow.Load(ctx, f.Client, f.Name)
	if err == nil && latest.ID == f.ID && latest.Format() > f.Format() {
		c.latestFlow.Store(latest)
	}
	return err
}

// guard repeats the checks of the start until one refuses or a store fails.
func (v *View) guard(ctx context.Context, c *copies) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		if err := c.failure(); err != nil {
			return err
		}
		switch err := v.check(ctx, c); {
		case refusal.Is(err):
			return err
		case err != nil && ctx.Err() == nil:
			v.log.Warn("waiting for Kafka; answers may be stale", "error", err)
		case !v.Ready():
			v.log.Info("catching up with the changelog", "offsetsLeft", v.Behind())
		}
	}
	return nil
}
