package processor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/supervise"
)

// A Processor owns some of a flow's partitions.
type Processor struct {
	config  Config
	name    flow.Name
	log     *slog.Logger
	metrics *metrics
	dir     *store.Dir
	session atomic.Pointer[session]

	mu sync.Mutex
	// stores stay open across rebalances, so that a hand-over is quick.
	stores map[int32]*store.Store
	// swept and trim are used by one session at a time.
	swept time.Time
	trim  loopTrim
}

// New checks a configuration and returns its processor.
func New(config Config) (*Processor, error) {
	name, err := config.complete()
	if err != nil {
		return nil, err
	}
	p := &Processor{config: config, name: name, log: config.Logger.With("flow", string(name)), stores: map[int32]*store.Store{}}
	p.metrics, err = newMetrics(p)
	return p, err
}

// Ready reports whether the processor has recovered its partitions and is
// processing them.
func (p *Processor) Ready() bool {
	s := p.session.Load()
	return s != nil && s.ready.Load() && !s.cutOff.Load()
}

// Run processes until ctx ends, and then finishes what it has begun. It creates
// the flow if need be, and retries every failure that time can cure. An error
// names its cause and the way out.
func (p *Processor) Run(ctx context.Context) (err error) {
	if p.dir, err = store.OpenDir(p.config.DataDir, p.log); err != nil {
		return err
	}
	err = supervise.Run(ctx, p.log,
		func(started func()) error {
			err := p.runOnce(ctx, started)
			if closeErr := p.closeStores(func(s *store.Store) bool { return s.Err() != nil }); refusal.Is(closeErr) {
				return closeErr
			}
			return err
		},
		func() { p.metrics.retries.Inc() })
	if closeErr := p.closeStores(func(*store.Store) bool { return true }); refusal.Is(closeErr) && err == nil {
		err = closeErr
	}
	return errors.Join(err, p.dir.Close())
}

// runOnce is one membership of the group. Any failure ends it, and the next
// one starts again from fencing and recovery.
func (p *Processor) runOnce(ctx context.Context, started func()) error {
	client, err := kafka.Connect(ctx, p.config.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	f, err := p.openFlow(ctx, client)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	var guarding sync.WaitGroup
	guarding.Go(func() { fail(p.guard(ctx, f)) })
	fail(p.join(ctx, f, fail, started))
	guarding.Wait()
	return context.Cause(ctx)
}

func (p *Processor) openFlow(ctx context.Context, client *kafka.Client) (*flow.Flow, error) {
	f, err := flow.Load(ctx, client, p.name)
	if errors.Is(err, flow.ErrNoFlow) {
		if err := p.dir.Check(""); err != nil {
			return nil, err
		}
		f, err = provision.Create(ctx, client, provision.Spec{Name: p.name, Input: p.config.InputTopic})
	}
	if err != nil {
		return nil, err
	}
	if want := p.config.InputTopic; want != "" && want != f.Input {
		return nil, refusal.New("Drop --input-topic, or use another --flow", "flow %s reads %s, not %s", p.name, f.Input, want)
	}
	if err := f.Verify(ctx); err != nil {
		return nil, err
	}
	if !f.Opened {
		return nil, errors.New("the opening stock is not complete; if `stockledger init` is not running, run it again")
	}
	return f, p.dir.Bind(f.ID)
}

// guard repeats the checks of the start until one refuses.
func (p *Processor) guard(ctx context.Context, f *flow.Flow) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		positions := map[int32]int64{}
		for n, s := range p.openStores() {
			if err := s.Err(); err != nil {
				return err
			}
			positions[n] = s.Position()
		}
		err := f.Verify(ctx)
		if err == nil {
			err = gokaio.CheckBehind(ctx, f.Client, p.name.Table(), positions)
		}
		if refusal.Is(err) {
			return err
		}
		if s := p.session.Load(); s != nil {
			s.cutOff.Store(err != nil)
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("waiting for Kafka", "error", err)
		}
	}
	return nil
}

func (p *Processor) openStores() map[int32]*store.Store {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.stores)
}

// store returns a partition's store. Only one goroutine asks for each.
func (p *Processor) store(f *flow.Flow, partition int32) (*store.Store, error) {
	if s := p.openStores()[partition]; s != nil {
		return s, nil
	}
	s, err := p.dir.Open(strconv.Itoa(int(partition)), store.Options{Role: store.Deciding, Memory: p.config.Memory, Partitions: f.Partitions})
	if err != nil {
		return nil, fmt.Errorf("open the store of partition %d: %w", partition, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stores[partition] = s
	return s, nil
}

func (p *Processor) closeStores(which func(*store.Store) bool) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, s := range p.stores {
		if which(s) {
			_ = s.Close() // its failure is also its Err
			if delete(p.stores, n); !refusal.Is(err) {
				err = s.Err()
			}
		}
	}
	return err
}
