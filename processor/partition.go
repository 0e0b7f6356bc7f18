package processor

import (
	"context"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/traffic"
)

// queueLength only has to be generous: the session's budget is the real bound.
const queueLength = 256

// A partition is one input partition and its loop partition, for one session.
type partition struct {
	session *session
	number  int32
	traffic traffic.Meter
	// restoreTo is the changelog offset that the store has to reach.
	restoreTo atomic.Int64

	// These are set by the take-over. store is nil in an input partition that was
	// added after the flow was made: it owns no key, and forwards every event.
	store  *state.Store
	writer *kafka.Writer
	owner  *engine.Owner
	engine *engine.Engine
	claim  *gokaio.Claim

	// A batch goes through these queues in turn. queued counts those that have
	// been fetched and are not in a transaction yet.
	fetched, screened, decided chan *batch
	queued                     atomic.Int32
	// deciding is the batch whose messages Goka is in. It takes their results.
	deciding *batch
}

func newPartition(s *session, number int32) *partition {
	return &partition{
		session:  s,
		number:   number,
		fetched:  make(chan *batch, queueLength),
		screened: make(chan *batch, queueLength),
		decided:  make(chan *batch, queueLength),
	}
}

// enqueue reports whether the partition took a batch before the session ended.
func (p *partition) enqueue(b *batch) bool {
	p.queued.Add(1)
	return send(p.session.ctx, p.fetched, b)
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
	return &batch{Chunk: kafka.Chunk{Topic: p.session.flow.Input, Partition: p.number}, control: &c}
}

// close gives up the partition, leaving its store with only what is committed.
func (p *partition) close() error {
	if p.writer != nil {
		p.writer.Close()
	}
	if p.store == nil {
		return nil
	}
	return p.store.Unstage()
}
