package processor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
)

// drainTimeout is how long a session that is stopping may take to commit what
// it has already decided.
const drainTimeout = 5 * time.Second

// A session owns a set of partitions for one generation of the group.
type session struct {
	*Processor
	flow       *flow.Flow
	member     kafka.Member
	partitions map[int32]*partition

	// ctx ends when the session must stop deciding; drain, when it must also
	// stop committing.
	ctx, drain context.Context
	end        context.CancelFunc
	abort      context.CancelCauseFunc
	done       chan struct{}
	workers    sync.WaitGroup

	// budget holds the memory of every record from its fetch to its commit.
	budget        *semaphore.Weighted
	ready, cutOff atomic.Bool
	offsets       offsetCommitter
}

func newSession(ctx context.Context, p *Processor, f *flow.Flow, member kafka.Member, owned []int32) *session {
	s := &session{
		Processor: p, flow: f, member: member, partitions: map[int32]*partition{},
		done: make(chan struct{}), budget: semaphore.NewWeighted(p.budgetBytes()),
	}
	s.ctx, s.end = context.WithCancel(ctx)
	s.drain, s.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	s.offsets.session = s
	for _, n := range owned {
		s.partitions[n] = newPartition(s, n)
	}
	return s
}

func (p *Processor) budgetBytes() int64 { return int64(p.config.Memory / 10) }

// fail ends the session at once. Nothing is committed after it.
func (s *session) fail(err error) {
	s.abort(err)
	s.end()
}

// check fails the session for an error that its own stopping does not explain.
func (s *session) check(err error) {
	if err != nil && s.ctx.Err() == nil {
		s.fail(err)
	}
}

// stop ends the session in order, and returns when it is over.
func (s *session) stop() {
	s.end()
	<-s.done
}

var errFinished = errors.New("the session is over")

func (s *session) run(started func(), failed context.CancelCauseFunc) {
	defer close(s.done)
	context.AfterFunc(s.ctx, func() {
		s.ready.Store(false)
		if clock.Sleep(s.drain, drainTimeout) {
			s.abort(fmt.Errorf("gave up on committing %s after the stop began", drainTimeout))
		}
	})
	s.check(s.takeOver())
	var committing sync.WaitGroup
	if s.ctx.Err() == nil {
		for _, p := range s.partitions {
			committing.Go(p.commitBatches)
		}
		s.check(s.runGoka(started))
	}
	s.end()
	s.workers.Wait()
	for _, p := range s.partitions {
		p.finishDeciding()
	}
	committing.Wait()
	s.offsets.commit(s.drain)
	s.abort(errFinished)
	err := context.Cause(s.drain)
	for _, p := range s.partitions {
		if closeErr := p.close(); closeErr != nil && errors.Is(err, errFinished) {
			err = closeErr
		}
	}
	if !errors.Is(err, errFinished) {
		failed(err)
	}
}

// takeOver fences the partitions' last owners and reads where they left off.
func (s *session) takeOver() error {
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(16)
	for _, p := range s.partitions {
		group.Go(func() (err error) {
			p.writer, err = kafka.Fence(ctx, s.config.Kafka, kafka.WriterOptions{TransactionalID: s.name.TransactionalID(p.number), Timeout: transactionTimeout, SmallRecordTopics: []string{s.name.Table(), s.name.Stock()}})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	horizons, err := s.flow.Horizons(s.ctx)
	for n, p := range s.partitions {
		p.horizon.Store(horizons[n])
	}
	return err
}

// openCopy gives Goka a partition's store and the offset to recover it to.
func (s *session) openCopy(ctx context.Context, n int32) (gokaio.Copy, int64, error) {
	st, err := s.store(s.flow, n)
	if err != nil {
		return nil, 0, err
	}
	position := st.Position()
	p, owned := s.partitions[n]
	if !owned { // a standby follows from where it is, and holds nobody up
		return gokaio.StoreCopy{Store: st}, position, nil
	}
	// The last owner is fenced, so the end is final. Recovery reads committed
	// records up to it, which waits out any transaction that is still open.
	end, err := s.flow.Client.Offset(ctx, s.name.Table(), n, kafka.End)
	if err == nil && position > end {
		err = gokaio.CheckBehind(ctx, s.flow.Client, s.name.Table(), map[int32]int64{n: position})
	}
	p.store = st
	p.recoverTo.Store(end)
	return gokaio.StoreCopy{Store: st}, end, err
}

// unrecovered returns the changelog offsets that each owned store still lacks.
func (s *session) unrecovered() map[int32]int64 {
	left := map[int32]int64{}
	for n, st := range s.openStores() {
		if p, owned := s.partitions[n]; owned {
			left[n] = max(0, p.recoverTo.Load()-st.Position())
		}
	}
	return left
}

func (s *session) logRecovery() {
	for clock.Sleep(s.ctx, 2*time.Second) && !s.ready.Load() {
		var total int64
		for _, left := range s.unrecovered() {
			total += left
		}
		s.log.Info("restoring from the changelog", "offsetsLeft", total)
	}
}
