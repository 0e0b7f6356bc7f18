package view

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lovoo/goka"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// probeEvery is how often a view asks Kafka whether it is up to date.
const probeEvery = 500 * time.Millisecond

// A topic is one of the topics that a view copies, each through a Goka view.
type topic struct {
	name   string
	copies []gokaio.Copy
	// currentAsOf is the last time, in Unix milliseconds, whose committed
	// records are known to be all in the copies.
	currentAsOf atomic.Int64
	ends        atomic.Pointer[[]int64]
}

func (t *topic) reached(ends []int64) bool {
	for n, c := range t.copies {
		if c.Position() < ends[n] {
			return false
		}
	}
	return true
}

func (t *topic) positions() map[int32]int64 {
	positions := map[int32]int64{}
	for n, c := range t.copies {
		positions[int32(n)] = c.Position()
	}
	return positions
}

// catchUp returns once the copies have all that is committed now.
func (v *View) catchUp(ctx context.Context, c *copies, t *topic) error {
	asked := time.Now().UnixMilli()
	ends, err := c.flow.Client.Offsets(ctx, t.name, int32(len(t.copies)), kafka.Stable)
	if err != nil {
		return err
	}
	t.ends.Store(&ends)
	if err := v.changed.await(ctx, func() bool { return t.reached(ends) }); err != nil {
		return err
	}
	for last := t.currentAsOf.Load(); last < asked && !t.currentAsOf.CompareAndSwap(last, asked); {
		last = t.currentAsOf.Load()
	}
	return nil
}

// follow runs the Goka views until ctx ends or one of them fails.
func (v *View) follow(ctx context.Context, c *copies, started func()) error {
	if err := v.reopenDamaged(c); err != nil {
		return err
	}
	if err := v.check(ctx, c); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	var running, starting sync.WaitGroup
	for i, t := range c.topics {
		gv, table, err := v.newGokaView(ctx, c, t, fail)
		if err != nil {
			fail(err)
			break
		}
		if i == 0 {
			v.goka.Store(gv)
		}
		recovered := gv.WaitRunning()
		running.Go(func() {
			fail(gv.Run(ctx))
			table.Wait()
		})
		starting.Go(func() {
			select {
			case <-recovered:
				if err := v.catchUp(ctx, c, t); err != nil {
					fail(err)
				}
			case <-ctx.Done():
			}
		})
		running.Go(func() {
			for clock.Sleep(ctx, probeEvery) {
				_ = v.catchUp(ctx, c, t) // a failure shows as staleness
			}
		})
	}
	running.Go(func() { fail(v.guard(ctx, c)) })
	if starting.Wait(); ctx.Err() == nil {
		started()
		v.ready.Store(true)
		v.changed.fire()
		v.log.Info("the view is ready")
	}
	running.Wait()
	return context.Cause(ctx)
}

func (v *View) newGokaView(ctx context.Context, c *copies, t *topic, fail context.CancelCauseFunc) (*goka.View, *gokaio.Table, error) {
	spans, err := c.flow.Client.Spans(ctx, t.name, kafka.Stable)
	if err != nil {
		return nil, nil, err
	}
	table := &gokaio.Table{
		Client: c.flow.Client, Topic: t.name, Partitions: int32(len(t.copies)),
		Open: func(_ context.Context, n int32) (gokaio.Copy, int64, error) {
			local := t.copies[n]
			if t.name == v.name.Table() || local.Position() >= spans[n].From {
				return local, spans[n].To, nil
			}
			return local, spans[n].To, local.Apply(kafka.Chunk{Next: spans[n].From}) // compaction may move the start
		},
	}
	table.Start(ctx, fail)
	gv, err := goka.NewView(nil, goka.Table(t.name), stockCodec{}, table.ViewOptions(v.log)...)
	return gv, table, err
}

// reopenDamaged replaces damaged stores with empty ones, which Goka then fills.
func (v *View) reopenDamaged(c *copies) error {
	v.resetting.Lock()
	defer v.resetting.Unlock()
	for _, p := range c.partitions {
		if p.read((*store.Store).Err) == nil {
			continue
		}
		v.ready.Store(false)
		err := p.replace(func(old *store.Store) (*store.Store, error) {
			_ = old.Close() // it has already failed
			return c.dir.Open(p.name, v.storeOptions(c.flow))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *View) check(ctx context.Context, c *copies) error {
	if err := v.verify(ctx, c.flow); err != nil {
		return err
	}
	return gokaio.CheckBehind(ctx, c.flow.Client, c.topics[0].name, c.topics[0].positions())
}

// guard repeats the checks of the start until one refuses or a store fails.
func (v *View) guard(ctx context.Context, c *copies) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		for _, p := range c.partitions {
			if err := p.read((*store.Store).Err); err != nil {
				return err
			}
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

// Behind returns how many offsets the view lacked when it last asked Kafka.
func (v *View) Behind() (offsets int64) {
	c := v.copies.Load()
	if c == nil || c.topics[0].ends.Load() == nil {
		return 0
	}
	for n, end := range *c.topics[0].ends.Load() {
		offsets += max(0, end-c.partitions[n].Position())
	}
	return offsets
}

// CurrentAsOf returns the latest time whose committed records are known to be
// all in the view. It is zero until the view has first caught up.
func (v *View) CurrentAsOf() time.Time {
	c := v.copies.Load()
	if c == nil {
		return time.Time{}
	}
	oldest := c.topics[0].currentAsOf.Load()
	for _, t := range c.topics {
		oldest = min(oldest, t.currentAsOf.Load())
	}
	if oldest == 0 {
		return time.Time{}
	}
	return time.UnixMilli(oldest).UTC()
}

// CatchUp returns once the view has everything that Kafka had committed when it
// was called.
func (v *View) CatchUp(ctx context.Context) error {
	c, err := v.readable()
	for i := 0; err == nil && i < len(c.topics); i++ {
		err = v.catchUp(ctx, c, c.topics[i])
	}
	return err
}

// stockCodec is the codec of the Goka view's values.
type stockCodec struct{}

func (stockCodec) Encode(value any) ([]byte, error) {
	stock := value.(ledger.Stock)
	return codec.AppendStock(nil, &stock), nil
}

func (stockCodec) Decode(value []byte) (any, error) { return codec.DecodeStock(value) }
