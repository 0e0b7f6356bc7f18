package processor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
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
	stores  *stores
	upkeep  upkeep

	// flow is as it was when the processor last joined the group.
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
	p.stores = &stores{memory: config.Memory}
	p.upkeep.forgotAt = map[int32]time.Time{}
	p.metrics = newMetrics(p)
	if config.Registerer == nil {
		return p, nil
	}
	return p, config.Registerer.Register(p.metrics)
}

// Ready reports whether the processor has recovered all its partitions and is
// processing them.
func (p *Processor) Ready() bool {
	s := p.session.Load()
	return s != nil && s.allProcessing() && !p.cutOff.Load()
}

// Run processes until ctx ends, and then finishes what it has begun. It creates
// the flow if need be, waits for an unfinished import, and retries every failure
// that time can cure. An error names its cause and the way out.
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

// runOnce is one membership of the group. A failure that is not just one partition's
// ends it, and the next one starts again from fencing and recovery.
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
	if f.IsImporting() {
		f, err = p.awaitImport(ctx, f)
		if err != nil {
			return err
		}
	}
	translator, err := intake.NewTranslator(f)
	if err != nil {
		return err
	}
	absent, err := p.admit(ctx, f)
	if err != nil {
		return err
	}
	p.flow.Store(f)
	ctx, fail := context.WithCancelCause(ctx)
	var guarding sync.WaitGroup
	guarding.Go(func() { fail(p.guard(ctx, absent)) })
	member := &groupMember{processor: p, ctx: ctx, fail: fail, started: started, absent: absent, translator: translator}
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
		f, err = p.createFlow(ctx, client)
	}
	if err != nil {
		return nil, err
	}
	if want := p.config.InputTopic; want != "" && want != f.Input {
		return nil, refusal.New("Drop Config.InputTopic, or use another Config.Flow",
			"flow %s reads %s, not %s", p.name, f.Input, want)
	}
	return f, nil
}

// admit checks that a flow can be processed, and gives it the data folder.
func (p *Processor) admit(ctx context.Context, f *flow.Flow) (absentTopics, error) {
	absent, defects, err := checkTopics(ctx, f)
	if err != nil {
		return nil, err
	}
	for _, defect := range defects {
		p.log.Error("a topic is not as the flow needs it; stock is still counted", "error", defect.Err)
	}
	if !f.Opened {
		return nil, errOpeningIncomplete
	}
	if err := f.NoteRegistry(ctx); err != nil {
		return nil, err
	}
	return absent, p.stores.bind(ctx, f)
}

var errOpeningIncomplete = errors.New(
	"the opening stock is not complete; if `stockledger init` is not running, run it again")
