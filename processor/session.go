package processor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
)

// drainTimeout is how long a session that is stopping may take to commit what
// it has begun.
const drainTimeout = 5 * time.Second

// A session owns a set of partitions for one generation of the group.
type session struct {
	config  *Config
	name    flow.Name
	log     *slog.Logger
	metrics *metrics
	stores  *stores
	upkeep  *upkeep

	member     kafka.Member
	partitions map[int32]*partition
	// flow is read again once the last owners are fenced, and is then fixed.
	flow           *flow.Flow
	changelogTopic string

	// ctx ends when the session must take no more input, and committing when it
	// must also commit no more.
	ctx, committing context.Context
	end             context.CancelFunc
	abort           context.CancelCauseFunc
	done            chan struct{}

	// budget holds the memory of every record from its fetch to its commit.
	budget      *semaphore.Weighted
	budgetBytes int64
	offsets     offsetCommitter
	processing  atomic.Bool
}

func (p *Processor) newSession(ctx context.Context, member kafka.Member, owned []int32) *session {
	s := &session{
		config: &p.config, name: p.name, log: p.log, metrics: p.metrics, stores: p.stores, upkeep: &p.upkeep,
		member: member, partitions: map[int32]*partition{}, flow: p.flow.Load(), changelogTopic: p.name.Table(),
		done: make(chan struct{}), budgetBytes: int64(p.config.Memory / 10),
	}
	s.ctx, s.end = context.WithCancel(ctx)
	s.committing, s.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	s.budget = semaphore.NewWeighted(s.budgetBytes)
	s.offsets = newOffsetCommitter(s)
	for _, n := range owned {
		s.partitions[n] = newPartition(s, n)
	}
	return s
}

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

// run returns nil after an orderly stop. It calls started once it is processing.
func (s *session) run(started func(*flow.Flow)) error {
	context.AfterFunc(s.ctx, func() {
		s.processing.Store(false)
		if clock.Sleep(s.committing, drainTimeout) {
			s.abort(fmt.Errorf("gave up on committing %s after the stop began", drainTimeout))
		}
	})
	s.check(s.takeOverAndProcess(started))
	s.end()
	s.offsets.commit(s.committing)
	s.abort(errFinished)
	err := context.Cause(s.committing)
	if errors.Is(err, errFinished) {
		err = nil
	}
	for _, p := range s.partitions {
		if closeErr := p.close(); err == nil {
			err = closeErr
		}
	}
	return err
}

func (s *session) takeOverAndProcess(started func(*flow.Flow)) error {
	began := time.Now()
	if err := s.takeOver(); err != nil {
		return err
	}
	table, err := s.newTable()
	if err != nil {
		return err
	}
	graph := gokaio.Processor{
		Group: s.name.Group(), Input: s.flow.Input, Loop: s.name.Loop(), Generation: s.member.Generation,
		Table: table, Claims: map[int32]*gokaio.Claim{}, Standby: s.config.Standby, Log: s.log, Fail: s.fail,
		Work: func() { s.check(s.process(began, started)) },
	}
	var background sync.WaitGroup
	background.Go(s.logRestore)
	for n, p := range s.partitions {
		p.claim = gokaio.NewClaim(p, p.store)
		graph.Claims[n] = p.claim
		background.Go(p.commitBatches)
	}
	s.check(graph.Run(s.committing))
	s.end()
	table.Wait()
	for _, p := range s.partitions {
		close(p.decided)
	}
	background.Wait()
	return nil
}

// process runs once Goka has restored the stores. It returns when the session has
// ended, and what it began is committed or given up.
func (s *session) process(began time.Time, started func(*flow.Flow)) error {
	for _, p := range s.partitions {
		if err := p.resume(); err != nil {
			return err
		}
	}
	follower, err := s.newFollower()
	if err != nil {
		return err
	}
	var workers sync.WaitGroup
	for _, p := range s.partitions {
		workers.Go(p.screenBatches)
	}
	workers.Go(func() { s.check(follower()) })
	workers.Go(s.offsets.run)
	workers.Go(s.trimLoop)
	if s.config.DedupeRetention > 0 {
		workers.Go(s.forgetOldIDs)
	}
	started(s.flow)
	s.processing.Store(true)
	s.log.Info("processing", "partitions", slices.Sorted(maps.Keys(s.partitions)),
		"recoveredIn", time.Since(began).Round(time.Millisecond).String(), "format", int(s.flow.Format()))
	workers.Wait()
	return nil
}
