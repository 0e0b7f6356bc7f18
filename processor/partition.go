package processor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/parking"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/traffic"
)

// queueLength only has to be generous: the session's budget is the real bound.
const queueLength = 1024

// A partition is one input partition and its loop partition, from a take-over until
// the first failure or the end of the session.
type partition struct {
	lifetime
	session        *session
	number         int32
	log            *slog.Logger
	changelogTopic string
	traffic        traffic.Meter
	share          share
	// restoreTo is the changelog offset that the store has to reach.
	restoreTo  atomic.Int64
	processing atomic.Bool
	// leftovers are as they were last looked for, and watchers has the goroutine that keeps looking.
	leftovers atomic.Pointer[kafka.Leftovers]
	watchers  sync.WaitGroup

	// These are set by the take-over. store is nil in an input partition that was
	// added after the flow was made: it owns no key, and forwards every event.
	store   *state.Store
	writer  *kafka.Writer
	owner   *engine.Owner
	facts   *facts
	flow    *flow.Flow
	engine  *engine.Engine
	claim   *gokaio.Claim
	parking *parking.Lot
	// orders is nil without a store, and in a flow that has no orders.
	orders *ownedOrders
	// unsentBytes is the size of the steps that are decided and not sent.
	unsentBytes atomic.Int64
	// resumedMillis is when the partition settled where to carry on.
	resumedMillis int64

	// A batch goes through these queues in turn. queued counts those that have
	// been fetched and are not in a transaction yet.
	fetched, screened, decided chan *batch
	queued                     atomic.Int32
	// deciding is the batch whose messages Goka is in. It takes their results.
	deciding *batch
	// orderItem and orderStep are the memory for the next item that passes Goka by.
	orderItem engine.Item
	orderStep engine.OrderStep

	// due has the engine's due work, which comes before fetched batches. dueWeight is the
	// partition's part of the session's.
	due        chan *batch
	dueWeight  atomic.Int64
	tickWanted chan struct{}
	// wakeMillis is the last tick's WakeMillis.
	wakeMillis atomic.Int64
}

func newPartition(s *session, number int32) *partition {
	return &partition{
		lifetime:       newLifetime(s.ctx, s.committing),
		session:        s,
		number:         number,
		log:            s.log.With("partition", number),
		changelogTopic: s.name.Table(),
		fetched:        make(chan *batch, queueLength),
		screened:       make(chan *batch, queueLength),
		decided:        make(chan *batch, queueLength),
		due:            make(chan *batch, 1),
		tickWanted:     make(chan struct{}, 1),
		parking:        parking.NewLot(s.stores.dir, s.stores.budget(s.flow)),
	}
}

// run returns nil after an orderly stop. It leaves the store with only what is committed.
func (p *partition) run() error {
	p.check(p.takeOverAndProcess())
	err := p.outcome()
	p.watchers.Wait()
	p.session.budget.giveBackAll(&p.share)
	p.addDueWeight(-p.dueWeight.Load())
	p.parking.Close()
	if p.writer != nil {
		p.writer.Close()
	}
	if p.store == nil {
		return err
	}
	storeErr := p.store.Unstage()
	if p.orders != nil {
		storeErr = cmp.Or(storeErr, p.orders.close())
	}
	if storeErr != nil { // stores are closed, and opened afresh, only between sessions
		p.session.fail(storeErr)
	}
	return cmp.Or(err, storeErr)
}

func (p *partition) takeOverAndProcess() error {
	s := p.session
	if err := p.takeOver(); err != nil {
		return err
	}
	table := s.changelog.NewTable(p.ctx, p.changelogTopic, p.flow.Partitions, p.check)
	if p.store != nil {
		table.SetCopy(p.number, newStoreCopy(p.flow, p.number, p.store, p.log), p.owner.RestoreTo())
	}
	p.claim = gokaio.NewClaim(p.number, p, p.store)
	graph := s.graph(table, p.fail)
	graph.Claim = p.claim
	graph.Work = func() { p.check(p.process()) }

	var committer sync.WaitGroup
	committer.Go(p.commitBatches)
	p.check(graph.Run(p.committing))
	p.end()
	table.Wait()
	close(p.decided)
	committer.Wait()
	return nil
}

func (s *session) graph(table *gokaio.Table, fail func(error)) gokaio.Processor {
	return gokaio.Processor{
		Group: s.name.Group(), Input: s.flow.Input, Loop: s.name.Loop(), Generation: s.member.Generation,
		Table: table, Log: s.log, Fail: fail,
	}
}

// process runs once Goka has restored the store. It returns when the partition has
// ended, and what it began is committed or given up.
func (p *partition) process() error {
	if err := p.checkRestored(); err != nil {
		return err
	}
	feeds, err := p.resume()
	if err != nil {
		return err
	}
	p.resumedMillis = time.Now().UnixMilli()
	var workers sync.WaitGroup
	workers.Go(p.screenBatches)
	for _, feed := range feeds {
		workers.Go(feed.run)
	}
	if p.store != nil {
		workers.Go(p.forgetOldIDs)
	}
	p.processing.Store(true)
	p.session.noteStart(p.flow)
	workers.Wait()
	return nil
}

// enqueue reports whether the partition took a batch before it ended.
func (p *partition) enqueue(b *batch) bool {
	p.queued.Add(1)
	return send(p.ctx, p.fetched, b)
}

func send(ctx context.Context, queue chan<- *batch, b *batch) bool {
	select {
	case queue <- b:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *partition) newControlBatch(c control) *batch {
	c.committed = make(chan struct{})
	return &batch{Chunk: kafka.Chunk{Topic: p.flow.Input, Partition: p.number}, control: &c}
}
