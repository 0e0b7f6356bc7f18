package processor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/supervise"
)

// A Processor owns some of a flow's partitions.
type Processor struct {
	config  Config
	name    flow.Name
	log     *slog.Logger
	metrics *metrics
	stores  *stores
	upkeep  upkeep

	// flow is the one that the latest session processes by.
	flow    atomic.Pointer[flow.Flow]
	session atomic.Pointer[session]
	// cutOff says that Kafka did not answer the latest check.
	cutOff atomic.Bool
}

// New checks a configuration and returns its processor.
func New(config Config) (*Processor, error) {
	name, err := config.complete()
	if err != nil {
		return nil, err
	}
	p := &Processor{config: config, name: name, log: config.Logger.With("flow", string(name))}
	p.stores = &stores{memory: config.Memory, opened: map[int32]*state.Store{}}
	p.metrics = newMetrics(p)
	if config.Registerer == nil {
		return p, nil
	}
	return p, config.Registerer.Register(p.metrics)
}

// Ready reports whether the processor has recovered its partitions and is
// processing them.
func (p *Processor) Ready() bool {
	s := p.session.Load()
	return s != nil && s.processing.Load() && s.ctx.Err() == nil && !p.cutOff.Load()
}

// Run processes until ctx ends, and then finishes what it has begun. It creates
// the flow if need be, and retries every failure that time can cure. An error
// names its cause and the way out.
func (p *Processor) Run(ctx context.Context) error {
	dir, err := store.OpenDir(p.config.DataDir, p.log)
	if err != nil {
		return err
	}
	p.stores.dir = dir
	err = supervise.Run(ctx, p.log, func(started func()) error {
		err := p.runOnce(ctx, started)
		return cmp.Or(p.stores.closeFailed(), err)
	}, p.metrics.retries.Inc)
	err = cmp.Or(err, p.stores.closeAll())
	return errors.Join(err, dir.Close())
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
	p.flow.Store(f)
	ctx, fail := context.WithCancelCause(ctx)
	var guarding sync.WaitGroup
	guarding.Go(func() { fail(p.guard(ctx)) })
	member := &groupMember{processor: p, ctx: ctx, fail: fail, started: started}
	fail(member.join(f))
	guarding.Wait()
	return context.Cause(ctx)
}

func (p *Processor) openFlow(ctx context.Context, client *kafka.Client) (*flow.Flow, error) {
	f, err := flow.Load(ctx, client, p.name)
	if errors.Is(err, flow.ErrNoFlow) {
		if err := p.stores.dir.Check(""); err != nil {
			return nil, err
		}
		f, err = provision.Create(ctx, client, provision.Spec{Name: p.name, Input: p.config.InputTopic})
	}
	if err != nil {
		return nil, err
	}
	if want := p.config.InputTopic; want != "" && want != f.Input {
		return nil, refusal.New("Drop Config.InputTopic, or use another Config.Flow",
			"flow %s reads %s, not %s", p.name, f.Input, want)
	}
	if err := f.Verify(ctx); err != nil {
		return nil, err
	}
	if !f.Opened {
		return nil, errOpeningIncomplete
	}
	return f, p.stores.bind(ctx, f)
}

var (
	errOpeningIncomplete = errors.New(
		"the opening stock is not complete; if `stockledger init` is not running, run it again")
	errUpgraded = errors.New("the flow has been upgraded")
)

// guard repeats the checks of the start until one refuses or a store fails.
func (p *Processor) guard(ctx context.Context) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		checkpoints, err := p.stores.checkpoints()
		if err != nil {
			return err
		}
		err = p.verify(ctx, checkpoints)
		if refusal.Is(err) || errors.Is(err, errUpgraded) {
			return err
		}
		p.cutOff.Store(err != nil)
		if err != nil && ctx.Err() == nil {
			p.log.Warn("waiting for Kafka", "error", err)
		}
	}
	return nil
}

func (p *Processor) verify(ctx context.Context, checkpoints map[int32]changelog.Checkpoint) error {
	f := p.flow.Load()
	if err := f.Verify(ctx); err != nil {
		return err
	}
	if err := changelog.CheckEnds(ctx, f.Client, p.name.Table(), checkpoints); err != nil {
		return err
	}
	// An upgrade starts new sessions, unless it froze for so long that it lost the group.
	latest, err := flow.Load(ctx, f.Client, p.name)
	if err != nil {
		return err
	}
	if p.Ready() && latest.Format() > p.flow.Load().Format() {
		return errUpgraded
	}
	p.mendFlowTopic(ctx, latest)
	return nil
}
