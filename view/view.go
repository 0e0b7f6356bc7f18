// Package view keeps a local copy of a flow's ledger up to date as a Goka view,
// and answers questions from it.
package view

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lovoo/goka"
	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/supervise"
	"github.com/stockledger/stockledger/internal/wake"
	"github.com/stockledger/stockledger/ledger"
)

// Kafka says how to reach a cluster: Brokers, and TLS and SASL if it needs them.
type Kafka = cluster.Config

// Config configures a View. The zero Config views the default flow on a local broker.
type Config struct {
	Kafka Kafka
	// Flow defaults to "inventory".
	Flow string
	// DataDir keeps the copy between runs, with all that `export --from-data-dir` needs.
	// Without it a temporary folder is used.
	DataDir string
	// StockOnly reads the compacted stock topic instead of the changelog. It is
	// ready sooner, but has no history, rejections, orders or evidence.
	StockOnly bool
	// Memory is the bytes that queues and caches are sized for; default 512 MiB.
	Memory int
	Logger *slog.Logger
	// OnEvidence, if set, is given each record of the evidence topic once per
	// Run, from the first. It must not keep the bytes.
	OnEvidence func(record []byte)
}

// Errors of queries.
var (
	ErrNotReady  = errors.New("the view is still catching up")
	ErrNotFound  = errors.New("not found")
	ErrStockOnly = errors.New("a stock-only view has no history, rejections, orders or evidence")
	ErrCursor    = errors.New("the cursor did not come from this list")
	ErrOverflow  = ledger.ErrOverflow

	ErrBeforeOpening = errors.New("the ledger does not reach back to that time")
	ErrUndecided     = errors.New("the wait ran out before all events that had reached Kafka had their outcomes")
	ErrUnreadable    = errors.New("the stock topic's latest record for a key cannot be read")
)

// A View answers queries once it is ready, and keeps answering if it loses Kafka.
type View struct {
	config Config
	name   flow.Name
	log    *slog.Logger

	copies atomic.Pointer[copies]
	// stock is the Goka view that answers for stock.
	stock   atomic.Pointer[gokaView]
	changed wake.Signal
	// resetting lets one Reset run at a time, and none once the copies close.
	resetting sync.Mutex

	// warnings keeps a flood of unreadable records out of the log.
	warnings rate.Sometimes

	stop func() error
}

// New checks a configuration and returns its view, for Run to fill.
func New(config Config) (*View, error) {
	name, err := flow.ParseName(config.Flow)
	if err != nil {
		return nil, err
	}
	config.Memory = cmp.Or(config.Memory, store.DefaultMemory)
	if config.Memory < store.MinMemory {
		return nil, errors.New("a view needs at least 32 MiB of memory")
	}
	log := cmp.Or(config.Logger, slog.Default()).With("flow", string(name))
	v := &View{config: config, name: name, log: log}
	v.warnings = rate.Sometimes{First: 10, Interval: time.Minute}
	return v, nil
}

// Open runs a new view in the background and returns it once it is ready. ctx
// bounds only that wait; Close ends the view.
func Open(ctx context.Context, config Config) (*View, error) {
	v, err := New(config)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stopped := context.WithCancel(ctx)
	defer stopped()
	result := make(chan error, 1)
	go func() {
		result <- v.Run(running)
		stopped()
	}()
	v.stop = sync.OnceValue(func() error {
		stop()
		return <-result
	})
	if err := v.changed.Await(ctx, v.Ready); err != nil {
		return nil, cmp.Or(v.stop(), err)
	}
	return v, nil
}

// Close ends a view that Open returned, and returns what stopped it, if anything did.
func (v *View) Close() error {
	if v.stop == nil {
		return nil
	}
	return v.stop()
}

// Goka returns the Goka view of a ready View. Its keys are ledger keys and its
// values ledger.Stock. Ask for it at each use: a failure replaces it.
func (v *View) Goka() *goka.View {
	if stock := v.stock.Load(); stock != nil {
		return stock.View
	}
	return nil
}

// FlowID returns the id of the view's flow, or "" before it has found one.
func (v *View) FlowID() string {
	if c := v.copies.Load(); c != nil {
		return c.flow().ID
	}
	return ""
}

// Run keeps the view up to date until ctx ends. It waits for the flow to exist,
// and retries every failure that time can cure.
func (v *View) Run(ctx context.Context) (err error) {
	path := v.config.DataDir
	if path == "" {
		path, err = os.MkdirTemp("", "stockledger-view-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(path)) }()
	}
	dir, err := store.OpenDir(path, v.log)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var beside sync.WaitGroup
	err = supervise.Run(ctx, v.log, func(started func()) error {
		if v.copies.Load() == nil {
			c, err := v.openCopies(ctx, dir)
			if err != nil {
				return err
			}
			v.copies.Store(c)
			v.startBesideStock(ctx, c, &beside)
		}
		return v.followStock(ctx, v.copies.Load(), started)
	}, func() {})
	stop()
	beside.Wait()
	c := v.copies.Swap(nil)
	if c != nil {
		c.stock.reset() // which also ends a Reset
	}
	v.changed.Fire()
	if stock := v.stock.Load(); stock != nil {
		stock.stop()
	}
	v.resetting.Lock()
	defer v.resetting.Unlock()
	if c != nil {
		err = cmp.Or(err, c.close())
	}
	return errors.Join(err, dir.Close())
}

// startBesideStock starts the work that stock does not depend on, until ctx ends.
func (v *View) startBesideStock(ctx context.Context, c *copies, running *sync.WaitGroup) {
	if c.flow().Lineage != nil {
		running.Go(func() { v.watchImport(ctx, c) })
	}
	if v.config.StockOnly {
		return
	}
	if v.keepsRecords() {
		running.Go(func() { v.keepInputPositions(ctx, c) })
	}
	running.Go(func() { c.evidence.run(ctx) })
	running.Go(func() { c.orders.runOnceUpgraded(ctx) })
	running.Go(func() { c.decisions.run(ctx, c.flow) })
	running.Go(func() {
		// There may be millions, which would take the CPU and the disk from the stock.
		if v.changed.Await(ctx, func() bool { return v.Serving() || c.flow().IsImporting() }) == nil {
			c.rejections.run(ctx)
		}
	})
}

func (v *View) warnOfUnreadable(r *kafka.Record, cause error) {
	v.warnings.Do(func() {
		v.log.Warn("skipping a record that cannot be read",
			"topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "error", cause)
	})
}
