package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
)

// transactionTimeout is how long a frozen owner can hold up readers if no other
// processor takes over.
const transactionTimeout = 30 * time.Second

// commitBatches commits the decided batches in order, until their queue is closed.
func (p *partition) commitBatches() {
	for first := range p.decided {
		t := p.gather(first)
		if p.committing.Err() != nil {
			continue
		}
		err := p.commit(t)
		if err != nil && p.committing.Err() == nil {
			p.session.metrics.commitFailures.Inc()
			p.fail(fmt.Errorf("commit partition %d: %w", p.number, err))
		}
	}
}

func (p *partition) commit(t *transaction) error {
	ctx, cancel := context.WithTimeout(p.committing, transactionTimeout)
	defer cancel()
	t.ctx = ctx
	err := p.owner.Commit(t)
	return cmp.Or(err, t.stepsErr)
}

// gather returns a transaction of all the batches that are decided, and of those
// that are already on their way. So it is small and prompt when traffic is light,
// and large when it is heavy, which leaves fewer stock records to write.
func (p *partition) gather(first *batch) *transaction {
	t := &transaction{partition: p}
	t.addDecided(first)
	if t.Empty() {
		return t
	}
	_ = p.session.pace.Wait(p.ctx) // a partition that is stopping need not wait
	if len(p.decided) > 0 {
		t.addDecided(<-p.decided)
	}
	return t
}

// addDecided adds a batch, and those that follow it.
func (t *transaction) addDecided(b *batch) {
	p := t.partition
	for b != nil {
		t.batches = append(t.batches, b)
		t.weight += b.weight
		stillQueued := p.queued.Add(-1)
		if b.isAwaited() || t.weight >= p.session.budget.total/3 {
			t.isUrgent = true
		}
		if len(p.decided) == 0 && (stillQueued == 0 || t.isUrgent) {
			return
		}
		b = <-p.decided
	}
}

// A transaction is some of a partition's batches, as an engine.Transaction.
type transaction struct {
	ctx       context.Context
	partition *partition
	batches   []*batch
	weight    int64
	// isUrgent says that it must not wait for batches that are on their way.
	isUrgent bool
	// stepsErr, if set, has kept a committed transaction from being finished.
	stepsErr error
}

func (t *transaction) Empty() bool {
	// Every entry comes with a stock change.
	hasRecords := func(b *batch) bool { return len(b.stock)+len(b.orders)+len(b.others) > 0 }
	return !slices.ContainsFunc(t.batches, hasRecords)
}

func (t *transaction) Write() (written engine.Written, err error) {
	p := t.partition
	stock := newStockRecords(p.session.name.Stock(), t.batches)
	if err := t.leaveOutAbsent(stock); err != nil {
		return written, err
	}
	var all [][]kafka.Record
	for _, b := range t.batches {
		all = append(all, b.entries, b.orders, b.others)
	}
	all = append(all, stock.records)
	for _, records := range all {
		if err := p.awaitSettled(t.ctx, records); err != nil {
			return written, err
		}
	}
	if err := p.writer.Begin(); err != nil {
		return written, err
	}
	for _, records := range all {
		p.writer.Add(records)
	}
	if err := p.writer.Flush(t.ctx); err != nil {
		return written, err
	}
	stock.recycle()
	var orders engine.Written
	for _, b := range t.batches {
		addWritten(&written, b.entries)
		addWritten(&orders, b.orders)
	}
	if p.orders != nil {
		err = p.orders.owner.CheckAlone(orders)
	}
	return written, err
}

func addWritten(written *engine.Written, records []kafka.Record) {
	if n := len(records); n > 0 {
		written.Entries += n
		written.LastOffset = records[n-1].Offset
	}
}

// leaveOutAbsent drops the records for absent topics. If one of those is back it fails the
// session instead, so that nothing is left out of a topic that an operator has just made anew.
func (t *transaction) leaveOutAbsent(stock *stockRecords) error {
	s := t.partition.session
	if len(s.absent) == 0 {
		return nil
	}
	err := s.absent.checkStillAbsent(t.ctx, s.flow)
	if errors.Is(err, errTopicsChanged) {
		s.fail(err)
	}
	isForAbsent := func(r kafka.Record) bool { return s.absent[r.Topic] }
	stock.records = slices.DeleteFunc(stock.records, isForAbsent)
	for _, b := range t.batches {
		b.others = slices.DeleteFunc(b.others, isForAbsent)
	}
	return err
}

func (t *transaction) Commit() error { return t.partition.writer.Commit(t.ctx) }

// Finish sends the steps first: the offsets must not pass the cause of one that may be lost.
func (t *transaction) Finish() {
	var steps []kafka.Record
	for _, b := range t.batches {
		steps = append(steps, b.steps.Records...)
	}
	if err := t.partition.sendSteps(t.ctx, steps); err != nil {
		t.stepsErr = err
		return
	}
	for _, b := range t.batches {
		t.partition.finish(b)
	}
}

// finish lets the store, the counters and the input offset follow a commit.
func (p *partition) finish(b *batch) {
	s := p.session
	written := checkpoints{changelog: checkpointAfter(b.entries), orders: checkpointAfter(b.orders)}
	if p.store != nil {
		p.store.Committed(len(b.entries), written.changelog, b.cut)
	}
	if p.orders != nil {
		p.orders.store.Committed(len(b.orders), written.orders, b.orderCut)
	}
	p.unsentBytes.Add(-int64(b.steps.Bytes))
	if b.finished != nil {
		close(b.finished)
	}
	if b.control != nil {
		close(b.control.committed)
		return
	}
	s.metrics.count(b)
	s.orderWindow.leave(b.endedOrders)
	p.traffic.Count(&b.tally)
	if len(b.Records) > 0 {
		s.metrics.pollDuration.Observe(time.Since(b.fetchedAt).Seconds())
	}
	s.offsets.advance(b.Chunk, written, b.parked)
	if b.isDue {
		p.finishDue(b)
	} else {
		s.budget.giveBack(&p.share, b.weight)
	}
	b.recycle()
}
